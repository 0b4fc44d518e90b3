"""Each command from its start to its exit, and each route, on a small and a large shop."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.bench import report
from benchmarks.routes import time_routes
from engine.simulation import Shop, simulate_shop
from streams.clock import now_ms
from workers.local.ports import free_port
from workers.trainer import GROWTH

SEQREC = Path(sys.executable).with_name("seqrec")
SIZES = [(50_000, None), (1_000_000, 200_000)]  # ratings, and the most items
SEED = 7  # nothing was tuned on this one
TARGETS = {
    "`--help`": "0.3 s",
    "`up`, until `ready`": "15 s",
    "`up` again, with the data stored": "15 s",
    "`replay`, with the service at work": "200,000/s",
    "`recommend`": "1 s",
    "`recommend`, a stranger": "1 s",
}


def output(*arguments: object) -> str:
    argv = [SEQREC, *map(str, arguments)]
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def seconds(*arguments: object) -> float:
    started = time.monotonic()
    output(*arguments)
    return time.monotonic() - started


def timed(*arguments: object, repeats: int = 3) -> str:
    return f"{sorted(seconds(*arguments) for _ in range(repeats))[repeats // 2]:.2f} s"


@contextmanager
def until_line(*arguments: str, line: str = "") -> Iterator[str]:
    """Runs a command for the block, which is told how long that line, or any, took to come."""
    started = time.monotonic()
    with subprocess.Popen([SEQREC, *arguments], stdout=subprocess.PIPE, text=True) as command:
        try:
            if not any(printed.startswith(line) for printed in command.stdout):
                raise RuntimeError(f"seqrec {arguments[0]} failed")
            yield f"{time.monotonic() - started:.2f} s"
        finally:
            command.terminate()


def write_files(shop: Shop, ratings_file: Path, items_file: Path) -> None:
    ratings, events = shop.ratings, shop.ratings.events
    columns = {
        "user": pl.Series(ratings.user_ids).gather(events["user"]),
        "item": pl.Series(ratings.item_ids).gather(events["item"]),
    }
    pl.DataFrame(columns | {name: events[name] for name in ("rating", "time")}).write_csv(
        ratings_file
    )
    items = {"item_id": ratings.item_ids, "title": shop.titles, "categories": shop.categories}
    pl.DataFrame(items).write_ndjson(items_file)


def wait_until_quiet(events: int) -> None:
    """Until every list is out, and the trainer is in no hurry for another run."""
    while True:
        counts = json.loads(output("status", "--json"))["counts"]
        if (
            counts["events"] == events
            and not counts["due"]
            and counts["trained_events"] * GROWTH >= events
        ):
            return
        time.sleep(3)


def against_a_service(shop: Shop, file: Path, items: Path) -> Iterator[tuple[str, str]]:
    count, user = len(shop.ratings.events), shop.ratings.user_ids[0]
    with until_line("up", line="ready") as took:
        yield "`up`, until `ready`", took
        replaying = seconds("replay", file, "--items", items)
        rate = (count + len(shop.titles)) / replaying
        yield "`replay`, with the service at work", f"{replaying:.2f} s, {rate:,.0f} records/s"
        wait_until_quiet(count)
    with until_line("up", line="ready") as took:
        yield "`up` again, with the data stored", took
        yield "`recommend`", timed("recommend", user)
        yield "`recommend`, a stranger", timed("recommend", "nobody")
        with until_line("tail", "--from-start") as took:
            yield "`tail --from-start`, until its first list", took
        for command in ("status", "models list", "resend-dead-letters"):
            yield f"`{command}`", timed(*command.split())
        yield from time_routes(int(os.environ["SEQREC_HTTP_PORT"]), shop).items()
        kept = [one for one in json.loads(output("models", "list", "--json")) if one["kept"]]
        yield "`models rollback`", timed("models", "rollback", kept[0]["number"])
        yield "`models release`", timed("models", "release")


def measure(shop: Shop) -> dict[str, str]:
    with TemporaryDirectory() as folder:
        file, items = Path(folder, "ratings.csv"), Path(folder, "catalog.jsonl")
        write_files(shop, file, items)
        os.environ["SEQREC_DATA_DIR"] = f"{folder}/data"
        for name in ("KAFKA", "REDIS", "HTTP"):
            os.environ[f"SEQREC_{name}_PORT"] = str(free_port())
        figures = {"`--help`": timed("--help"), **dict(against_a_service(shop, file, items))}
        user = shop.ratings.user_ids[0]
        figures["`recommend --ratings`"] = timed("recommend", user, "--ratings", file)
        for command in ("demo", "evaluate"):
            figures[f"`{command}`"] = timed(command, file, repeats=1)
    return figures


def main() -> None:
    small, large = (
        measure(simulate_shop(count, items=items, seed=SEED, end=now_ms()))
        for count, items in SIZES
    )
    for what, figure in small.items():
        report(what, f"{figure}; on the large shop {large[what]}", TARGETS.get(what, ""))


if __name__ == "__main__":
    main()
