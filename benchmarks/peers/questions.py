"""What every peer is given, and how its scores become lists."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix

from engine.compiled import kernel
from engine.protocol import Period, all_asked
from engine.ratings import Events

LIST_LENGTH = 10
NEGLIGIBLE_WEIGHT = 1e-3

Setting: TypeAlias = Mapping[str, float]
Positions: TypeAlias = NDArray[np.int64]
Lists: TypeAlias = NDArray[np.int32]
Scores: TypeAlias = NDArray[np.float32]
# One row of item scores for each asked event, with -inf where the peer has no opinion.
Scorer: TypeAlias = Callable[[Positions, Setting], Scores]


class Grouped(NamedTuple):
    """Event positions by user or by item, each group in time order."""

    positions: Positions
    starts: Positions  # by group
    places: Positions  # by event: where it stands in `positions`

    @classmethod
    def by(cls, column: NDArray[np.int32]) -> "Grouped":
        positions = np.argsort(column, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(column))])
        return cls(positions, starts, np.argsort(positions))


@dataclass(frozen=True)
class Questions:
    events: Events
    periods: list[Period]
    pretrain_stop: int  # a peer that warm-starts may begin on the events before this position
    cache: Path

    @cached_property
    def users(self) -> NDArray[np.int32]:
        return np.ascontiguousarray(self.events["user"])

    @cached_property
    def items(self) -> NDArray[np.int32]:
        return np.ascontiguousarray(self.events["item"])

    @cached_property
    def by_user(self) -> Grouped:
        return Grouped.by(self.users)

    @property
    def asked(self) -> Positions:
        return all_asked(self.periods)

    def catalog_size(self, stop: int) -> int:
        """Items are numbered as they first appear, so those seen by `stop` are a prefix."""
        return int(self.items[:stop].max()) + 1

    def history(self, position: int) -> NDArray[np.int32]:
        """What the user of this event had rated before it, oldest first."""
        positions, starts, places = self.by_user
        return self.items[positions[starts[self.users[position]] : places[position]]]

    def training_matrix(self, stop: int, half_life: float) -> csr_matrix:
        """Users by items before `stop`, with recent events weighing more. The mean weight is 1."""
        weights = recency_weights(stop, half_life)
        cells = self.users[:stop], self.items[:stop]
        kept = weights > NEGLIGIBLE_WEIGHT**2
        shape = cells[0].max() + 1, cells[1].max() + 1
        values = (weights / weights.mean())[kept].astype(np.float32)
        return csr_matrix((values, (cells[0][kept], cells[1][kept])), shape)

    def history_matrix(self, asked: Positions, catalog_size: int, decay: float) -> csr_matrix:
        """A row for each asked event: the user's known items, decaying from the latest."""
        weights = (decay ** np.arange(catalog_size)).astype(np.float32)
        weights = weights[weights > NEGLIGIBLE_WEIGHT]
        rows = [row[row < catalog_size][::-1][: len(weights)] for row in map(self.history, asked)]
        values = np.concatenate([weights[: len(row)] for row in rows])
        starts = np.cumsum([0, *map(len, rows)])
        return csr_matrix((values, np.concatenate(rows), starts), (len(rows), catalog_size))


def recency_weights(count: int, half_life: float) -> NDArray[np.float64]:
    """For `count` events in time order: 1 for the last, halving every `half_life` events."""
    return np.exp2(-np.arange(count)[::-1] / half_life)


def answer(questions: Questions, scorers: Iterable[Scorer], setting: Setting) -> Lists:
    """The best unrated items for each asked event, from one scorer a period. -1 pads a list."""
    lists = []
    for period, scorer in zip(questions.periods, scorers, strict=True):
        for start in range(0, len(period.asked), 1000):
            asked = period.asked[start : start + 1000]
            for position, scores in zip(asked, scorer(asked, setting), strict=True):
                lists.append(_best_unrated(scores, questions.history(position)))
    return np.array(lists)


@kernel
def _best_unrated(scores: Scores, rated: NDArray[np.int32]) -> Lists:
    scores[rated[rated < len(scores)]] = -np.inf
    best = np.full(LIST_LENGTH, -1, np.int32)
    bars = np.full(LIST_LENGTH, -np.inf, np.float32)
    for item in range(len(scores)):
        if scores[item] > bars[-1]:
            slot = LIST_LENGTH - 1
            while slot and scores[item] > bars[slot - 1]:
                best[slot], bars[slot] = best[slot - 1], bars[slot - 1]
                slot -= 1
            best[slot], bars[slot] = item, scores[item]
    return best


def filled(lists: Lists, fallback: Lists) -> Lists:
    """`lists`, with empty slots taken by the items of `fallback` that they lack."""
    lists = lists.copy()
    for row in np.flatnonzero(lists[:, -1] < 0):
        items = dict.fromkeys(item for item in [*lists[row], *fallback[row]] if item >= 0)
        lists[row, : len(items)] = list(items)[:LIST_LENGTH]
    return lists
