"""A stable sort for columns of millions of whole numbers."""

import numpy as np

from engine.arrays import Longs, Numbers


def stable_order(keys: Longs | Numbers) -> Longs:
    """The places of the keys from lowest to highest. Equal keys keep their order.

    NumPy sorts plain numbers with SIMD, many times as fast as its stable `argsort`. So each key
    and its place are packed into one number, where they fit.

    >>> stable_order(np.array([7, -2, 7, 0])).tolist()
    [1, 3, 0, 2]
    """
    place_bits = len(keys).bit_length()
    if not len(keys) or (int(keys.max()) - int(keys.min())).bit_length() + place_bits > 64:
        return np.argsort(keys, kind="stable")
    order: Longs = np.subtract(keys, keys.min(), dtype=np.int64)
    order <<= place_bits
    order |= np.arange(len(keys))
    order.view(np.uint64).sort()
    order &= (1 << place_bits) - 1
    return order
