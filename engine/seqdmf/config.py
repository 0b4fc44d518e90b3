"""The shape of the ranking model, and how it learns. One set of defaults serves all data."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field


class SeqDMFConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    width: int = Field(64, ge=1, description="The length of user and item vectors.")
    hidden: int = Field(128, ge=1, description="The units in the user tower's hidden layer.")
    decays: tuple[Annotated[float, Field(gt=0, le=1)], ...] = Field(
        (1.0, 0.7), min_length=1, description="For each input bag, how a rating fades per step."
    )
    neighbor_weight: float = Field(0.01, ge=0, description="λ, the pull toward LCS neighbors.")
    dropout: float = Field(0.4, ge=0, lt=1, description="The share of inputs dropped in training.")
    item_rate: float = Field(0.15, gt=0, description="Adagrad's rate for item vectors.")
    tower_rate: float = Field(0.05, gt=0, description="Adagrad's rate for the user tower.")
    shrinkage: float = Field(0.25, ge=0, lt=1, description="How far a full pass shrinks items.")
    negatives: int = Field(512, ge=1, description="The items that a softmax is sampled over.")
