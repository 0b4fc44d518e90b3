"""MAE, HR@n and NDCG@n on held-out ratings."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from benchmarks.paper.split import Split
from engine import metrics
from engine.ratings import Events

LENGTHS = (1, 2, 3, 5, 10, 15, 20, 30)
_RANKED_USERS = 1500
_RIVALS = 99

Figures = dict[str, list[float]]
"""By name, a value and the margin of its 95% interval."""


class Predictor(NamedTuple):
    """A model may rank, rate or both."""

    scores: Callable[[int], np.ndarray] | None  # of a user, for every item
    rate: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None  # of users and items


def measure(predictor: Predictor, split: Split, asked: Events) -> Figures:
    return rating_figures(predictor, split, asked) | ranking_figures(predictor, split, asked)


def rating_figures(predictor: Predictor, split: Split, asked: Events) -> Figures:
    """`mae@n` is over the n ratings of each user that the model predicts highest."""
    if predictor.rate is None:
        return {}
    users, predicted = asked["user"], predictor.rate(asked["user"], asked["item"])
    errors = np.abs(predicted.clip(*split.scale) - asked["rating"]).astype(np.float64)
    order = np.lexsort((-predicted, users))
    places = np.arange(len(asked)) - np.searchsorted(users[order], users[order])
    tops = {f"mae@{n}": order[places < n] for n in LENGTHS} | {"mae": order}
    figures = {name: list(metrics.mean(errors[top], users[top])) for name, top in tops.items()}
    square, margin = metrics.mean(errors**2, users)
    return figures | {"rmse": [square**0.5, margin / (2 * square**0.5)]}


def ranking_figures(predictor: Predictor, split: Split, asked: Events) -> Figures:
    """Each rating of a sample of users is ranked among all the items that its user has not
    rated, and among 99 of them. Ties fall at random."""
    if predictor.scores is None:
        return {}
    users = np.random.default_rng(0).permutation(np.unique(asked["user"]))[:_RANKED_USERS]
    asked = asked[np.isin(asked["user"], users)]
    known = np.concatenate([split.train, asked])
    known = known[np.argsort(known["user"], kind="stable")]
    bounds = np.searchsorted(known["user"], np.arange(split.users + 1))
    ranks = np.empty((len(asked), 2))
    for user in users:
        rows, rated = asked["user"] == user, known["item"][bounds[user] : bounds[user + 1]]
        scores = predictor.scores(int(user))
        ranks[rows] = _ranks(scores[asked["item"][rows]], np.delete(scores, rated), user)
    return {
        f"{among} {name}@{n}": list(metrics.mean(gain(ranks[:, column], n), asked["user"]))
        for column, among in enumerate(("catalog", "sampled"))
        for name, gain in (("hr", metrics.hits), ("ndcg", metrics.ndcg))
        for n in LENGTHS
    }


def _ranks(targets: np.ndarray, unrated: np.ndarray, seed: int) -> np.ndarray:
    if not (np.isfinite(targets).all() and np.isfinite(unrated).all()):
        raise ValueError("a model gave scores that are not finite")
    random = np.random.default_rng(seed)
    rivals = unrated[random.integers(len(unrated), size=(len(targets), _RIVALS))]
    draws = random.random(len(targets))
    return np.array(
        [
            [_rank(target, unrated, draw), _rank(target, sampled, draw)]
            for target, sampled, draw in zip(targets, rivals, draws, strict=True)
        ]
    )


def _rank(target: float, others: np.ndarray, draw: float) -> int:
    tied = np.count_nonzero(others == target)
    return 1 + np.count_nonzero(others > target) + int(draw * (tied + 1))
