"""A shop whose answer one can see: each user reads along one shelf, in order."""

import numpy as np

from engine.config import TrainingConfig
from engine.ratings import rating_events
from engine.scale import RatingScale
from engine.seqdmf.tower import embed_user, item_logits, scratch_size
from engine.seqdmf.training import Neighbors, fit

SCALE = RatingScale(1, 5)
SHELVES, SHELF, READ = 4, 20, 8
ITEMS = SHELVES * SHELF


def readers(count=400, shelves=SHELVES, seed=0):
    random = np.random.default_rng(seed)
    shelf, first = (
        random.integers(shelves, size=(count, 1)),
        random.integers(SHELF, size=(count, 1)),
    )
    items = (shelf * SHELF + (first + np.arange(READ)) % SHELF).ravel()
    ratings = random.integers(4, 6, len(items))
    return rating_events(np.arange(count).repeat(READ), items, ratings, np.arange(len(items)))


def no_neighbors(events):
    shape = events["user"].max(initial=0) + 1, 20
    return Neighbors(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))


def fitted(events, items=ITEMS, neighbors=None, training=None, **options):
    training = training or TrainingConfig(device="cpu", max_epochs=4)
    return fit(events, SCALE, items, neighbors or no_neighbors(events), training, **options)


def vector(tower, rows, share=1.0):
    scratch = np.full(scratch_size(tower), np.nan, np.float32)
    return embed_user(
        tower, np.array(rows, np.int32), np.full(len(rows), share, np.float32), scratch
    )


def best_after(tower, rows):
    logits = np.empty(len(tower.item_bias), np.float32)
    item_logits(tower, vector(tower, rows), logits)
    logits[rows] = -np.inf
    return logits.argmax()


def share_continued(tower, rows):
    """Of the stretches of three along these shelves' rows, how many are followed by the fourth."""
    stretches = np.lib.stride_tricks.sliding_window_view(np.reshape(rows, (-1, SHELF)), 4, axis=1)
    return np.mean([best_after(tower, list(row[:3])) == row[3] for row in stretches.reshape(-1, 4)])
