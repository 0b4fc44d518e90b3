"""What a rating says about an item. Every scale is read as the same levels, from 0 to `TOP`."""

from typing import NamedTuple

import numpy as np

from engine.arrays import float32, int64, uint64
from engine.compiled import kernel

TOP = 16

_SHARES = np.arange(TOP + 1) / TOP
_MINE, _THEIRS = _SHARES[:, None], _SHARES

LIKING = np.clip(4 * _SHARES - 1, 0, 1).astype(np.float32)
"""By level, how much a rating counts for its item: nothing up to a quarter, fully from half."""

AGREEMENT = np.select(
    [_MINE < 0.25, (_MINE < 0.35) & (_THEIRS > 0.5)], [0, 0], 1 - 0.3 * abs(_MINE - _THEIRS)
).astype(np.float32)
"""By a user's level and another's for the same item, how far the other speaks for the user.

A dislike draws on nobody, and a near dislike only on those who were not keen either.
"""


class Scale(NamedTuple):
    low: float
    step: float  # one over the scale's range


@kernel
def level_of(scale: Scale, rating: float) -> int:
    level = int64((rating - scale.low) * (scale.step * float32(TOP)) + float32(0.5))
    return uint64(min(max(level, 0), TOP))
