"""Choosing the best few of many. A key packs a score and a number, so ties always break one way."""

import numpy as np

from engine.arrays import Longs, float32, int64, uint64
from engine.compiled import kernel

_NUMBER = 2**31 - 1


@kernel
def key_of(score: float, number: int) -> int:
    """Keys order by score, which may not be negative, and then put the lower number first."""
    return int64(np.float32(score).view(np.int32)) << 32 | _NUMBER - number


@kernel
def number_in(key: int) -> int:
    return _NUMBER - (key & _NUMBER)


@kernel
def score_in(key: int) -> float:
    return float32(np.int32(key >> 32).view(np.float32))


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
        split = uint64(low)
        for place in range(uint64(low), uint64(high - 1)):
            # No branch on the comparison: it would be mispredicted half the time.
            key, keys[place] = keys[place], keys[split]
            keys[split] = key
            split += uint64(key > pivot)
        keys[high - 1], keys[split] = keys[split], pivot
        if int64(split) < count:
            low = int64(split) + 1
        else:
            high = int64(split)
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
