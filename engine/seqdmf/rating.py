"""SeqDMF for rating prediction, on the CPU: the paper's form, and ours.

    loss = Σ over ratings of  error(r̂_ui, r_ui) + β(‖P_u‖² + ‖Q_i‖²) + λ‖P_u − anchor_u‖²
    anchor_u = Σ_v sim(u,v)·P_v / Σ_v sim(u,v), over the LCS neighbors v

Chen Hui and Wang Kaiyue, 基于相似度计算的深度神经网络矩阵分解推荐算法. With λ = 0 it is DMF.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import l1_loss, mse_loss

from engine.arrays import Floats
from engine.ratings import Events
from engine.scale import RatingScale
from engine.seqdmf.anchors import Neighbors, NeighborShares
from engine.seqdmf.config import RatingFormConfig
from engine.seqdmf.matrix import Matrix
from engine.seqdmf.rating_towers import MaskedTower, PaperTower

_STEPS_IN_EPOCH = 20


class Factors(NamedTuple):
    users: Floats
    user_biases: Floats
    items: Floats
    item_biases: Floats

    def rate(self, users: NDArray[np.int32], items: NDArray[np.int32]) -> Floats:
        products: Floats = np.einsum("ij,ij->i", self.users[users], self.items[items])
        return products + self.user_biases[users] + self.item_biases[items]

    def scores(self, user: int) -> Floats:
        """The user's predicted rating of every item."""
        products: Floats = self.items @ self.users[user] + self.user_biases[user]
        return products + self.item_biases


class RatingModel:
    def __init__(
        self,
        events: Events,
        scale: RatingScale,
        item_count: int,
        neighbors: Neighbors,
        config: RatingFormConfig,
    ) -> None:
        users, items, self._ratings = (
            torch.tensor(events[name].copy()) for name in ("user", "item", "rating")
        )
        self._users, self._items = users.long(), items.long()
        self._shape, self._config = (len(neighbors.users), item_count), config
        self._neighbors = NeighborShares.of(neighbors, torch.device("cpu"))
        self._random = torch.Generator().manual_seed(config.seed)
        with torch.random.fork_rng([]):
            torch.manual_seed(config.seed)
            matrices = Matrix.by_user_and_item(self._users, self._items, self._shape)
            self._towers = nn.ModuleList(self._tower(matrix, scale) for matrix in matrices)

    def epochs(self) -> Iterator[Factors]:
        """Train, and give the factors as they stand after each epoch."""
        config, steps = self._config, min(_STEPS_IN_EPOCH, len(self._ratings))
        weights = dict(self._towers.named_parameters())
        tables = [weights.pop(f"{side}.table") for side in range(2)]
        groups: list[dict[str, Any]] = [
            {"params": list(weights.values())},
            {"params": tables, "lr": config.table_rate},
        ]
        optimizer = torch.optim.Adam(groups, config.rate, fused=True)
        for epoch in range(config.epochs):
            order = torch.randperm(len(self._ratings), generator=self._random)
            for batch in order.tensor_split(steps):
                optimizer.zero_grad()
                self.loss(batch).backward()  # type: ignore[no-untyped-call]
                optimizer.step()
            if config.form == "masked":
                left = config.epochs - epoch
                for group in optimizer.param_groups:
                    group["lr"] *= (left - 1) / left
            yield self.factors()

    def loss(self, batch: Tensor) -> Tensor:
        """An estimate of the loss per rating, from the ratings numbered in `batch`."""
        config, everyone = self._config, torch.arange(self._shape[0])
        users, (items, places) = (
            self._users[batch],
            torch.unique(self._items[batch], return_inverse=True),
        )
        vectors, user_biases = self._towers[0](everyone, batch)
        item_vectors, item_biases = self._towers[1](items, batch)
        p, q = vectors.index_select(0, users), item_vectors.index_select(0, places)
        predicted = (p * q).sum(1) + user_biases[users] + item_biases[places]
        error = mse_loss if config.error == "squared" else l1_loss
        loss = error(predicted, self._ratings[batch]) + config.l2 * (p * p + q * q).sum(1).mean()
        if config.neighbor_weight:
            users = users[self._neighbors.anchored[users]]
            gaps = vectors.index_select(0, users) - self._neighbors.anchors(users, vectors)
            loss = loss + config.neighbor_weight * gaps.square().sum() / len(batch)
        return loss  # type: ignore[no-any-return]

    @torch.no_grad()
    def factors(self) -> Factors:
        nothing = torch.zeros(0, dtype=torch.int64)
        sides = zip(self._towers, self._shape, strict=True)
        return Factors(
            *(part.numpy() for tower, rows in sides for part in tower(torch.arange(rows), nothing))
        )

    def _tower(self, matrix: Matrix, scale: RatingScale) -> nn.Module:
        if self._config.form == "paper":
            return PaperTower(matrix, self._ratings, self._config.layers)
        return MaskedTower(matrix, self._ratings, self._config.layers, scale)
