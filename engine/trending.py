"""What is popular now: liked ratings counted over nested windows of the latest events.

The counts are whole numbers and the windows follow event time, so they depend on which ratings
are stored and never on the order that they came in.
"""

import numpy as np

from engine.arena import Arena, list_of, new_arena
from engine.arrays import Longs, Record, Records, float32, int64
from engine.compiled import Struct, kernel
from engine.postings import POSTING, append, drop, locate, second_of, settle
from engine.selection import key_of, top
from engine.taste import LIKING, TOP, Scale, level_of

WINDOWS = 32 * 4 ** np.arange(7)
ALL_TIME = len(WINDOWS)
WEIGHTS = np.array([1, 1, 1, 0.5, 0.1, 0.025, 0.008, 0.0002])

POPULARITY = np.dtype(
    [
        ("liked", "<i4", (ALL_TIME + 1,)),  # by window; a fully liked rating adds TOP
        ("count", "<i4"),
        ("levels", "<i4"),  # the sum over all ratings
        ("key", "<i8"),
    ]
)

_HOT = 256
_KEPT = int(WINDOWS[-1]) * 5 // 4
_ANY_SCORE = 1 << 32


class Trending(Struct):
    scale: Scale
    items: Records
    timeline: Arena  # one list, of every rating whose key is at least `floor`
    floor: int
    cutoffs: Longs  # by window, the least key in it
    sizes: Longs  # by window, how many ratings it holds
    hot: Longs  # the key of every item whose key is at least `threshold`, best first
    hot_count: int
    threshold: int
    moves_left: int  # in this batch. Past them, it is quicker to choose the hot items anew.


@kernel
def new_trending(scale: Scale) -> Trending:
    timeline, hot = new_arena(np.empty(0, POSTING)), np.empty(4 * _HOT, np.int64)
    cutoffs, sizes = np.zeros(ALL_TIME, np.int64), np.zeros(ALL_TIME, np.int64)
    items = np.zeros(0, POPULARITY)
    return Trending(scale, items, timeline, 0, cutoffs, sizes, hot, 0, _ANY_SCORE, 0)


@kernel
def add_rating(trending: Trending, key: int, item: int, rating: float) -> None:
    _count_rating(trending, key, item, rating, int64(1), int64(ALL_TIME + 1))
    _record(trending, key, item, rating)


@kernel
def remove_rating(trending: Trending, key: int, item: int, rating: float) -> None:
    """Call this before any `add_rating` of the same batch."""
    _count_rating(trending, key, item, rating, int64(-1), int64(ALL_TIME + 1))
    if key >= trending.floor:
        only = int64(0)
        timeline, place = list_of(trending.timeline, only), locate(trending.timeline, only, key)
        while timeline[place]["place"] != item:
            place += 1
        drop(trending.timeline, only, place, int64(1))


@kernel
def catch_up(trending: Trending, postings: Arena) -> None:
    """End a batch of changes."""
    if trending.floor and trending.timeline.spans[0]["length"] < WINDOWS[-1]:
        _refill(trending, postings)
    _slide_windows(trending)
    too_few = trending.hot_count < _HOT and trending.threshold > _ANY_SCORE
    if too_few or trending.moves_left < 0:
        _choose_hot(trending)
    trending.moves_left = _HOT + len(trending.items) // 64


@kernel
def clock_at(trending: Trending, now: int) -> int:
    """`now`, or the latest rating's time if earlier, so that replayed data does not look old."""
    timeline = list_of(trending.timeline, int64(0))
    return min(now, second_of(timeline[-1]["key"]) * 1000 + 999) if len(timeline) else now


@kernel
def approval_of(popularity: Record) -> float:
    """From 1 for an item that half of its raters like, down to 0 for one that a fifth do.

    Scores are multiplied by it, so that no learned weight can promote a badly rated item.
    """
    liked = (popularity["liked"][ALL_TIME] / TOP + 2) / (popularity["count"] + 2)
    return float(min(max((liked - 0.2) / 0.3, 0), 1))


