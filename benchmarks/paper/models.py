"""Our contenders. Each is fitted on a split's training ratings."""

from collections import deque
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from benchmarks.paper.neighbors import neighbors_in
from benchmarks.paper.scoring import Predictor
from benchmarks.paper.split import Split
from engine.config import TrainingConfig
from engine.seqdmf.config import RatingFormConfig
from engine.seqdmf.rating import RatingModel
from engine.seqdmf.tower import embed_user, item_logits, scratch_size
from engine.seqdmf.training import fit

_PAIRS_AT_ONCE = 10_000


def rating_form_epochs(split: Split, delta: float = 1, **settings: object) -> Iterator[Predictor]:
    neighbors, config = neighbors_in(split, delta=delta), RatingFormConfig(**settings)
    for factors in RatingModel(split.train, split.scale, split.items, neighbors, config).epochs():
        yield Predictor(factors.scores, factors.rate)


def rating_form(split: Split, **settings: object) -> Predictor:
    return deque(rating_form_epochs(split, **settings), maxlen=1)[0]


def ranking_form(split: Split) -> Predictor:
    """The service's model, left to stop early by itself."""
    train, (low, high) = split.train, split.scale
    neighbors, training = neighbors_in(split, delta=1), TrainingConfig(device="cpu", max_epochs=12)
    tower = fit(train, split.scale, split.items, neighbors, training).tower
    scratch, users = np.empty(scratch_size(tower), np.float32), train["user"].copy()

    def scores(user: int) -> np.ndarray:
        own = train[users == user]
        vector = embed_user(
            tower, own["item"].copy(), (own["rating"] - low) / (high - low), scratch
        )
        logits = np.empty_like(tower.item_bias)
        item_logits(tower, vector, logits)
        return logits

    return Predictor(scores)


def pearson(split: Split, count: int) -> Predictor:
    """The user's mean, plus the neighbors' mean-centered ratings weighted by sim / Σ|sim|."""
    users, items, ratings = (split.train[name] for name in ("user", "item", "rating"))
    counts = np.bincount(users, minlength=split.users)
    means = np.bincount(users, ratings, split.users) / counts.clip(1)
    means[counts == 0] = ratings.mean()
    others, similarities = neighbors_in(split, "pearson", count=count)
    found = others >= 0
    weights = csr_array(
        (similarities[found], (found.nonzero()[0], others[found])), (split.users,) * 2
    )
    centered = csr_array((ratings - means[users], (users, items)), (split.users, split.items))
    rated = csr_array((np.ones(len(users)), (users, items)), centered.shape)
    columns = centered.T.tocsr(), rated.T.tocsr()

    def predict(mean: np.ndarray, pull: np.ndarray, total: np.ndarray) -> np.ndarray:
        return mean + pull / np.where(total > 0, total, 1)

    def scores(user: int) -> np.ndarray:
        return predict(
            means[user], *((weights[[user]] @ part).toarray()[0] for part in (centered, rated))
        )

    def rate(users: np.ndarray, items: np.ndarray) -> np.ndarray:
        blocks = [
            slice(first, first + _PAIRS_AT_ONCE) for first in range(0, len(users), _PAIRS_AT_ONCE)
        ]
        sums = (
            [(weights[users[block]] * part[items[block]]).sum(1) for block in blocks]
            for part in columns
        )
        return predict(means[users], *map(np.concatenate, sums))

    return Predictor(scores, rate)


def popularity(split: Split) -> Predictor:
    counts = np.bincount(split.train["item"], minlength=split.items).astype(np.float32)
    return Predictor(lambda _: counts)


def global_mean(split: Split) -> Predictor:
    return Predictor(None, lambda users, _: np.full(len(users), split.train["rating"].mean()))
