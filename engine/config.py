"""Settings for ranking and training."""

import math
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from engine.scale import RatingScale


def _parse_scale(value: object) -> RatingScale:
    try:
        low, high = map(float, str(value).split(":") if not isinstance(value, tuple) else value)
    except ValueError:
        raise ValueError("write the rating scale as LOW:HIGH, such as 1:5") from None
    if not (math.isfinite(high - low) and low < high):
        raise ValueError("the rating scale needs a finite LOW below a finite HIGH, such as 1:5")
    return RatingScale(low, high)


class RankingConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    rating_scale: Annotated[
        RatingScale, BeforeValidator(_parse_scale), PlainSerializer(str, return_type=str)
    ] = Field(RatingScale(0, 5), description="The lowest and highest rating, as LOW:HIGH.")
    similarity: Literal["lcs", "pearson"] = Field(
        "lcs", description="How a user's neighbors are chosen."
    )
    lcs_delta: float | None = Field(
        None,
        ge=0,
        allow_inf_nan=False,
        description="How far apart two ratings may be and match. Default: a fifth of the scale.",
    )
    sequence_order: Literal["time", "catalog"] = Field(
        "time",
        description="The order that LCS compares in: each user's own, or one for the catalog.",
    )
    exact_neighbors: bool = Field(
        False, description="Compare whole histories with every rater. Slower on large data."
    )
    exploration: float = Field(
        0.02, ge=0, le=1, description="The share of list slots for items that nobody has rated."
    )

    @property
    def delta(self) -> float:
        low, high = self.rating_scale
        return (high - low) / 5 if self.lcs_delta is None else self.lcs_delta


class TrainingConfig(BaseModel):
    model_config = ConfigDict(extra="forbid")

    device: Literal["auto", "cpu", "cuda"] = Field(
        "auto", description="Where to train. auto takes CUDA where there is one."
    )
    max_epochs: int = Field(
        6, ge=1, description="The most passes over the ratings. Training stops early by itself."
    )
    training_seed: int = Field(0, ge=0, description="The seed for weights and sampling.")
