"""The shape of the ranking model, and how it learns. One set of defaults serves all data."""

from pydantic import BaseModel, ConfigDict, Field


class SeqDMFConfig(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    width: int = Field(64, ge=1, description="The length of user and item vectors.")
    hidden: int = Field(128, ge=1, description="The units in the user tower's hidden layer.")
    neighbor_weight: float = Field(0.01, ge=0, description="λ, the pull toward LCS neighbors.")
