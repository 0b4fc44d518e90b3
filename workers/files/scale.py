"""The scale that a file's ratings are on."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from engine.errors import SeqrecError
from engine.scale import RatingScale

FEW_RATINGS = 100
STRAY_SHARE = 0.05
USUAL_SCALES = [RatingScale(*ends) for ends in [(0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100)]]

Values = NDArray[np.float32]


def settle_scale(
    values: Values, given: RatingScale | None, place_of: Callable[[np.float32], str]
) -> RatingScale:
    """The given scale if the ratings fit it, or else their own if no stray one sets an end."""
    ends = np.array([values.min(), values.max()])
    found = _scale_between(ends, len(values))
    if given is None:
        _refuse_strays(values, ends, place_of)
    elif len(outside := ends[_outside(ends, given)]):
        raise SeqrecError(
            f"its ratings run from {ends[0]:g} to {ends[1]:g}, outside the scale {given}, as on "
            f"{place_of(outside[0])}. Correct such rows, or use --rating-scale {found}, here and "
            "for the running service."
        )
    return given or found


def has_few_outside(values: Values, scale: RatingScale) -> bool:
    return 0 < int(_outside(values, scale).sum()) <= math.ceil(STRAY_SHARE * len(values))


def _refuse_strays(values: Values, ends: Values, place_of: Callable[[np.float32], str]) -> None:
    trimmed = min(math.ceil(STRAY_SHARE * len(values)), (len(values) - 1) // 2)
    usual = _scale_between(np.sort(values)[[trimmed, -1 - trimmed]], len(values))
    reach = (usual.high - usual.low) / 2
    if len(values) < FEW_RATINGS:
        reach = max(2 * reach, 10)
    if len(strays := ends[(ends <= usual.low - reach) | (ends >= usual.high + reach)]):
        raise SeqrecError(
            f"the rating {strays[0]:g} on {place_of(strays[0])} is far outside {usual}, where "
            f"nearly all others are. Pass --rating-scale {usual} to skip such rows, or a wider "
            "scale to keep them."
        )


def _scale_between(ends: Values, count: int) -> RatingScale:
    low, high = (float(str(end)) for end in ends)
    # A few ratings, or only good ones, do not show where the scale ends.
    if count >= FEW_RATINGS and low <= 1 and low < high:
        return RatingScale(low, high)
    fitting = (scale for scale in USUAL_SCALES if not _outside(ends, scale).any())
    return next(fitting, RatingScale(min(low, 0), max(high, 0)))


def _outside(values: Values, scale: RatingScale) -> NDArray[np.bool_]:
    return (values < np.float32(scale.low)) | (values > np.float32(scale.high))
