"""Many growable lists of records in one array, each owned by a number."""

import numpy as np

from engine.arrays import Records, ascending, grown
from engine.compiled import Struct, kernel
from engine.pages import allocate, release

SPAN = np.dtype(
    [
        ("start", "<i8"),
        ("length", "<i4"),
        ("capacity", "<i4"),
        ("settled", "<i4"),  # the length when the index last caught up with this list
    ]
)
_RELEASED_AT_ONCE = 2**20  # rows


class Arena(Struct):
    rows: Records
    spans: Records
    used: int
    abandoned: int  # rows below `used` that no list owns


@kernel
def new_arena(rows: Records) -> Arena:
    return Arena(rows, np.zeros(1, SPAN), 0, 0)


@kernel
def list_of(arena: Arena, owner: int) -> Records:
    """A view, which the next `reserve` may leave stale. An unknown owner's list is empty."""
    if not 0 <= owner < len(arena.spans):
        return arena.rows[:0]
    span = arena.spans[owner]
    return arena.rows[span["start"] : span["start"] + span["length"]]


@kernel
def reserve(arena: Arena, owner: int, length: int) -> None:
    arena.spans = grown(arena.spans, owner + 1)
    span = arena.spans[owner]
    if length <= span["capacity"]:
        return
    # A list that arrives whole, as in a load, may never grow.
    capacity = length + (length // 6 + 2 if span["capacity"] else length // 12 + 1)
    if arena.used + capacity > len(arena.rows) or arena.abandoned > arena.used // 8 + 4096:
        _compact(arena, capacity)
    if span["start"] + span["capacity"] != arena.used:
        rows, start, end = arena.rows, span["start"], arena.used
        for place in range(span["length"]):
            rows[end + place] = rows[start + place]
        arena.abandoned += span["capacity"]
        span["start"] = end
    span["capacity"] = capacity
    arena.used = span["start"] + capacity


@kernel
def open_gap(arena: Arena, owner: int, place: int) -> Records:
    """Lengthen a list by one row at `place`, for the caller to fill. Returns the list."""
    reserve(arena, owner, len(list_of(arena, owner)) + 1)
    arena.spans[owner]["length"] += 1
    rows = list_of(arena, owner)
    for later in range(len(rows) - 1, place, -1):
        rows[later] = rows[later - 1]
    return rows


@kernel
def cut(arena: Arena, owner: int, place: int, count: int) -> None:
    if count == 0:
        return
    rows, span = list_of(arena, owner), arena.spans[owner]
    for kept in range(place, len(rows) - count):
        rows[kept] = rows[kept + count]
    span["length"] -= count
    if span["length"] == 0:
        arena.abandoned += span["capacity"]
        span["start"] = span["capacity"] = 0


@kernel
def _compact(arena: Arena, extra: int) -> None:
    """Slide the lists together, and free what they leave. Two copies are never held at once."""
    needed = arena.used - arena.abandoned + extra
    source = arena.rows
    moving = 4 * needed > 3 * len(source)
    target, used, released = allocate(2 * needed, source) if moving else source, 0, 0
    for owner in ascending(arena.spans["start"].copy()):
        span = arena.spans[owner]
        start = span["start"]
        if moving and start > released + _RELEASED_AT_ONCE:
            release(source[:start])
            released = start
        for place in range(span["length"]):
            target[used + place] = source[start + place]
        span["start"] = used
        used += span["capacity"]
    release(target[used : arena.used])
    arena.rows, arena.used, arena.abandoned = target, used, 0
