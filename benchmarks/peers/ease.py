"""EASE (Steck 2019): B = I − P / diag(P), where P = (XᵀX + λI)⁻¹. A history h scores hB."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import inv

from benchmarks.peers.questions import Positions, Questions, Scorer, Scores, Setting


def fit(questions: Questions, setting: Setting) -> Iterator[Scorer]:
    return (_fit(questions, period.start, setting) for period in questions.periods)


def _fit(questions: Questions, stop: int, setting: Setting) -> Scorer:
    matrix = questions.training_matrix(stop, setting["half_life"])
    gram = (matrix.T @ matrix).toarray(order="F")
    gram[np.diag_indices_from(gram)] += setting["l2"]
    weights = inv(gram, overwrite_a=True, check_finite=False, assume_a="pos").T
    weights /= -weights.diagonal()
    np.fill_diagonal(weights, 0)

    def score(asked: Positions, setting: Setting) -> Scores:
        scores: Scores = questions.history_matrix(asked, len(weights), setting["decay"]) @ weights
        scores[~scores.any(axis=1)] = -np.inf
        return scores

    return score