@kernel
def _record(trending: Trending, key: int, item: int, rating: float) -> None:
    if key >= trending.floor:
        append(trending.timeline, int64(0), key, item, rating)
        span = trending.timeline.spans[0]
        if span["length"] > span["settled"] + _KEPT:
            _slide_windows(trending)


@kernel
def _count_rating(
    trending: Trending, key: int, item: int, rating: float, sign: int, stop: int
) -> None:
    """Count a rating in each window before `stop` that reaches back to it."""
    first = int64(ALL_TIME)
    while first and key >= trending.cutoffs[first - 1]:
        first -= 1
        trending.sizes[first] += sign
    _count(trending, item, rating, first, stop, sign)


@kernel
def _count(trending: Trending, item: int, rating: float, first: int, stop: int, sign: int) -> None:
    popularity = trending.items[item]
    level = int64(level_of(trending.scale, rating))
    if stop > ALL_TIME:
        popularity["count"] += sign
        popularity["levels"] += sign * level
    amount, score = sign * int(TOP * LIKING[level]), 0.0
    for window in range(ALL_TIME + 1):
        popularity["liked"][window] += amount * (first <= window < stop)
        score += WEIGHTS[window] * popularity["liked"][window]
    key = key_of(float32(score * approval_of(popularity)), item)
    if max(popularity["key"], key) >= trending.threshold:
        trending.moves_left -= 1
        if trending.moves_left >= 0:
            _move_in_hot(trending, popularity["key"], key)
    popularity["key"] = key


@kernel
def _slide_windows(trending: Trending) -> None:
    """Each window keeps its latest ratings, and those with the same key as the oldest of them."""
    only = int64(0)
    settle(trending.timeline, only)
    timeline = list_of(trending.timeline, only)
    for window in range(ALL_TIME):
        start, was = max(len(timeline) - WINDOWS[window], 0), len(timeline) - trending.sizes[window]
        cutoff = timeline[start]["key"] if start else trending.floor
        if start and timeline[start - 1]["key"] == cutoff:
            start = locate(trending.timeline, only, cutoff)
        for rating in timeline[min(start, was) : max(start, was)]:
            item, sign = int64(rating["place"]), 1 if start < was else -1
            _count(trending, item, rating["rating"], window, window + 1, sign)
        trending.cutoffs[window], trending.sizes[window] = cutoff, len(timeline) - start
    if len(timeline) - trending.sizes[-1] > _KEPT // 2:
        trending.floor = timeline[len(timeline) - _KEPT]["key"]
        drop(trending.timeline, only, only, locate(trending.timeline, only, trending.floor))


@kernel
def _refill(trending: Trending, postings: Arena) -> None:
    """Bring back older ratings, after so many were removed that the widest window ran short."""
    missing_below, trending.floor = trending.floor, 0
    for item in range(len(postings.spans)):
        for posting in list_of(postings, item):
            key, rating = posting["key"], posting["rating"]
            if trending.floor <= key < missing_below:
                _count_rating(trending, key, item, rating, int64(1), int64(ALL_TIME))
                _record(trending, key, item, rating)


@kernel
def _move_in_hot(trending: Trending, old: int, new: int) -> None:
    hot, count = trending.hot, trending.hot_count
    # The place that is free: the old key's, or one more at the end.
    free = count
    if old >= trending.threshold:
        free = 0
        for place in range(count):
            free += hot[place] > old
        count -= 1
    while free and hot[free - 1] < new:
        hot[free], free = hot[free - 1], free - 1
    while free < count and hot[free + 1] > new:
        hot[free], free = hot[free + 1], free + 1
    hot[free], count = new, count + (new >= trending.threshold)
    if count == len(hot):
        count, trending.threshold = count - 1, hot[count - 2]
    trending.hot_count = count


@kernel
def _choose_hot(trending: Trending) -> None:
    keys, count = np.empty(len(trending.items), np.int64), 0
    for popularity in trending.items:
        keys[count] = popularity["key"]
        count += popularity["key"] >= _ANY_SCORE
    chosen = top(keys[:count], int64(2 * _HOT))
    for place in range(len(chosen)):
        trending.hot[place] = chosen[place]
    trending.threshold = chosen[-1] if count > len(chosen) else _ANY_SCORE
    trending.hot_count = len(chosen)
