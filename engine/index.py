"""The inverted index: who rated each item, and where in their sequence. It is never rebuilt."""

import numpy as np

from engine.arena import Arena, list_of, new_arena, reserve
from engine.arrays import Flags, Longs, Numbers, Records, grown, int64
from engine.compiled import Struct, kernel
from engine.matches import MATCH
from engine.postings import POSTING, append, drop, locate, posting_key, settle
from engine.ratings import Events
from engine.sequences import UNINDEXED, Sequences, merge
from engine.taste import Scale, level_of
from engine.trending import Trending, add_rating, catch_up, new_trending, remove_rating


class Index(Struct):
    scale: Scale
    longest: int  # a longer sequence is taken for a bot's: it is nobody's neighbor
    sequences: Sequences
    postings: Arena
    trending: Trending
    matches: Records  # by user
    item_count: int
    offered: Flags  # by item. One that the catalog does not list is neither offered nor withdrawn.
    withdrawn: Flags
    incoming: Numbers  # by item, zero between batches
    unrated: Numbers  # available items with no ratings, unless `unrated_changed`
    unrated_changed: bool


@kernel
def new_index(sequences: Sequences, scale: Scale, longest: int) -> Index:
    postings, trending = new_arena(np.empty(0, POSTING)), new_trending(scale)
    matches, none = np.zeros(0, MATCH), np.zeros(0, np.int32)
    flags = np.zeros(0, np.bool_)
    return Index(
        scale, longest, sequences, postings, trending, matches, 0, flags, flags, none, none, False
    )


@kernel
def take_in(index: Index, events: Events) -> None:
    """Merge the events, and catch up with all that was merged since the last call."""
    sequences = index.sequences
    merge(sequences, events)
    for event in sequences.removed[: sequences.removed_count]:
        item, key = int64(event["item"]), posting_key(event["time"], int64(event["user"]))
        drop(index.postings, item, locate(index.postings, item, key), int64(1))
        _note_if_unrated(index, item)
        remove_rating(index.trending, key, item, event["rating"])
    changed = sequences.changed[: sequences.changed_count]
    items = _make_room(index, changed)
    if len(changed):
        index.matches = grown(index.matches, changed.max() + 1)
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
            if entry["level"] == UNINDEXED:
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
        if entry["level"] == UNINDEXED:
            entry["level"] = level_of(index.scale, entry["rating"])
            append(postings, item, key, place, entry["rating"])
            add_rating(index.trending, key, item, entry["rating"])
        elif readable:
            list_of(postings, item)[locate(postings, item, key)]["place"] = place
    span["settled"], sequences.changed_from[user] = len(entries), 0
    index.matches[user]["length"] = len(entries) * readable


@kernel
def _note_if_unrated(index: Index, item: int) -> None:
    if index.offered[item] and index.postings.spans[item]["length"] == 0:
        index.unrated_changed = True


@kernel
def _know_item(index: Index, item: int) -> None:
    count = index.item_count = max(index.item_count, item + 1)
    index.offered, index.withdrawn = grown(index.offered, count), grown(index.withdrawn, count)
    index.incoming = grown(index.incoming, count)
    index.trending.items = grown(index.trending.items, count)
    index.postings.spans = grown(index.postings.spans, count)


@kernel
def set_available(index: Index, items: Longs, available: Flags) -> None:
    index.unrated_changed = True
    for row, item in enumerate(items):
        _know_item(index, item)
        index.offered[item], index.withdrawn[item] = available[row], not available[row]


@kernel
def withdrawn_of(index: Index) -> Flags:
    return index.withdrawn[: index.item_count]
