"""Fit a whole model, SeqDMF and the ranker, for the trainer and for evaluation alike."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from engine.arrays import Longs
from engine.config import TrainingConfig
from engine.model import Model, starting_model
from engine.neighbors import NEIGHBORS
from engine.ranker_training import AFRESH, ONWARD, fit_ranker
from engine.replay import Replay
from engine.seqdmf.training import Epoch, Neighbors, WarmStart, fit

_MOST_EXAMPLES = 30_000
_FIRST_SHARE = 0.7
_MOST_WITHHELD = 200_000
# Each costs a neighbor search, so only the latest users are pulled toward their neighbors.
_MOST_ANCHORED = 25_000
_ACTIVE_WITHIN = 1_000_000  # events


class Fitted(NamedTuple):
    model: Model
    curve: list[Epoch]
    device_seconds: float


def fit_model(
    replay: Replay, stop: int, config: TrainingConfig, start: Model | None, seen: int = 0
) -> Fitted:
    """Learn from `events[:stop]`, going on from a `start` that learned from `events[:seen]`.

    The ranker must learn how far to trust SeqDMF on events that are new to it. So it learns
    first, from the events that `start` has not seen, and only then does SeqDMF take them in.
    """
    curve: list[Epoch] = []
    pace, seconds = AFRESH if start is None else ONWARD, 0.0
    if start is None:
        seen = max(int(stop * _FIRST_SHARE), stop - _MOST_WITHHELD)
        replay.advance(seen)
        start, curve, seconds = _fit_seqdmf(replay, config, starting_model(), 0)
    replay.use(start, replay.item_numbers)
    examples = replay.examples(_example_positions(seen, stop, config.training_seed))
    ranker = fit_ranker(examples, start.ranker, pace, config.training_seed)
    replay.advance(stop)
    later = _fit_seqdmf(replay, config, replace(start, ranker=ranker), seen)
    curve += [replace(epoch, epoch=len(curve) + epoch.epoch) for epoch in later.curve]
    return Fitted(later.model, curve, seconds + later.device_seconds)


def _example_positions(start: int, stop: int, seed: int) -> Longs:
    start = max(start, stop - _MOST_WITHHELD)
    return start + np.sort(np.random.default_rng(seed).permutation(stop - start)[:_MOST_EXAMPLES])


def _fit_seqdmf(replay: Replay, config: TrainingConfig, start: Model, seen: int) -> Fitted:
    """`start`, with a SeqDMF that has learned all events before the replay's position."""
    ratings = replay.ratings
    events = ratings.events[: replay.position]
    rated = np.bincount(events["item"]) > 0
    rows, known = np.full(len(rated), -1, np.int32), start.rows_by_item(replay.item_numbers)
    rows[: len(known)] = known[: len(rows)]
    warm = WarmStart(start.tower, rows, seen) if seen else None
    fitted = fit(events, ratings.scale, len(rated), _neighbors(replay), config, start=warm)
    tower = fitted.tower._replace(
        item_vectors=fitted.tower.item_vectors[rated], item_bias=fitted.tower.item_bias[rated]
    )
    item_ids = [ratings.item_ids[item] for item in np.flatnonzero(rated).tolist()]
    model = Model(item_ids, tower, start.ranker, int(events["time"][-1]), len(events))
    return Fitted(model, fitted.curve, fitted.device_seconds)


def _neighbors(replay: Replay) -> Neighbors:
    users = replay.ratings.events["user"][: replay.position]
    recent, ages = np.unique(users[-_ACTIVE_WITHIN:][::-1], return_index=True)
    active, shape = recent[np.argsort(ages)[:_MOST_ANCHORED]], (users.max() + 1, NEIGHBORS)
    found, similarities = np.full(shape, -1, np.int32), np.zeros(shape, np.float32)
    found[active], similarities[active] = replay.neighbors(active)
    return Neighbors(found, similarities)
