"""Choosing the best few of many. A key packs a score and a number, so ties always break one way."""

import numpy as np

from engine.arrays import Longs
from engine.compiled import kernel

_NUMBER = 2**31 - 1


@kernel
def key_of(score: float, number: int) -> int:
    """Keys order by score, which may not be negative, and then put the lower number first."""
    return np.int64(np.float32(score).view(np.int32)) << 32 | _NUMBER - number  # type: ignore[return-value]


@kernel
def number_in(key: int) -> int:
    return _NUMBER - (key & _NUMBER)


@kernel
def score_in(key: int) -> float:
    return np.int32(key >> 32).view(np.float32)  # type: ignore[return-value]


@kernel
def best(keys: Longs, count: int) -> Longs:
    """Move the `count` largest of the distinct `keys` to the front, unsorted, and return them."""
    low, high = 0, len(keys)
    while low < count < high:
        # A pivot from near the wanted rank discards most keys in the first pass.
        chosen = low
        for sample in range(1, min(12, max(1, (high - low) // (2 * (count - low))))):
            place = low + sample * (high - low) // 12
            chosen = place if keys[place] > keys[chosen] else chosen
        if chosen == low:
            chosen = (low + high) // 2
        pivot, keys[chosen] = keys[chosen], keys[high - 1]
        split = np.uint64(low)
        for place in range(np.uint64(low), np.uint64(high - 1)):
            # No branch on the comparison: it would be mispredicted half the time.
            key, keys[place] = keys[place], keys[split]
            keys[split] = key
            split += np.uint64(key > pivot)
        keys[high - 1], keys[split] = keys[split], pivot
        if np.int64(split) < count:
            low = np.int64(split) + 1
        else:
            high = np.int64(split)
    return keys[:count]


@kernel
def sort_descending(keys: Longs) -> Longs:
    """Insertion sort, for keys that are few or nearly in order."""
    for end in range(1, len(keys)):
        key, place = keys[end], end
        while place and keys[place - 1] < key:
            keys[place] = keys[place - 1]
            place -= 1
        keys[place] = key
    return keys
