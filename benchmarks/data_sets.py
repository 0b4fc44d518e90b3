"""The public rating sets, and the options that name them."""

from pathlib import Path
from typing import Annotated

import typer

from engine.ratings import Ratings
from workers.files import read_ratings

# The sets that have times. Epinions has none.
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


def path_of(folder: Path, name: str) -> Path:
    return folder / name / (FILES | {"epinions": "ratings_data.txt"})[name]


def load(folder: Path, name: str) -> Ratings:
    return read_ratings(path_of(folder, name))
