"""The summary as tables for a terminal, and as JSON."""

import json

from rich import box
from rich.table import Table

from workers.display import console
from workers.evaluation.summary import Segment, Summary


def print_tables(summary: Summary) -> None:
    console.print(summary.data_line)
    for segment in summary.segments.values():
        console.print(f"\n{segment.title}: {segment.size}", style="bold")
        if segment.events:
            console.print(_table(segment, summary.metric_titles))
        console.print(segment.verdict)
    console.print(f"\n± spans a 95% confidence interval. MRR reads the top {summary.depth}.")


def _table(segment: Segment, metric_titles: dict[str, str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    table.add_column("Model", overflow="fold")
    for title in metric_titles.values():
        table.add_column(title, justify="right", overflow="fold")
    for name, figures in segment.models.items():
        cells = [f"{figures[key]:.3f}" if key in figures else "" for key in metric_titles]
        table.add_row(name, *cells, style="bold" if name == "seqrec" else None)
    return table


def as_json(summary: Summary) -> str:
    """The figures for all events stand at the top level, and again among the segments."""
    segments = {key: _segment_json(segment) for key, segment in summary.segments.items()}
    document = {
        "events": segments["all"]["events"],
        "models": segments["all"]["models"],
        "top_n": summary.top_n,
        "mrr_depth": summary.depth,
        "file": {
            "ratings": len(summary.ratings.events),
            "users": len(summary.ratings.user_ids),
            "items": len(summary.ratings.item_ids),
            "rating_scale": summary.ratings.scale,
        },
        "segments": segments,
    }
    return json.dumps(document, indent=2, allow_nan=False)


def _segment_json(segment: Segment) -> dict[str, object]:
    models = segment.models.items()
    return {
        "events": segment.events,
        "users": segment.users,
        "models": {name: {key: e.value for key, e in row.items()} for name, row in models},
        "margins": {name: {key: e.margin for key, e in row.items()} for name, row in models},
        "ndcg_gain_over_trending": segment.gain and segment.gain._asdict(),
    }
