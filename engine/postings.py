"""Lists of ratings in the order of (second, user), whatever order they arrived in."""

import numpy as np

from engine.arena import Arena, cut, list_of, reserve
from engine.arrays import Records, ascending, int64
from engine.compiled import kernel

POSTING = np.dtype(
    [
        ("key", "<i8"),
        ("place", "<i4"),  # in the user's sequence; the trending timeline keeps the item here
        ("rating", "<f4"),
    ]
)

_USER_BITS = 31
_LAST_SECOND = 2**32 - 1


@kernel
def posting_key(time: int, user: int) -> int:
    return min(max(time // 1000, 0), _LAST_SECOND) << _USER_BITS | user


@kernel
def user_of(key: int) -> int:
    return key & (1 << _USER_BITS) - 1


@kernel
def second_of(key: int) -> int:
    return key >> _USER_BITS


@kernel
def append(arena: Arena, owner: int, key: int, place: int, rating: float) -> None:
    """Add a posting, which stays out of order until `settle`. The owner must have a span."""
    span = arena.spans[owner]
    if span["length"] == span["capacity"]:
        reserve(arena, owner, span["length"] + 1)
    posting = arena.rows[span["start"] + span["length"]]
    span["length"] += 1
    posting["key"], posting["place"], posting["rating"] = key, place, rating


@kernel
def settle(arena: Arena, owner: int) -> None:
    """Merge what was appended into order. A batch of late events moves each posting only once."""
    postings, span = list_of(arena, owner), arena.spans[owner]
    old, span["settled"] = int64(span["settled"]), len(postings)
    ordered = max(old, 1)
    while ordered < len(postings) and postings[ordered - 1]["key"] <= postings[ordered]["key"]:
        ordered += 1
    if ordered >= len(postings):
        return
    added = postings[old:].copy()
    end = len(postings)
    for row in ascending(added["key"].copy())[::-1]:
        while old and postings[old - 1]["key"] > added[row]["key"]:
            old, end = old - 1, end - 1
            postings[end] = postings[old]
        end -= 1
        postings[end] = added[row]


@kernel
def drop(arena: Arena, owner: int, first: int, count: int) -> None:
    cut(arena, owner, first, count)
    arena.spans[owner]["settled"] -= count


@kernel
def locate(arena: Arena, owner: int, key: int) -> int:
    """Where the first settled posting at or after `key` is."""
    postings: Records = list_of(arena, owner)
    low, high = 0, int64(arena.spans[owner]["settled"])
    while low < high:
        middle = (low + high) // 2
        if postings[middle]["key"] < key:
            low = middle + 1
        else:
            high = middle
    return low
