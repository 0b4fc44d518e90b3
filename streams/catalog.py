"""A process's copy of the items: their ids, and their entries from the items topic."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from streams.messages import Item


class Catalog:
    def __init__(self) -> None:
        self.ids: list[str] = []
        self.numbers: dict[str, int] = {}
        self.entries: dict[int, Item] = {}
        self._members: defaultdict[str, set[int]] = defaultdict(set)
        self._arrays: dict[str, NDArray[np.int64]] = {}

    def add_ids(self, ids: list[str]) -> None:
        self.numbers.update(zip(ids, range(len(self.ids), len(self.ids) + len(ids)), strict=True))
        self.ids += ids

    def update(self, entries: dict[int, Item]) -> None:
        for item, entry in entries.items():
            for category in self.entries.get(item, entry).categories or ():
                self._members[category].discard(item)
                self._arrays.pop(category, None)
            for category in entry.categories or ():
                self._members[category].add(item)
                self._arrays.pop(category, None)
            self.entries[item] = entry

    def within(self, categories: Iterable[str]) -> NDArray[np.bool_]:
        """For each item, whether it is in any of the categories."""
        allowed = np.zeros(len(self.ids), bool)
        for category in self._members.keys() & set(categories):
            if category not in self._arrays:
                self._arrays[category] = np.fromiter(self._members[category], np.int64)
            allowed[self._arrays[category]] = True
        return allowed
