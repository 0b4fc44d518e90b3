"""`seqrec evaluate`: replay a ratings file through the engine and measure its lists."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from engine.errors import SeqrecError
from workers.settings import Settings

if TYPE_CHECKING:
    from workers.evaluation.summary import Summary

MRR_DEPTH = 100  # also the most that --top-n allows


def evaluate(
    settings: Settings,
    file: Annotated[Path, typer.Argument(help="A file of ratings.", show_default=False)],
    sample: Annotated[
        int, typer.Option(min=1, help="The most events to test, drawn from the last 20%.")
    ] = 100_000,
    json: Annotated[bool, typer.Option("--json", help="Print JSON instead of tables.")] = False,
    report: Annotated[
        Path | None, typer.Option(dir_okay=False, help="Also write an HTML page with plots here.")
    ] = None,
) -> None:
    """Measure how well seqrec predicts the last 20% of a ratings file. Needs no server."""
    if report:
        _check_report_path(report, file)
    summary = _measure(settings, file, sample)

    from workers.evaluation.output import as_json, print_tables

    if json:
        print(as_json(summary))
    else:
        print_tables(summary)
    if report:
        from workers.evaluation.report import as_html

        report.write_text(as_html(summary, file.name), encoding="utf-8", errors="replace")
        typer.echo(f"Wrote {typer.format_filename(report)}", err=True)


def _check_report_path(report: Path, file: Path) -> None:
    """Fail now, rather than after minutes of work."""
    if report.exists() and file.exists() and report.samefile(file):
        raise SeqrecError(f"The report would overwrite {file}. Give --report another name.")
    target = report if report.exists() else report.parent
    if not (report.parent.is_dir() and os.access(target, os.W_OK)):
        raise SeqrecError(f"Cannot write {report}. Give --report a path in a writable folder.")


def _measure(settings: Settings, file: Path, sample: int) -> "Summary":
    from workers.files import read_ratings

    ratings = read_ratings(file, settings, settings.given_scale, skip_strays=True)
    settings = settings.with_scale(ratings.scale)

    from rich.console import Console
    from rich.progress import Progress, TimeElapsedColumn

    from engine import evaluation
    from workers.evaluation.summary import summarize

    columns = *Progress.get_default_columns()[:-1], TimeElapsedColumn()
    errors = Console(stderr=True)
    with Progress(*columns, console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("Evaluating", total=1)
        result = evaluation.evaluate(
            ratings,
            settings,
            settings,
            sample,
            depth=MRR_DEPTH,
            progress=lambda share: bar.update(task, completed=share),
        )
    return summarize(ratings, result, settings.top_n)
