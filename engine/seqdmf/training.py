"""Fit the ranking form of SeqDMF.

The latest events are held out, and passes over the rest stop once they no longer help on them.
Those events matter most, so the last passes take them in, while the learning rate falls to zero.
"""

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
from engine.seqdmf.timeline import RUN, Timeline
from engine.seqdmf.tower import Tower

__all__ = ["Epoch", "Fit", "Neighbors", "WarmStart", "fit"]

_DEFAULTS = SeqDMFConfig()
_MOST_RUNS = {"cpu": 2**18, "cuda": 2**21}  # in a pass, which bounds its time on any data
_MOST_HELD_OUT = 4000
_LEAST_GAIN = 0.002
_WARM_EPOCHS = 2
_LAST_PASSES = 2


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
    """
    if len(events) < 2:
        raise SeqrecError("SeqDMF cannot learn from fewer than two ratings. Send more first.")
    device = choose_device(training.device)
    random = torch.Generator(device).manual_seed(training.training_seed % 2**63)
    most = _MOST_RUNS[device.type]
    runs = _runs_in_batch(min(len(events) // RUN, most))
    with fast_math(threads=max(runs // 64, 1)):
        items = torch.tensor(np.ascontiguousarray(events["item"]), device=device).long()
        network, popularity = (
            Network.fresh(item_count, config, random),
            Popularity.of(items, item_count),
        )
        start = start if start and _continues(start.tower, network) else None
        if start:
            network.inherit(start.tower, torch.tensor(start.rows, device=device).long())
        timeline, shares = Timeline.of(events, scale, device), NeighborShares.of(neighbors, device)
        learner = Learner(
            Objective(network, timeline, popularity, shares, config), config, runs, random
        )
        seen = min(start.seen, len(events) - 2) if start else 0
        learner.resume(items[:seen].bincount(minlength=item_count))
        epochs = (
            min(training.max_epochs, _WARM_EPOCHS)
            if seen * 2 > len(events)
            else training.max_epochs
        )
        unseen = range(max(seen, len(events) - most * RUN), len(events))
        curve = _descend(learner, network, timeline, unseen, epochs, random)
    network.item_vectors[popularity.counts == 0] = 0
    return Fit(network.tower(popularity.latest), curve, device.type)


def _descend(
    learner: Learner,
    network: Network,
    timeline: Timeline,
    unseen: range,
    epochs: int,
    random: torch.Generator,
) -> list[Epoch]:
    most = _MOST_RUNS[random.device.type]
    held_out = unseen[-min(len(unseen) // 20 + 1, _MOST_HELD_OUT) :]
    checks = timeline.runs(held_out, most, False, random)
    curve: list[Epoch] = []
    while len(curve) < epochs and not _stalled(curve):
        starts = timeline.runs(range(unseen.start, held_out.start), most, True, random)
        train_loss = learner.train(starts, held_out.start, (1, 1))
        curve.append(Epoch(len(curve) + 1, train_loss, learner.loss(checks, held_out)))
    for left in range(_LAST_PASSES, 0, -1):
        span = (
            unseen
            if left == _LAST_PASSES
            else range(held_out.start - 3 * len(held_out), unseen.stop)
        )
        rates = left / _LAST_PASSES, (left - 1) / _LAST_PASSES
        learner.train(timeline.runs(span, most, True, random), unseen.stop, rates)
    return curve


def _stalled(curve: list[Epoch]) -> bool:
    losses = [epoch.validation_loss for epoch in curve]
    return len(losses) > 2 and not min(losses[-2:]) < min(losses[:-2]) - _LEAST_GAIN


def _runs_in_batch(runs_in_pass: int) -> int:
    """Small data needs enough steps in a pass, and large data needs few enough."""
    return max(min(runs_in_pass // 32, 64), min(runs_in_pass // 1024, 1024), 1)


def _continues(tower: Tower, network: Network) -> bool:
    """A tower of another shape, such as an empty one, is no place to start from."""
    return all(
        theirs.shape == ours.shape for theirs, ours in zip(tower, network[:-1], strict=False)
    )
