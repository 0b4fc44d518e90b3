"""Alternating least squares, from `implicit`. Each user is folded in from their current history."""

from collections.abc import Iterator

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares

from benchmarks.peers.questions import Positions, Questions, Scorer, Scores, Setting


def fit(questions: Questions, setting: Setting) -> Iterator[Scorer]:
    return (_fit(questions, period.start, setting) for period in questions.periods)


def _fit(questions: Questions, stop: int, setting: Setting) -> Scorer:
    model = AlternatingLeastSquares(
        factors=int(setting["factors"]), regularization=setting["l2"], iterations=10, random_state=0
    )
    confidence = setting["alpha"] * questions.training_matrix(stop, setting["half_life"])
    model.fit(confidence, show_progress=False)

    def score(asked: Positions, setting: Setting) -> Scores:
        histories = questions.history_matrix(asked, confidence.shape[1], setting["decay"])
        users = model.recalculate_user(np.arange(len(asked)), setting["fold_in_alpha"] * histories)
        scores: Scores = users @ model.item_factors.T
        scores[~scores.any(axis=1)] = -np.inf
        return scores

    return score
