"""Which items a list may hold, and the most popular of them."""

import numpy as np

from engine.arrays import Flags, Longs, Numbers, Records, float32, uint64
from engine.compiled import kernel
from engine.index import Index
from engine.selection import key_of, number_in, top

UNFILTERED = np.zeros(0, bool)


@kernel
def blocked_by(index: Index, barred: Flags) -> Flags:
    """By item, whether it has to stay out of a list: `barred`, unless that is `UNFILTERED`.

    No list copies the flags, which would cost as much as the catalog is long. It sets more of
    them, and has to `unblock` those when it is done.
    """
    return barred if len(barred) else index.withdrawn[: index.item_count]


@kernel
def block_hidden(blocked: Flags, history: Records, now: int) -> Numbers:
    """Block the user's own items that are still hidden. Returns those that were not blocked."""
    items, count = np.empty(len(history), np.int32), uint64(0)
    for entry in history:
        item, hidden = uint64(entry["item"]), now // 1000 < entry["hidden_until"]
        items[count] = item
        count += uint64(hidden & (not blocked[item]))
        blocked[item] |= hidden
    return items[:count]


@kernel
def unblock(blocked: Flags, items: Numbers) -> None:
    for item in items:
        if item >= 0:
            blocked[item] = False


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
    items, spans, offered = trending.items, index.postings.spans, index.offered
    for item in range(len(blocked)):
        if not blocked[item] and (spans[item]["length"] or offered[item]):
            # Below all that score come new items, and last those that nobody liked, by count.
            least = 1e-30 * spans[item]["length"] if spans[item]["length"] else 1e-20
            keys[found] = max(items[item]["key"], key_of(float32(least), item))
            found += 1
    return top(keys[:found], count)


@kernel
def unrated(index: Index, blocked: Flags, draw: int, count: int) -> Numbers:
    """Up to `count` catalog items that nobody has rated, from a place that `draw` decides."""
    if index.unrated_changed:
        items, found = np.empty(len(blocked), np.int32), 0
        spans, offered = index.postings.spans, index.offered
        for item in range(len(items)):
            items[found] = item
            found += offered[item] and spans[item]["length"] == 0
        index.unrated, index.unrated_changed = items[:found], False
    chosen, found = np.empty(count, np.int32), 0
    for step in range(len(index.unrated)):
        item = chosen[found] = index.unrated[(draw + step) % len(index.unrated)]
        found += not blocked[item]
        if found == count:
            break
    return chosen[:found]
