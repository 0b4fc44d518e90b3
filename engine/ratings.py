"""Ratings as packed arrays, with users and items numbered from zero."""

from dataclasses import dataclass
from enum import IntEnum
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.scale import RatingScale


class Kind(IntEnum):
    RATING = 0
    IMPLICIT = 1  # a named event, such as a view, that stands in for a rating
    UNRATE = 2
    FORGET = 3  # drops the user's events up to its time; its item means nothing


FOREVER = 2**32 - 1

EVENT = np.dtype(
    [
        ("user", "<i4"),
        ("item", "<i4"),
        ("time", "<i8"),  # epoch milliseconds
        ("rating", "<f4"),
        ("hidden_until", "<u4"),  # epoch second at which the item may return to the user's lists
        ("kind", "u1"),
    ]
)

Events: TypeAlias = NDArray[np.void]


def rating_events(
    users: ArrayLike, items: ArrayLike, ratings: ArrayLike, times: ArrayLike
) -> Events:
    """Plain ratings, from one column each."""
    events = np.zeros(np.size(items), EVENT)
    events["user"], events["item"] = users, items
    events["rating"], events["time"] = ratings, times
    events["hidden_until"] = FOREVER
    return events


@dataclass(frozen=True)
class Ratings:
    """A data set: events in time order, and the ids behind their numbers."""

    events: Events
    user_ids: list[str]
    item_ids: list[str]
    scale: RatingScale

    @classmethod
    def in_time_order(
        cls,
        events: Events,
        user_ids: list[str],
        item_ids: list[str],
        scale: RatingScale,
        seed: int = 0,
    ) -> "Ratings":
        """Sort by time, shuffle ties, and number users and items as they first appear.

        Files often lie in id order, which would otherwise leak into the sequences. The tie order
        of an event depends on its row alone, so adding later rows changes nothing before them.
        """
        draws = np.random.default_rng(seed).random(len(events), dtype=np.float32)
        events = events[np.lexsort((draws, events["time"]))]
        user_ids = _renumber(events["user"], user_ids)
        item_ids = _renumber(events["item"], item_ids)
        return cls(events, user_ids, item_ids, scale)


def _renumber(column: NDArray[np.int32], ids: list[str]) -> list[str]:
    first_row = np.full(len(ids), len(column))
    np.minimum.at(first_row, column, np.arange(len(column)))
    order = np.argsort(first_row, kind="stable")
    column[:] = np.argsort(order)[column]
    return [ids[number] for number in order[: np.count_nonzero(first_row < len(column))].tolist()]
