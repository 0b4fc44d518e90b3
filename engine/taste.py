"""What a rating says about an item, on any scale."""

from typing import NamedTuple

import numpy as np

from engine.compiled import kernel
from engine.seqdmf.tower import DISLIKED

_CONTENT = 0.5


class Scale(NamedTuple):
    low: float
    step: float  # one over the scale's range


@kernel
def share_of(scale: Scale, rating: float) -> float:
    """How far up the scale a rating lies, from 0 to 1."""
    return min(max((rating - scale.low) * scale.step, np.float32(0)), np.float32(1))  # type: ignore[return-value]


@kernel
def liking(share: float) -> float:
    """How much a rating counts for its item: not at all if disliked, fully from mid-scale up."""
    rising = (share - np.float32(DISLIKED)) * np.float32(1 / (_CONTENT - DISLIKED))
    return min(max(rising, np.float32(0)), np.float32(1))  # type: ignore[return-value]


@kernel
def agreement(mine: float, theirs: float) -> float:
    """How far another rater of the same item speaks for this user, from 0 to 1.

    A dislike draws only on those who shared it, so it never pulls in what the item's fans like.
    """
    shared = np.float32((mine > DISLIKED) | (theirs <= DISLIKED))
    return shared * (np.float32(1) - np.float32(0.75) * abs(mine - theirs))  # type: ignore[return-value]
