"""seqrec demo"""

from pathlib import Path
from typing import Annotated

import typer

from workers.settings import Settings


def demo(
    settings: Settings,
    file: Annotated[
        Path | None, typer.Argument(help="A file of ratings. Default: a simulated shop.")
    ] = None,
    keep: Annotated[bool, typer.Option("--keep", help="Stay up, with the dashboard.")] = False,
) -> None:
    """Start everything in a temporary folder, stream ratings, train, and show lists changing."""
    from workers.demo import run_demo

    run_demo(settings, file, keep=keep)
