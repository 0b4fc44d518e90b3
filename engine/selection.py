"""Choosing the best few of many. A key packs a score and a number, so ties always break one way."""

import numpy as np

from engine.arrays import Longs, float32, int64, uint64
from engine.compiled import kernel

_NUMBER = 2**31 - 1
_SAMPLES = 24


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
    low, high, parted = 0, len(keys), np.empty(len(keys), np.int64)
    while low < count < high:
        chosen = _pivot(keys, low, count, high, parted)
        pivot, keys[chosen] = keys[chosen], keys[high - 1]
        split, back = uint64(low), uint64(high - 1)
        for place in range(uint64(low), uint64(high - 1)):
            # No branch on the comparison: it would be mispredicted half the time.
            parted[split] = parted[back] = key = keys[place]
            larger = uint64(key > pivot)
            split, back = split + larger, back + larger - uint64(1)
        parted[split] = pivot
        for place in range(uint64(low), uint64(high)):
            keys[place] = parted[place]
        if int64(split) < count:
            low = int64(split) + 1
        else:
            high = int64(split)
    return keys[:count]


@kernel
def _pivot(keys: Longs, low: int, count: int, high: int, samples: Longs) -> int:
    """The place of a key just on the median's side of rank `count`, so that few keys stay."""
    step = (high - low) // _SAMPLES
    if step < 3:
        return (low + high) // 2
    wanted = (count - low) * (_SAMPLES - 3) // (high - low) + 2
    for sample in range(_SAMPLES):
        samples[sample] = keys[uint64(low + sample * step)]
    chosen = 0
    for sample in range(_SAMPLES):
        larger = 0
        for other in range(_SAMPLES):
            larger += samples[other] > samples[sample]
        chosen += sample * (larger == wanted)
    return low + chosen * step


@kernel
def top(keys: Longs, count: int) -> Longs:
    """The `count` largest of the distinct `keys`, which get shuffled, largest first."""
    chosen = best(keys, count)
    ordered = np.empty(len(chosen), np.int64)
    for key in chosen:
        # Counting runs on SIMD, and has no branch to mispredict.
        larger = uint64(0)
        for place in range(len(chosen)):
            larger += uint64(chosen[place] > key)
        ordered[larger] = key
    return ordered
