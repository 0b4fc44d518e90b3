"""SeqDMF's own lists, which evaluation reports beside the ranker's. Serving never needs them."""

from collections.abc import Mapping, Sequence

import numpy as np

from engine.arrays import Floats, Numbers, float32, int64
from engine.compiled import kernel
from engine.model import Model
from engine.selection import best, key_of, number_in, top

_MOST_USERS, _MOST_SCORES = 128, 2**24
_OFFSET = 100  # keys take no negative score


class SeqDMFAlone:
    def __init__(self, model: Model, item_numbers: Mapping[str, int]) -> None:
        self._tower, self._rows = model.tower, model.rows_by_item(item_numbers)
        self._items = np.array([item_numbers[item_id] for item_id in model.item_ids], np.int32)
        # One user at a time would spend most of it on reading the item vectors from memory.
        self.users_at_once = min(_MOST_SCORES // len(self._items) + 1, _MOST_USERS)

    def lists(self, users: Sequence[tuple[Floats, Numbers]], n: int) -> Numbers:
        """For each user's vector and hidden items, the top `n`, padded with -1."""
        lists = np.full((len(users), n), -1, np.int32)
        products = np.stack([vector for vector, _ in users]) @ self._tower.item_vectors.T
        for shown, affinities, (_, hidden) in zip(lists, products, users, strict=True):
            rows = self._rows[hidden[hidden < len(self._rows)]]
            affinities[rows[rows >= 0]] = -np.inf
            _fill(shown, affinities, self._tower.item_bias, self._items)
        return lists


@kernel
def _fill(shown: Numbers, affinities: Floats, bias: Floats, items: Numbers) -> None:
    n, keys = len(shown), np.empty(4 * len(shown), np.int64)
    found, least = int64(0), key_of(float32(1e-9), int64(0))
    for row in range(len(items)):
        key = key_of(
            max(affinities[row] + bias[row] + float32(_OFFSET), float32(0)), int64(items[row])
        )
        if key > least:
            keys[found] = key
            found += 1
            if found == len(keys):
                least = best(keys, n).min()
                found = n
    for place, key in enumerate(top(keys[:found], n)):
        shown[place] = number_in(key)
