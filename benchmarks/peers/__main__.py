"""Tune the peers: `python -m benchmarks.peers [SET...] --data FOLDER`."""

from enum import StrEnum
from typing import Annotated

import typer

from benchmarks.data_sets import FILES, CacheFolder, DataFolder, Names, load
from benchmarks.peers.cache import DEFAULT_CACHE
from benchmarks.peers.grids import PEERS, Peer
from benchmarks.peers.tuning import Search, best_trial, trials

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
    print("| set | peer | trials | CPU s | NDCG@10 (tuning periods) | chosen |")
    print("| --- " * 6 + "|")
    for name in names or FILES:
        ratings = load(data, name)
        for chosen in peer or PEERS:
            search = Search(name, ratings, PEERS[chosen], cache)
            search.run(cpu_seconds)
            print(_row(name, search.peer, len(search.questions.periods)), flush=True)


def _row(name: str, peer: Peer, periods: int) -> str:
    done, best = trials(name, peer), best_trial(name, peer)
    seconds = sum(trial.cpu_seconds for trial in done)
    setting = ", ".join(f"{key} {value:g}" for key, value in best.setting.items())
    score = f"{best.ndcg:.3f} ({'last' if periods == 1 else 'all'})"
    return f"| {name} | {peer.title} | {len(done)} | {seconds:.0f} | {score} | {setting} |"


if __name__ == "__main__":
    typer.run(tune)
