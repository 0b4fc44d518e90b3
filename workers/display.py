"""Shows lists on a terminal. Ids and titles come from producers, so they are never markup."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

import msgspec
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from streams.messages import Recommendations

if TYPE_CHECKING:
    from streams.status import Status

console = Console(markup=False, emoji=False, highlight=False)


def plain(text: str) -> str:
    """With control characters spelled out, so that they cannot steer the terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def show_json(value: object) -> None:
    print(msgspec.json.encode(value).decode(), flush=True)


def show_table(columns: list[str], rows: Iterable[Iterable[object]]) -> None:
    headers = (Column(name, overflow="fold") for name in columns)
    table = Table(*headers, box=None, pad_edge=False, show_header=any(columns))
    for row in rows:
        table.add_row(*(Text(plain(str(cell))) for cell in row))
    console.print(table)


def show_list(message: Recommendations, titles: Mapping[str, str]) -> None:
    model = f"model {message.model_version}" if message.model_version else "no model"
    console.print(f"For {plain(message.user_id)} ({model})", style="bold")
    if not message.items:
        console.print("There is nothing to recommend yet.")
        return
    show_table(
        ["", "item", "title" if titles else "", "score", "reason"],
        (
            (rank, pick.item_id, titles.get(pick.item_id, ""), f"{pick.score:.3f}", pick.reason)
            for rank, pick in enumerate(message.items, 1)
        ),
    )


def show_progress(label: str, total: int, steps: Iterable[int]) -> None:
    """Go through `steps`, each of which says how much has just been done."""
    from rich.progress import Progress

    errors = Console(stderr=True)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as progress:
        task = progress.add_task(label, total=total)
        for step in steps:
            progress.advance(task, step)


def show_status(status: "Status") -> None:
    counts = status.counts
    model = f"version {status.model_version}" if status.model_version else "none yet"
    rows = [
        ("Events", f"{counts.events:,} stored, {counts.dead_letters:,} dead letters"),
        ("Users", f"{counts.users:,}"),
        ("Items", f"{counts.items:,}"),
        ("Lag", f"{status.total_lag:,} records, {counts.due:,} users due a list"),
        ("Lists", f"{counts.lists:,} published"),
        ("Model", model + ", held by a rollback" * counts.held),
        ("Redis", f"{status.redis_memory_bytes / 1e6:,.0f} MB"),
    ]
    if status.latency_p50_ms is not None:
        latency = f"p50 {status.latency_p50_ms:,.0f} ms, p99 {status.latency_p99_ms:,.0f} ms"
        rows.append(("Event to list", latency))
    rows += [
        ("Worker", f"{one.name}: {len(one.partitions)} partitions, {one.memory_bytes / 1e6:.0f} MB")
        for one in status.workers
    ] or [("Worker", "none is running: start `seqrec stream`")]
    show_table(["", ""], rows)
