"""Trending: every item's count of events, decayed by a half-life that is counted in events."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.questions import Positions, Questions, Scorer, Scores, Setting
from engine.compiled import kernel

TIE_BREAK = 1e-12  # of the all-time count, for items whose decayed count has all but vanished


def fit(questions: Questions, _: Setting) -> Iterator[Scorer]:
    def score(asked: Positions, setting: Setting) -> Scores:
        return _decayed_counts(questions.items, asked, float(setting["half_life"]))

    return (score for _ in questions.periods)


@kernel
def _decayed_counts(items: NDArray[np.int32], asked: Positions, half_life: float) -> Scores:
    size = items[: asked[-1]].max() + 1
    scores = np.empty((len(asked), size), np.float32)
    decayed, counts, now = np.zeros(size), np.zeros(size), 0
    for row, position in enumerate(asked):
        decayed *= 0.5 ** ((position - now) / half_life)
        for event in range(now, position):
            decayed[items[event]] += 0.5 ** ((position - event) / half_life)
            counts[items[event]] += 1
        now = position
        for item in range(size):
            scores[row, item] = (
                decayed[item] + TIE_BREAK * counts[item] if counts[item] else -np.inf
            )
    return scores
