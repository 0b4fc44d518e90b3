"""The inverted index: who rated each item, and where in their sequence. It is never rebuilt."""

import numpy as np
from numpy.typing import NDArray

from engine.arena import Arena, list_of, new_arena, reserve
from engine.arrays import Flags, Longs, Numbers, grown, int64
from engine.compiled import Struct, kernel
from engine.postings import POSTING, append, drop, locate, posting_key, settle
from engine.sequences import Sequences
from engine.taste import Scale
from engine.trending import Trending, add_rating, catch_up, new_trending, remove_rating

UNLISTED, AVAILABLE, WITHDRAWN = range(3)


class Index(Struct):
    scale: Scale
    longest: int  # a longer sequence is taken for a bot's: it is nobody's neighbor
    sequences: Sequences
    postings: Arena
    trending: Trending
    item_count: int
    catalog: NDArray[np.uint8]
    incoming: Numbers  # by item, zero between batches
    unrated: Numbers  # available items with no ratings, unless `unrated_changed`
    unrated_changed: bool


@kernel
def new_index(sequences: Sequences, scale: Scale, longest: int) -> Index:
    postings, trending = new_arena(np.empty(0, POSTING)), new_trending(scale)
    catalog, none = np.zeros(0, np.uint8), np.zeros(0, np.int32)
    return Index(scale, longest, sequences, postings, trending, 0, catalog, none, none, False)


@kernel
def update(index: Index) -> None:
    """Catch up with all that was merged into the sequences since the last call."""
    sequences = index.sequences
    for event in sequences.removed[: sequences.removed_count]:
        item, key = int64(event["item"]), posting_key(event["time"], int64(event["user"]))
        drop(index.postings, item, locate(index.postings, item, key), int64(1))
        _note_if_unrated(index, item)
        remove_rating(index.trending, key, item, event["rating"])
    changed = sequences.changed[: sequences.changed_count]
    items = _make_room(index, changed)
    for user in changed:
        _index_user(index, int64(user))
    for item in items:
        settle(index.postings, int64(item))
    sequences.changed_count = sequences.removed_count = 0
    catch_up(index.trending, index.postings)


@kernel
def _make_room(index: Index, users: Numbers) -> Numbers:
    """Grow each list of postings once for the whole batch. Returns the items that gain some."""
    items, count = np.empty(8, np.int32), 0
    for user in users:
        first = index.sequences.changed_from[user] - 1
        for entry in list_of(index.sequences.entries, int64(user))[first:]:
            if not entry["indexed"]:
                item = int64(entry["item"])
                if item >= index.item_count:
                    _know_item(index, item)
                if index.incoming[item] == 0:
                    items = grown(items, count + 1)
                    items[count] = item
                    count += 1
                index.incoming[item] += 1
    for place in range(count):
        item = int64(items[place])
        reserve(index.postings, item, len(list_of(index.postings, item)) + index.incoming[item])
        index.incoming[item] = 0
        _note_if_unrated(index, item)
    return items[:count]


@kernel
def _index_user(index: Index, user: int) -> None:
    sequences, postings = index.sequences, index.postings
    entries, span = list_of(sequences.entries, user), sequences.entries.spans[user]
    # Nobody reads a bot's places, so they go stale until its sequence is short again.
    readable = len(entries) <= index.longest
    first = 0 if readable and span["settled"] > index.longest else sequences.changed_from[user] - 1
    for place in range(first, len(entries)):
        entry = entries[place]
        item, key = int64(entry["item"]), posting_key(entry["time"], user)
        if not entry["indexed"]:
            entry["indexed"] = True
            append(postings, item, key, place, entry["rating"])
            add_rating(index.trending, key, item, entry["rating"])
        elif readable:
            list_of(postings, item)[locate(postings, item, key)]["place"] = place
    span["settled"], sequences.changed_from[user] = len(entries), 0


@kernel
def _note_if_unrated(index: Index, item: int) -> None:
    if index.catalog[item] == AVAILABLE and index.postings.spans[item]["length"] == 0:
        index.unrated_changed = True


@kernel
def _know_item(index: Index, item: int) -> None:
    count = index.item_count = max(index.item_count, item + 1)
    index.catalog, index.incoming = grown(index.catalog, count), grown(index.incoming, count)
    index.trending.items = grown(index.trending.items, count)
    index.postings.spans = grown(index.postings.spans, count)


@kernel
def set_available(index: Index, items: Longs, available: Flags) -> None:
    index.unrated_changed = True
    for row, item in enumerate(items):
        _know_item(index, item)
        index.catalog[item] = AVAILABLE if available[row] else WITHDRAWN


@kernel
def catalog_of(index: Index) -> NDArray[np.uint8]:
    return index.catalog[: index.item_count]
