"""The engine as its callers see it: events in, lists out."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Flags, Floats, Longs, Numbers, float32
from engine.config import RankingConfig
from engine.eligible import UNFILTERED, blocked_by
from engine.index import new_index, set_available, take_in, withdrawn_of
from engine.model import Model, starting_model
from engine.neighbors import NEIGHBORS, Search
from engine.probes import find_neighbors
from engine.ranking import Lists, empty_lists, new_ranking, rank, use
from engine.ratings import EVENT, Events, Kind, rating_events
from engine.reasons import BY_RELATED, REASONS
from engine.sequences import checked, history, history_sizes, merge, new_sequences, of_one_user
from engine.similar import closeness_to
from engine.taste import Scale

__all__ = ["REASONS", "Lists", "Recommender", "warm_up"]

LONGEST_SEQUENCE = 10_000
"""Outside exact mode, a user with more ratings is taken for a bot: no neighbor and no voter."""

_EXPLAINED_FROM, _EXPLAINED_BY = 16, 3
_ONLY_USER, _NOBODY = np.array([0]), np.array([-1])
_NO_EVENTS = np.zeros(0, EVENT)


class Recommender:
    """Users and items are numbers from zero. Not thread-safe, but kernels release the GIL.

    Lists depend on the stored ratings alone, not on how they were batched or when they arrived.
    """

    def __init__(self, config: RankingConfig) -> None:
        low, high = config.rating_scale
        self._scale = Scale(float32(low), float32(1 / (high - low)))
        self._top_rating, self._sequences = float(high), new_sequences()
        longest = 2**31 if config.exact_neighbors else LONGEST_SEQUENCE
        self._index = new_index(self._sequences, self._scale, longest)
        start, self._search = starting_model(), Search.of(config)
        self._ranking = new_ranking(
            self._index, self._search, float(config.exploration), start.ranker, start.tower
        )

    def apply(self, events: Events) -> None:
        """Take in events, in their order of arrival."""
        take_in(self._index, checked(events))

    def load(self, log: Events | Iterable[Events]) -> None:
        """As `apply`, but also for a log in chunks, which need not all be in memory at once."""
        try:
            for events in [log] if isinstance(log, np.ndarray) else log:
                merge(self._sequences, checked(events))
        finally:
            take_in(self._index, _NO_EVENTS)

    def history(self, user: int) -> Events:
        """All that must be stored for the user: entries and unrate markers, oldest first."""
        return history(self._sequences, int(user))

    def history_sizes(self, users: ArrayLike) -> Longs:
        return history_sizes(self._sequences, np.array(users, np.int64))

    def set_available(self, items: ArrayLike, available: ArrayLike) -> None:
        """Withdraw or offer items. This is also how an item with no ratings becomes known."""
        numbers = np.array(items, np.int64)
        if (numbers < 0).any():
            raise ValueError("items are numbered from zero")
        set_available(self._index, numbers, np.full(len(numbers), available, bool))

    @property
    def available(self) -> Flags:
        """By item, up to the highest number so far: whether it is not withdrawn."""
        return ~withdrawn_of(self._index)

    def use(self, model: Model | None, item_numbers: Mapping[str, int]) -> None:
        """Rank with `model` from now on, or with the starting weights."""
        model = model or starting_model()
        use(self._ranking, model.ranker, model.tower, model.rows_by_item(item_numbers))

    def rank(
        self,
        users: ArrayLike,
        n: int,
        now: int,
        allowed: Flags | None = None,
        exclude: ArrayLike = (),
    ) -> Lists:
        """Each user's top `n` at `now`, in epoch ms. An unknown user gets what is trending."""
        numbers, barred = np.array(users, np.int64), self._barred(allowed, exclude)
        return rank(self._ranking, self._sequences, numbers, True, int(n), int(now), barred)

    def rank_history(
        self,
        events: Events,
        n: int,
        now: int,
        allowed: Flags | None = None,
        exclude: ArrayLike = (),
    ) -> Lists:
        """The top `n` for a history that is not stored. Unknown items in it are ignored."""
        known = (events["item"] >= 0) & (events["item"] < len(withdrawn_of(self._index)))
        sequences, barred = of_one_user(events[known]), self._barred(allowed, exclude)
        return rank(self._ranking, sequences, _ONLY_USER, False, int(n), int(now), barred)

    def neighbors(
        self, users: ArrayLike, count: int = NEIGHBORS, search: Search | None = None
    ) -> tuple[Numbers, Floats]:
        """A row of neighbors, padded with -1, and one of similarities, for each user."""
        numbers = np.array(users, np.int64)
        return find_neighbors(self._index, search or self._search, numbers, int(count))

    def trending(self, n: int, allowed: Flags | None = None, exclude: ArrayLike = ()) -> Lists:
        return self.rank(_NOBODY, n, 0, allowed, exclude)

    def similar(
        self, item: int, n: int, allowed: Flags | None = None, exclude: ArrayLike = ()
    ) -> Lists:
        """What those who liked `item` liked around it. The list may be short or empty."""
        closeness = closeness_to(self._index, int(item), self._top_rating)
        closeness[blocked_by(self._index, self._barred(allowed, exclude))] = 0
        items = np.flatnonzero(closeness)
        items = items[np.argsort(-closeness[items], kind="stable")[:n]]
        lists = empty_lists(1, int(n))
        lists.items[0, : len(items)], lists.scores[0, : len(items)] = items, closeness[items]
        lists.reasons[:] = BY_RELATED
        return lists

    def explain(self, user: int, items: ArrayLike) -> list[list[int]]:
        """For each item, up to three of the user's own latest items that speak for it most."""
        picks, own = np.array(items, np.int64), self.history(user)
        own = own[own["kind"] != Kind.UNRATE][::-1][:_EXPLAINED_FROM]
        known = (picks >= 0) & (picks < len(withdrawn_of(self._index)))
        support = np.zeros((len(picks), len(own)))
        for age, entry in enumerate(own):
            closeness = closeness_to(self._index, int(entry["item"]), float(entry["rating"]))
            support[known, age] = 0.8**age * closeness[picks[known]]
        strongest = np.argsort(-support, kind="stable")[:, :_EXPLAINED_BY]
        return [
            own["item"][ages[row[ages] > 0]].tolist()
            for ages, row in zip(strongest, support, strict=True)
        ]

    def _barred(self, allowed: Flags | None, exclude: ArrayLike) -> Flags:
        """By item, whether it is withdrawn or filtered out."""
        if allowed is None and isinstance(exclude, tuple | list) and not exclude:
            return UNFILTERED
        barred, excluded = withdrawn_of(self._index).copy(), np.array(exclude, np.int64)
        if allowed is not None:
            barred[: len(allowed)] |= np.logical_not(allowed[: len(barred)])
            barred[len(allowed) :] = True
        barred[excluded[(excluded >= 0) & (excluded < len(barred))]] = True
        return barred


def warm_up() -> None:
    """Compile or load every serving kernel, so that no event waits for one."""
    recommender, events = Recommender(RankingConfig()), rating_events([0], [0], [5], [0])
    recommender.apply(events)
    recommender.set_available([0], [True])
    recommender.use(None, {})
    recommender.rank_history(events, 1, 0)
    recommender.similar(0, 1)
    recommender.explain(0, [0])
    recommender.history_sizes([0])
