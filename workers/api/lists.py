"""Lists for readers: the stored one while it is current, else one that is ranked on request."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import astuple

from engine.ratings import EVENT
from engine.recommender import Lists
from streams.catalog import Catalog
from streams.clock import now_ms
from streams.decoding import BadRecordError, Row
from streams.messages import Recommendations
from streams.rendering import current_list, ranked_now
from streams.replica import Replica
from streams.store import Store
from streams.store.lists import NOBODY
from workers.api.mirror import Mirror
from workers.api.shapes import (
    MAX_EXCLUDED,
    Cause,
    ExplainedPick,
    ExplainedRecommendations,
    Filters,
    Items,
)


class Shelf:
    """Every method blocks. All but `stored` need the replica."""

    def __init__(self, store: Store, mirror: Mirror) -> None:
        self._store, self._mirror = store, mirror

    def stored(self, user_id: str, filters: Filters) -> Recommendations | None:
        message = current_list(user_id, self._store.lists.read(user_id), self._length(filters))
        # Workers stop refreshing the list of a user who has been away for long.
        oldest = time.time() - self._mirror.settings.max_list_age
        return message if message and message.generated_at.timestamp() >= oldest else None

    def ranked(self, user_id: str, filters: Filters) -> Recommendations:
        # Read before the replica catches up, which then holds all that is known of the user.
        state = self._store.lists.read(user_id)
        with self._mirror.current() as replica:
            rules = self._rules(replica, filters)
            lists = replica.recommender.rank([state.user], now=now_ms(), **rules)
            return ranked_now(replica, user_id, state, lists)

    def anonymous(self, history: list[Row], filters: Filters) -> Recommendations:
        with self._mirror.current() as replica:
            numbers, rules = replica.catalog.numbers, self._rules(replica, filters)
            events = np.array([(0, numbers.get(row[1], -1), *row[2:]) for row in history], EVENT)
            lists = replica.recommender.rank_history(events, now=now_ms(), **rules)
            return ranked_now(replica, "", NOBODY, lists)

    def trending(self, filters: Filters) -> Items:
        with self._mirror.current() as replica:
            return _items(replica, replica.recommender.trending(**self._rules(replica, filters)))

    def similar(self, item_id: str, filters: Filters) -> Items:
        with self._mirror.current() as replica:
            item, rules = replica.catalog.numbers.get(item_id), self._rules(replica, filters)
            if item is None:
                return Items([])
            return _items(replica, replica.recommender.similar(item, **rules))

    def explained(self, message: Recommendations) -> ExplainedRecommendations:
        user = self._store.lists.read(message.user_id).user
        with self._mirror.current() as replica:
            catalog = replica.catalog
            items = [catalog.numbers.get(pick.item_id, -1) for pick in message.items]
            causes = replica.recommender.explain(user, items)
            picks = [
                ExplainedPick(
                    pick.item_id,
                    pick.score,
                    pick.reason,
                    title=_title(catalog, item),
                    because=[Cause(catalog.ids[own], _title(catalog, own)) for own in because],
                )
                for pick, item, because in zip(message.items, items, causes, strict=True)
            ]
        return ExplainedRecommendations(message.user_id, picks, *astuple(message)[2:])

    def _length(self, filters: Filters) -> int:
        return filters.n or self._mirror.settings.top_n

    def _rules(self, replica: Replica, filters: Filters) -> dict[str, Any]:
        catalog, categories = replica.catalog, filters.category
        excluded = list(_split(filters.exclude, catalog))
        if len(excluded) > MAX_EXCLUDED:
            raise BadRecordError(f"exclude: give at most {MAX_EXCLUDED} items")
        return {
            "n": self._length(filters),
            "allowed": catalog.within(categories) if categories else None,
            "exclude": [catalog.numbers[one] for one in excluded if one in catalog.numbers],
        }


def _split(values: list[str | int], catalog: Catalog) -> Iterator[str]:
    """An id may hold a comma, so a value is taken for a list only if no item has it as its id."""
    for value in map(str, values):
        yield from [value] if value in catalog.numbers else value.split(",")


def _items(replica: Replica, lists: Lists) -> Items:
    return Items(ranked_now(replica, "", NOBODY, lists).items)


def _title(catalog: Catalog, item: int) -> str | None:
    return entry.title if (entry := catalog.entries.get(item)) else None
