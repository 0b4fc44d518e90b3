"""A user's neighbors, by the paper's similarity or by Pearson's.

    sim(u, v) = LCS(u, v)² / (|u|·|v|)

where two ratings match if they are of one item and differ by at most δ. An item occurs once in a
sequence, so no table is filled: the walk visits the raters of u's items in u's order.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arena import list_of
from engine.arrays import Floats, Longs, Numbers, Records, ascending, float32, int64, uint64
from engine.compiled import kernel
from engine.config import RankingConfig
from engine.index import Index
from engine.lanes import ones_in
from engine.postings import user_of
from engine.selection import best, key_of, sort_descending

NEIGHBORS = 20
WINDOW = 64
"""Outside exact mode, the latest ratings of each user that are compared."""

_POSTINGS_READ = 4096
_ALL = 2**40
LCS, AGREEMENTS, PEARSON = range(3)


class Search(NamedTuple):
    measure: int
    delta: float
    window: int
    postings: int  # how many may be read, shared evenly among the user's items

    @classmethod
    def of(cls, config: RankingConfig) -> "Search":
        # In one order for the whole catalog, every match extends the common subsequence.
        lcs = AGREEMENTS if config.sequence_order == "catalog" else LCS
        low, high = config.rating_scale
        return cls(
            PEARSON if config.similarity == "pearson" else lcs,
            config.delta + 1e-6 * max(abs(low), abs(high)),  # ratings are rounded to float32
            _ALL if config.exact_neighbors else WINDOW,
            _ALL if config.exact_neighbors else _POSTINGS_READ,
        )


@kernel
def nearest(
    index: Index, search: Search, history: Records, user: int, words: NDArray[np.uint64], count: int
) -> Longs:
    """Keys of the most similar users, best first. `words` is zero for each user, and stays so."""
    history = history[max(len(history) - search.window, 0) :]
    raters = search.postings // max(len(history), 1)
    room = 1
    for entry in history:
        room += min(raters, len(list_of(index.postings, int64(entry["item"]))))
    keys = np.empty(room, np.int64)
    if search.measure == LCS and search.window <= WINDOW:
        found = _windowed_lcs(index, search, history, user, raters, words, keys)
    else:
        found = _any_measure(index, search, history, user, raters, keys)
    return sort_descending(best(keys[:found], count))


@kernel
def latest_raters(index: Index, item: int, count: int) -> Records:
    postings = list_of(index.postings, item)
    return postings[max(len(postings) - count, 0) :]


@kernel
def extend_lcs(word: int, match: int) -> int:
    """One step of bit-parallel LCS. `word` has a bit for each place where the LCS grows.

    `match` has the one bit, or none, where the other sequence matches the next symbol.
    """
    joined = word | match
    return joined & (joined - (word << uint64(1) | uint64(1)) ^ joined)


@kernel
def _windowed_lcs(
    index: Index,
    search: Search,
    history: Records,
    user: int,
    raters: int,
    words: NDArray[np.uint64],
    keys: Longs,
) -> int:
    spans, met = index.sequences.entries.spans, uint64(0)
    window, longest, delta = uint64(search.window), index.longest, float32(search.delta)
    for entry in history[::-1]:
        rating = entry["rating"]
        for posting in latest_raters(index, int64(entry["item"]), raters):
            other = uint64(user_of(posting["key"]))
            length, word = spans[other]["length"], words[other]
            age = uint64(length - 1 - posting["place"])
            match = (
                (age < window) & (length <= longest) & (abs(posting["rating"] - rating) <= delta)
            )
            words[other] = extend_lcs(word, uint64(match) << (age & uint64(63)))
            keys[met] = other
            met += uint64(match & (word == 0))
    found = uint64(0)
    for place in range(met):
        other = uint64(keys[place])
        common, words[other] = ones_in(words[other]), 0
        lengths = len(history) * min(spans[other]["length"], search.window)
        keys[found] = key_of(float32(common * common) / float32(lengths), int64(other))
        found += uint64(int64(other) != user)
    return int(found)


@kernel
def _any_measure(
    index: Index, search: Search, history: Records, user: int, raters: int, keys: Longs
) -> int:
    spans, count = index.sequences.entries.spans, 0
    places, pairs = np.empty(len(keys), np.int32), np.empty((len(keys), 2), np.float32)
    for entry in history:
        for posting in latest_raters(index, int64(entry["item"]), raters):
            other = user_of(posting["key"])
            length = spans[other]["length"]
            match = abs(posting["rating"] - entry["rating"]) <= search.delta
            readable = other != user and length - search.window <= posting["place"]
            if readable and length <= index.longest and (match or search.measure == PEARSON):
                keys[count], places[count] = other, posting["place"]
                pairs[count, 0], pairs[count, 1] = entry["rating"], posting["rating"]
                count += 1
    others = keys[:count].copy()
    order, start, found = ascending(others), 0, 0
    for stop in range(1, count + 1):
        other = others[order[start]]
        if stop == count or others[order[stop]] != other:
            rows, start = order[start:stop], stop
            if search.measure == PEARSON:
                similarity = _correlation(pairs, rows)
            else:
                common = _longest_rise(places, rows) if search.measure == LCS else len(rows)
                similarity = common**2 / (len(history) * min(spans[other]["length"], search.window))
            keys[found] = key_of(float32(similarity), other)
            found += similarity > 1e-9
    return found


@kernel
def _longest_rise(places: Numbers, rows: Longs) -> int:
    """The longest increasing subsequence of `places[rows]`, which is the LCS."""
    least_ends, length = np.empty(len(rows), np.int32), 0
    for row in rows:
        low, high = 0, length
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if least_ends[middle] < places[row] else (low, middle)
        least_ends[low] = places[row]
        length = max(length, low + 1)
    return length


@kernel
def _correlation(pairs: Floats, rows: Longs) -> float:
    """Pearson's r over the co-rated items, or 0 if either user gave them all one rating."""
    my_sum = their_sum = product = my_square = their_square = 0.0
    for row in rows:
        my_sum, their_sum = my_sum + pairs[row, 0], their_sum + pairs[row, 1]
    for row in rows:
        mine, theirs = pairs[row, 0] - my_sum / len(rows), pairs[row, 1] - their_sum / len(rows)
        product += mine * theirs
        my_square, their_square = my_square + mine * mine, their_square + theirs * theirs
    return product / (my_square * their_square) ** 0.5 if product else 0.0
