"""Tune the peers: `python -m benchmarks.peers [SET...] --data FOLDER`."""

from enum import StrEnum
from typing import Annotated

import typer

from benchmarks.peers.cache import DEFAULT_CACHE
from benchmarks.peers.data_sets import FILES, CacheFolder, DataFolder, Names, load
from benchmarks.peers.grids import PEERS
from benchmarks.peers.tuning import Search

PeerName = StrEnum("PeerName", list(PEERS))  # type: ignore[misc]


def tune(
    data: DataFolder,
    names: Names = None,
    peer: Annotated[list[PeerName] | None, typer.Option(help="Default: every peer.")] = None,
    cpu_seconds: Annotated[
        float, typer.Option(help="Budget for a peer on a set, trials on record included.")
    ] = 600,
    cache: CacheFolder = DEFAULT_CACHE,
) -> None:
    """Go on with each peer's search until it converges or its budget is spent."""
    for name in names or FILES:
        ratings = load(data, name)
        for chosen in peer or PEERS:
            print(name, Search(name, ratings, PEERS[chosen], cache).run(cpu_seconds), flush=True)


if __name__ == "__main__":
    typer.run(tune)
