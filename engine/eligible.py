"""Which items a list may hold, and the most popular of them."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Flags, Longs, Numbers, Records, float32
from engine.compiled import kernel
from engine.index import AVAILABLE, WITHDRAWN, Index
from engine.selection import best, key_of, number_in, sort_descending


class Filter(NamedTuple):
    restricted: bool  # whether `allowed` applies
    allowed: Flags
    excluded: Longs


UNFILTERED = Filter(False, np.zeros(0, bool), np.zeros(0, np.int64))


@kernel
def blocked_for(index: Index, rules: Filter, history: Records, now: int) -> Flags:
    """By item, whether it has to stay out of this list."""
    catalog, allowed = index.catalog, rules.allowed
    blocked = np.empty(index.item_count, np.bool_)
    for item in range(len(blocked)):
        blocked[item] = catalog[item] == WITHDRAWN
    if rules.restricted:
        for item in range(len(blocked)):
            blocked[item] |= item >= len(allowed) or not allowed[item]
    for item in rules.excluded:
        if 0 <= item < len(blocked):
            blocked[item] = True
    for entry in history:
        blocked[entry["item"]] |= now // 1000 < entry["hidden_until"]
    return blocked


@kernel
def most_popular(index: Index, blocked: Flags, count: int) -> Longs:
    """Keys of the top items: trending, then popular of old, then any others that are known."""
    trending, keys, found = index.trending, np.empty(count, np.int64), 0
    for key in trending.hot[: trending.hot_count]:
        if found == count:
            return keys
        keys[found] = key
        found += not blocked[number_in(key)]
    keys, found = np.empty(len(blocked), np.int64), 0
    items, spans, catalog = trending.items, index.postings.spans, index.catalog
    for item in range(len(blocked)):
        if not blocked[item] and (spans[item]["length"] or catalog[item] == AVAILABLE):
            # Below all that score come new items, and last those that nobody liked, by count.
            least = 1e-30 * spans[item]["length"] if spans[item]["length"] else 1e-20
            keys[found] = max(items[item]["key"], key_of(float32(least), item))
            found += 1
    return sort_descending(best(keys[:found], count))


@kernel
def unrated(index: Index, blocked: Flags, draw: int, count: int) -> Numbers:
    """Up to `count` catalog items that nobody has rated, from a place that `draw` decides."""
    if index.unrated_changed:
        items, found = np.empty(len(blocked), np.int32), 0
        spans, catalog = index.postings.spans, index.catalog
        for item in range(len(items)):
            items[found] = item
            found += catalog[item] == AVAILABLE and spans[item]["length"] == 0
        index.unrated, index.unrated_changed = items[:found], False
    chosen, found = np.empty(count, np.int32), 0
    for step in range(len(index.unrated)):
        item = chosen[found] = index.unrated[(draw + step) % len(index.unrated)]
        found += not blocked[item]
        if found == count:
            break
    return chosen[:found]
