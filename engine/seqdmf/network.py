"""The user tower of `engine.seqdmf.tower` in PyTorch, for runs of consecutive ratings."""

from typing import NamedTuple

import torch
from torch import Tensor

from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.tower import DISLIKED, WINDOW, Tower

_ITEM_SPREAD = 0.05
_DENSE = ("decay", "hidden", "hidden_bias", "output", "skip")


class Network(NamedTuple):
    """The fields of `Tower`, less the bias, which is counted and not learned."""

    decay: Tensor
    hidden: Tensor
    hidden_bias: Tensor
    output: Tensor
    skip: Tensor
    item_vectors: Tensor

    @classmethod
    def fresh(cls, item_count: int, config: SeqDMFConfig, random: torch.Generator) -> "Network":
        device, bags, width = random.device, len(config.decays), config.width

        def normal(rows: int, columns: int, spread: float) -> Tensor:
            return spread * torch.randn(rows, columns, generator=random, device=device)

        ages = torch.arange(WINDOW, device=device)
        decay = torch.tensor(config.decays, device=device)[:, None] ** ages
        return cls(
            decay / decay.norm(dim=1, keepdim=True),
            normal(bags * width, config.hidden, (3 * bags * width) ** -0.5),
            torch.zeros(config.hidden, device=device),
            normal(config.hidden, width, (3 * config.hidden) ** -0.5),
            torch.full((bags, width), 1 / bags, device=device),
            normal(item_count, width, _ITEM_SPREAD),
        )

    @property
    def layers(self) -> tuple[Tensor, ...]:
        """The dense weights that are learned."""
        return self.hidden, self.hidden_bias, self.output, self.skip

    def has_shape_of(self, tower: Tower) -> bool:
        return all(getattr(self, name).shape == getattr(tower, name).shape for name in _DENSE)

    def inherit(self, tower: Tower, rows: Tensor) -> None:
        """Take over a tower's weights. `rows` gives each item's row in it, or -1."""
        for name in _DENSE:
            getattr(self, name).copy_(torch.tensor(getattr(tower, name), device=rows.device))
        known = torch.tensor(tower.item_vectors, device=rows.device)[rows[rows >= 0]]
        # A zero vector is one that no rating has taught, and it would learn slowly from there.
        taught = known.any(dim=1)
        self.item_vectors[(rows >= 0).nonzero()[taught, 0]] = known[taught]

    def tower(self, item_bias: Tensor) -> Tower:
        return Tower(*(weights.detach().cpu().numpy().copy() for weights in (*self, item_bias)))

    def band(self, run: int) -> Tensor:
        """[run, bags, WINDOW + run]: the decay of each place, as seen from each of the last."""
        places = torch.arange(WINDOW + run, device=self.decay.device)
        ages = places[WINDOW:, None] - places - 1
        decay = self.decay[:, ages.clamp(0, WINDOW - 1)] * ((ages >= 0) & (ages < WINDOW))
        return decay.transpose(0, 1).contiguous()

    def users(self, bags: Tensor) -> Tensor:
        """P, from bags of shape [users, bags, width]."""
        hidden = torch.addmm(self.hidden_bias, bags.flatten(1), self.hidden).relu()
        return torch.addmm((bags * self.skip).sum(1), hidden, self.output)


def fill_bags(vectors: Tensor, ratings: Tensor, own: Tensor, band: Tensor) -> Tensor:
    """[runs * run, bags, width]: the bags before each of the last `run` places of each row.

    Neighboring places share almost their whole window, so one gather of `vectors`
    [runs, places, width] serves them all. `own` [runs, run, places] marks the same user's places.
    """
    pull = torch.where(ratings > DISLIKED, 0.5 + 0.5 * ratings, 0)
    weights = (own * pull[:, None])[:, :, None] * band
    return torch.bmm(weights.flatten(1, 2), vectors).view(-1, band.shape[1], vectors.shape[2])
