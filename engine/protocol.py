"""The evaluation protocol: which events are asked about, and when models are refitted.

For an event, a model gives the user's top n out of the whole catalog, knowing only earlier
events. Every model that is compared takes its questions from here.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from engine.ratings import Ratings

REFIT_MARKS = (0.80, 0.85, 0.90, 0.95, 1.0)
RETURNING_AFTER_MS = 30 * 60 * 1000


@dataclass(frozen=True)
class Period:
    """Models fit on `events[:start]`, then answer for the events at `asked`, all before `stop`."""

    start: int
    stop: int
    asked: NDArray[np.int64]


def periods(event_count: int, sample: int | None = None, seed: int = 0) -> list[Period]:
    """The four test periods, asking about every event or a seeded sample of them."""
    marks = [int(event_count * mark) for mark in REFIT_MARKS]
    asked = np.arange(marks[0], event_count)
    if sample is not None and sample < len(asked):
        asked = np.sort(np.random.default_rng(seed).choice(asked, sample, replace=False))
    return [
        Period(start, stop, asked[(asked >= start) & (asked < stop)])
        for start, stop in pairwise(marks)
    ]


def all_asked(tested: list[Period]) -> NDArray[np.int64]:
    return np.concatenate([period.asked for period in tested])


def tuning_data(ratings: Ratings) -> Ratings:
    """All that lies before the first test period. Tuning runs the same protocol on this alone."""
    events = ratings.events[: int(len(ratings.events) * REFIT_MARKS[0])]
    users, items = events["user"].max() + 1, events["item"].max() + 1
    return Ratings(events, ratings.user_ids[:users], ratings.item_ids[:items], ratings.scale)


def segments(ratings: Ratings) -> dict[str, NDArray[np.bool_]]:
    """For each group that is reported, which events belong to it."""
    events = ratings.events
    by_user = np.argsort(events["user"], kind="stable")
    new = np.ones(len(events), bool)
    new[by_user[1:]] = np.diff(events["user"][by_user]) != 0
    away = np.zeros(len(events), bool)
    away[by_user[1:]] = np.diff(events["time"][by_user]) >= RETURNING_AFTER_MS
    return {
        "all": np.ones(len(events), bool),
        "liked": events["rating"] >= np.float32(ratings.scale.liked),
        "new_users": new,
        "returning_users": away & ~new,
    }
