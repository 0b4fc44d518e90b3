"""Fit the ranking form of SeqDMF.

The latest events are held out, and passes over the rest stop once they no longer help on them.
Those events matter most, so the last passes take them in, while the learning rate falls to zero.
"""

import math
import time
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from engine.config import TrainingConfig
from engine.errors import SeqrecError
from engine.ratings import Events
from engine.scale import RatingScale
from engine.seqdmf.anchors import Neighbors, NeighborShares
from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.device import choose_device, fast_math
from engine.seqdmf.learner import Learner
from engine.seqdmf.network import Network
from engine.seqdmf.objective import Objective
from engine.seqdmf.popularity import Popularity
from engine.seqdmf.timeline import RUN, Timeline, columns_of
from engine.seqdmf.tower import Tower

__all__ = ["Epoch", "Fit", "Neighbors", "WarmStart", "fit"]

_DEFAULTS = SeqDMFConfig()
_MOST_RUNS = {"cpu": 2**18, "cuda": 2**21}  # in a pass, which bounds its time on any data
_MOST_HELD_OUT = 4000
_LEAST_GAIN = 0.002
_REPLAY = 4  # with fewer earlier runs to each new one, the latest users crowd out the rest


class WarmStart(NamedTuple):
    tower: Tower
    rows: NDArray[np.int32]  # by item: its row in the tower, or -1
    seen: int  # the tower has learned the events before this one


@dataclass(frozen=True)
class Epoch:
    epoch: int
    train_loss: float
    validation_loss: float


@dataclass(frozen=True)
class Fit:
    tower: Tower
    curve: list[Epoch]
    device: str
    device_seconds: float  # to lay the ratings out on the device, and take the gradient steps


def fit(
    events: Events,
    scale: RatingScale,
    item_count: int,
    neighbors: Neighbors,
    training: TrainingConfig,
    *,
    start: WarmStart | None = None,
    config: SeqDMFConfig = _DEFAULTS,
) -> Fit:
    """Learn from ratings in time order. Row r of the tower is item r.

    After a warm start, the cost follows the number of events that the tower has not seen.
    A tower of another shape, such as an empty one, gives a cold start.
    """
    if len(events) < 2:
        raise SeqrecError("SeqDMF cannot learn from fewer than two ratings. Send more first.")
    device = choose_device(training.device)
    random = torch.Generator(device).manual_seed(training.training_seed % 2**63)
    runs = _runs_in_batch(min(len(events) // RUN, _MOST_RUNS[device.type]))
    columns, started = columns_of(events), time.perf_counter()
    with fast_math(threads=max(runs // 64, 1)):
        users, items, ratings = (column.to(device) for column in columns)
        network, seen = Network.fresh(item_count, config, random), 0
        if start and network.has_shape_of(start.tower):
            network.inherit(start.tower, torch.tensor(start.rows, device=device).long())
            seen = min(start.seen, len(events) - 2)
        timeline = Timeline.of(users, items, ratings, scale)
        popularity = Popularity.of(items, item_count)
        shares = NeighborShares.of(neighbors, device)
        objective = Objective(network, timeline, popularity, shares, config)
        learner = Learner(objective, config, runs, random)
        learner.resume(items[:seen].bincount(minlength=item_count))
        epochs = math.ceil(training.max_epochs * (1 - seen / len(events)) ** 2)
        curve = _descend(learner, timeline, range(seen, len(events)), epochs, random)
    network.item_vectors[popularity.counts == 0] = 0
    tower = network.tower(popularity.latest)  # waits for the device
    return Fit(tower, curve, device.type, time.perf_counter() - started)


def _descend(
    learner: Learner, timeline: Timeline, unseen: range, epochs: int, random: torch.Generator
) -> list[Epoch]:
    most = _MOST_RUNS[random.device.type]
    unseen = unseen[-most * RUN :]
    held_out = unseen[-min(len(unseen) // 20 + 1, _MOST_HELD_OUT) :]
    checks = timeline.runs(held_out, most, 0, random)

    def train(span: range, rates: tuple[float, float]) -> float:
        return learner.train(timeline.runs(span, most, _REPLAY, random), span.stop, rates)

    curve: list[Epoch] = []
    while len(curve) < epochs and not _stalled(curve):
        train_loss = train(unseen[: -len(held_out)], (1, 1))
        curve.append(Epoch(len(curve) + 1, train_loss, learner.loss(checks, held_out)))
    train(unseen, (1, 0.5))
    train(unseen[-4 * len(held_out) :], (0.5, 0))
    return curve


def _stalled(curve: list[Epoch]) -> bool:
    """Whether neither of the last two epochs beat the best before them."""
    losses = [epoch.validation_loss for epoch in curve]
    return len(losses) > 2 and not min(losses[-2:]) < min(losses[:-2]) - _LEAST_GAIN


def _runs_in_batch(runs_in_pass: int) -> int:
    """Small data needs enough steps in a pass, and large data needs few enough."""
    return max(min(runs_in_pass // 32, 64), min(runs_in_pass // 1024, 1024), 1)
