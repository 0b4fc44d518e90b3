"""SeqDMF's opinion of each candidate, as the ranker's last features.

Only candidates are scored, so the cost does not grow with the catalog.
"""

import numpy as np

from engine.arrays import Floats, Numbers, Records, float32
from engine.compiled import kernel, vector_kernel
from engine.features import CONTEXT, FEATURES
from engine.lanes import WIDTH, load, spread, store
from engine.prefetch import prefetch, prefetch_rows
from engine.seqdmf.tower import WINDOW, Tower, embed_user, scratch_size
from engine.taste import LIKING, TOP, Scale, level_of

_LAST, _RECENT, _OLDER, LOGIT, _AFFINITY, _SIZE = range(FEATURES - 6, FEATURES)
BEST_LOGIT = 10
"""The feature for the highest logit in a list. All far below it get 0."""

_RECENT_ITEMS = 8


@kernel
def fetch_vectors(tower: Tower, rows: Numbers, items: Numbers) -> None:
    """Start loading the items' weights, while other work goes on."""
    item_vectors, item_bias = tower.item_vectors, tower.item_bias
    for item in items:
        if item < len(rows):
            prefetch_rows(item_vectors, rows[item], 1)
            prefetch(item_bias, rows[item])


@kernel
def user_vectors(tower: Tower, rows: Numbers, scale: Scale, history: Records) -> Floats:
    """The tower's P, then the directions of the user's last, recent and older liked items."""
    recent, item_vectors = history[-WINDOW:], tower.item_vectors
    known, shares = np.empty(len(recent), np.int32), np.empty(len(recent), np.float32)
    for place, entry in enumerate(recent):
        known[place] = rows[entry["item"]] if entry["item"] < len(rows) else -1
        prefetch_rows(item_vectors, known[place], 1)
    vectors = np.zeros((4, item_vectors.shape[1]), np.float32)
    groups = item_vectors.shape[1] // WIDTH
    for place, entry in enumerate(recent):
        level, age = level_of(scale, entry["rating"]), len(recent) - 1 - place
        shares[place], row = level / TOP, known[place]
        first = (1 + (age > 0) + (age >= _RECENT_ITEMS)) * groups
        for group in range(groups if row >= 0 else 0):
            pull = spread(LIKING[level]) * load(item_vectors, row * groups + group)
            store(vectors, first + group, load(vectors, first + group) + pull)
    user = embed_user(tower, known, shares, np.empty(scratch_size(tower), np.float32))
    _add(vectors[0], user, float32(1))
    for direction in vectors[1:]:
        _add(direction, direction, float32((_dot(direction, direction) + 1e-6) ** -0.5 - 1))
    return vectors


@vector_kernel
def add_opinion(
    tower: Tower, rows: Numbers, user: Floats, items: Numbers, features: Floats, context: Floats
) -> None:
    """An item that the model does not know gets zeros."""
    item_vectors, item_bias, highest = tower.item_vectors, tower.item_bias, float32(-np.inf)
    for place, item in enumerate(items):
        row = rows[item] if item < len(rows) else -1
        affinity = last = recent = older = square = float32(0)
        for column in range(user.shape[1] if row >= 0 else 0):
            value = item_vectors[row, column]
            affinity, square = affinity + value * user[0, column], square + value * value
            last, recent = last + value * user[1, column], recent + value * user[2, column]
            older += value * user[3, column]
        logit = affinity + item_bias[row] if row >= 0 else float32(-1e30)
        features[place, _LAST], features[place, _RECENT] = last, recent
        features[place, _OLDER], features[place, _SIZE] = older, np.sqrt(square)
        features[place, LOGIT], features[place, _AFFINITY] = logit, affinity
        highest = max(highest, logit)
    if highest > -1e29:
        context[CONTEXT - 3], context[CONTEXT - 2] = 1, highest
        context[CONTEXT - 1] = np.sqrt(_dot(user[0], user[0]))
    for place in range(len(items)):
        features[place, LOGIT] = max(features[place, LOGIT] - context[CONTEXT - 2] + BEST_LOGIT, 0)


@vector_kernel
def _dot(left: Floats, right: Floats) -> float:
    total = float32(0)
    for column in range(len(left)):
        total += left[column] * right[column]
    return total


@vector_kernel
def _add(total: Floats, vector: Floats, weight: float) -> None:
    for column in range(len(total)):
        total[column] += weight * vector[column]
