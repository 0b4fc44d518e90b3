"""The shapes of the models, and how they learn."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, PositiveInt


class SeqDMFConfig(BaseModel):
    """The ranking form, which the service runs. One set of defaults serves all data."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    width: int = Field(64, ge=1, multiple_of=16, description="The length of user and item vectors.")
    hidden: int = Field(
        128, ge=1, multiple_of=16, description="The units in the user tower's hidden layer."
    )
    decays: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        (1.0, 0.85, 0.5),
        min_length=1,
        description="For each input bag, how a rating fades per step.",
    )
    neighbor_weight: float = Field(0.003, ge=0, description="λ, the pull toward LCS neighbors.")
    dropout: float = Field(0.4, ge=0, lt=1, description="The share of inputs dropped in training.")
    item_rate: float = Field(0.15, gt=0, description="Adagrad's rate for item vectors.")
    tower_rate: float = Field(0.05, gt=0, description="Adagrad's rate for the user tower.")
    shrinkage: float = Field(0.12, ge=0, lt=1, description="How far a full pass shrinks items.")
    negatives: int = Field(512, ge=1, description="The items that a softmax is sampled over.")


class RatingFormConfig(BaseModel):
    """The forms that predict ratings. The default layers and epochs are the paper's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    form: Literal["paper", "masked"] = "paper"
    layers: tuple[PositiveInt, ...] = Field((128, 64, 32), min_length=1)
    epochs: PositiveInt = 18
    error: Literal["squared", "absolute"] = "squared"
    neighbor_weight: float = Field(0.1, ge=0, description="λ, the pull toward LCS neighbors.")
    l2: float = Field(0.001, ge=0, description="β, the penalty on the vectors' lengths.")
    rate: float = Field(0.003, gt=0, description="Adam's rate for the dense layers.")
    table_rate: float = Field(0.003, gt=0, description="Adam's rate for the sparse first layer.")
    seed: int = Field(0, ge=0)
