"""The values that tuning may try for each peer, and where it starts."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import NamedTuple

from benchmarks.peers.questions import Questions, Scorer, Setting


class Axis(NamedTuple):
    start: float
    values: tuple[float, ...]
    refits: bool = False  # whether a new value takes a new fit


@dataclass(frozen=True)
class Peer:
    name: str
    title: str
    axes: dict[str, Axis]

    def fit(self, questions: Questions, setting: Setting) -> Iterator[Scorer]:
        """A scorer for each period. The import is late, so that cached lists need no library."""
        module = import_module(f"benchmarks.peers.{self.name}")
        scorers: Iterator[Scorer] = module.fit(questions, setting)
        return scorers


HALF_LIVES = (10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 300_000, 10**9)
DECAYS = (0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, 1)
STRENGTHS = (0.1, 0.3, 1, 3, 10, 30, 100, 300, 1_000, 3_000, 10_000, 30_000, 100_000, 10**6)

TRENDING = Peer("trending", "trending", {"half_life": Axis(1_000, HALF_LIVES)})
ITEM_KNN = Peer(
    "item_knn",
    "item-kNN",
    {
        "half_life": Axis(100_000, HALF_LIVES),
        "decay": Axis(0.7, DECAYS),
        "window": Axis(5, (1, 2, 3, 5, 10, 20, 40, 80, 160, 320)),
        "distance_power": Axis(1, (0, 0.25, 0.5, 0.75, 1, 1.5, 2, 3)),
        "backward": Axis(1, (0, 0.25, 0.5, 0.75, 1, 1.25, 1.5)),
        "source_power": Axis(0.5, (-0.5, -0.25, 0, 0.25, 0.5, 0.75, 1, 1.25, 1.5)),
        "popularity_power": Axis(0, (-0.5, -0.3, -0.2, -0.1, 0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.7)),
        "raters": Axis(200, (25, 50, 100, 200, 400, 800, 1_600)),
        "recent_items": Axis(8, (1, 2, 4, 8, 16, 32, 64)),
    },
)
ALS = Peer(
    "als",
    "ALS",
    {
        "decay": Axis(0.7, DECAYS),
        "half_life": Axis(100_000, HALF_LIVES, refits=True),
        "fold_in_alpha": Axis(10, STRENGTHS),
        "l2": Axis(30, STRENGTHS, refits=True),
        "alpha": Axis(10, STRENGTHS, refits=True),
        "factors": Axis(64, (4, 8, 16, 32, 64, 128, 256, 512, 1_024), refits=True),
    },
)
EASE = Peer(
    "ease",
    "EASE",
    {
        "decay": Axis(0.7, DECAYS),
        "half_life": Axis(30_000, HALF_LIVES, refits=True),
        "l2": Axis(300, STRENGTHS, refits=True),
    },
)
SASREC = Peer(
    "sasrec",
    "SASRec",
    {
        "half_life": Axis(10_000, HALF_LIVES, refits=True),
        "epochs": Axis(8, (2, 4, 8, 14, 24, 40, 64), refits=True),
        "refit_epochs": Axis(4, (1, 2, 4, 8, 16, 32, 64), refits=True),
        "refit_rate": Axis(0.003, (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03), refits=True),
        "dropout": Axis(0.2, (0, 0.1, 0.2, 0.35, 0.5, 0.65), refits=True),
        "factors": Axis(64, (16, 32, 64, 128, 256), refits=True),
        "length": Axis(50, (10, 20, 50, 100), refits=True),
        "blocks": Axis(2, (1, 2, 3), refits=True),
    },
)
PEERS = {peer.name: peer for peer in (TRENDING, ITEM_KNN, ALS, EASE, SASREC)}
