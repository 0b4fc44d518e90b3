"""The timed data sets of the comparison, and the options that name them."""

from pathlib import Path
from typing import Annotated

import typer

from engine.ratings import Ratings
from workers.files import read_ratings

FILES = {
    "ml-100k": "u.data",
    "ml-1m-half": "ratings.dat.gz",
    "movietweetings": "ratings.dat",
    "amazon-toys": "rating.txt",
}


def _known(names: list[str] | None) -> list[str] | None:
    if unknown := set(names or ()) - set(FILES):
        raise typer.BadParameter(f"{', '.join(sorted(unknown))}: choose from {', '.join(FILES)}.")
    return names


Names = Annotated[
    list[str] | None, typer.Argument(callback=_known, help="Data sets. Default: all four.")
]
DataFolder = Annotated[
    Path,
    typer.Option(
        envvar="SEQREC_TEST_DATA", exists=True, file_okay=False, help="Holds a folder for each set."
    ),
]
CacheFolder = Annotated[Path, typer.Option(help="Where lists and checkpoints are kept.")]


def load(folder: Path, name: str) -> Ratings:
    return read_ratings(folder / name / FILES[name])
