"""A user's neighbors, by the paper's similarity or by Pearson's.

    sim(u, v) = LCS(u, v)² / (|u|·|v|)

where two ratings match if they are of one item and differ by at most δ. An item occurs once in a
sequence, so no table is filled: the walk visits the raters of u's items in u's order.
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Longs, Numbers, Records, ascending, float32, int64, uint64
from engine.compiled import kernel
from engine.config import RankingConfig
from engine.index import Index
from engine.matches import fetch_raters, latest_raters
from engine.postings import user_of
from engine.selection import key_of, top
from engine.words import either, ones_in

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
def nearest(index: Index, search: Search, history: Records, user: int, count: int) -> Longs:
    """Keys of the most similar users, best first."""
    history = history[max(len(history) - search.window, 0) :]
    raters, spans = search.postings // max(len(history), 1), index.postings.spans
    room = 1
    for entry in history:
        room += min(raters, spans[entry["item"]]["length"])
    keys = np.empty(room, np.int64)
    fetch_raters(index.postings, index.matches, history, raters)
    if search.measure == LCS and search.window <= WINDOW:
        found = _windowed_lcs(index, search, history, user, raters, keys)
    else:
        found = _any_measure(index, search, history, user, raters, keys)
    return top(keys[:found], count)


@kernel
def extend_lcs(word: int, match: int) -> int:
    """One step of bit-parallel LCS. `word` has a bit for each place where the LCS grows.

    `match` has the one bit, or none, where the other sequence matches the next symbol.
    """
    joined = word | match
    return joined & (joined - (word << uint64(1) | uint64(1)) ^ joined)


@kernel
def _windowed_lcs(
    index: Index, search: Search, history: Records, user: int, raters: int, keys: Longs
) -> int:
    postings, spans, matches = index.postings.rows, index.postings.spans, index.matches
    window, delta, met = uint64(search.window), float32(search.delta), uint64(0)
    others = np.empty(len(keys), np.uint32)
    for entry in history[::-1]:
        rating, (first, stop) = entry["rating"], latest_raters(spans, entry["item"], raters)
        for row in range(first, stop):
            posting = postings[row]
            other = uint64(user_of(posting["key"]))
            match = matches[other]
            # A rating that differs too much is placed before any window.
            close = abs(posting["rating"] - rating) <= delta
            place = either(close, int64(posting["place"]), -WINDOW - 1)
            word, age = match["word"], uint64(match["length"] - 1 - place)
            agrees = uint64(age < window)
            match["word"] = extend_lcs(word, agrees << (age & uint64(63)))
            others[met] = other
            met += uint64(word < agrees)  # at the first agreement
    commons, lengths = np.empty(met, np.int32), np.empty(met, np.int32)
    for row in range(met):
        match = matches[others[row]]
        commons[row], match["word"] = ones_in(match["word"]), 0
        lengths[row] = min(match["length"], search.window)
    found = int64(met)
    for row in range(met):  # on its own, this loop runs on SIMD
        common, both = float32(commons[row]), float32(len(history)) * float32(lengths[row])
        keys[row] = key_of(common * common / both, int64(others[row]))
    for row in range(met):
        if others[row] == user:
            found -= 1
            keys[row] = keys[found]
            break
    return found


@kernel
def _any_measure(
    index: Index, search: Search, history: Records, user: int, raters: int, keys: Longs
) -> int:
    postings, spans, matches, count = index.postings.rows, index.postings.spans, index.matches, 0
    places, pairs = np.empty(len(keys), np.int32), np.empty((len(keys), 2), np.float32)
    for entry in history:
        first, end = latest_raters(spans, entry["item"], raters)
        for posting in postings[first:end]:
            other = user_of(posting["key"])
            length = matches[other]["length"]
            match = abs(posting["rating"] - entry["rating"]) <= search.delta
            readable = other != user and length - search.window <= posting["place"]
            if readable and length and (match or search.measure == PEARSON):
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
                lengths = len(history) * min(matches[other]["length"], search.window)
                similarity = common**2 / lengths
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
