"""The paper's neighbor term pulls a user toward the weighted mean of their LCS neighbors."""

from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import embedding_bag


class Neighbors(NamedTuple):
    users: NDArray[np.int32]  # [users, most neighbors], padded with -1
    similarities: NDArray[np.float32]


class NeighborShares(NamedTuple):
    """Each neighbor's share of a user's anchor: sim / Σ sim, and 0 for padding."""

    users: Tensor
    shares: Tensor

    @classmethod
    def of(cls, neighbors: Neighbors, device: torch.device) -> "NeighborShares":
        users = torch.tensor(neighbors.users, device=device)
        similarities = torch.tensor(neighbors.similarities, device=device).clamp(min=0)
        similarities = similarities.where(users >= 0, 0)
        totals = similarities.sum(1, keepdim=True)
        return cls(users.clamp(min=0), similarities / totals.where(totals > 0, 1))

    @property
    def anchored(self) -> Tensor:
        """By user: whether they have a neighbor."""
        return self.shares.any(dim=1)

    def anchors(self, users: Tensor, vectors: Tensor) -> Tensor:
        """The anchor of each of `users`, given everyone's `vectors`."""
        shares = self.shares[users]
        return embedding_bag(self.users[users], vectors, mode="sum", per_sample_weights=shares)
