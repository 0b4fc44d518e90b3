"""Popularity is counted, not learned, so that the vectors are free to learn taste.

Each training logit is offset by the item's log popularity at the time of the event. A past hit
then needs no vector to explain it, and events that predate an item hardly push it away.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from engine.seqdmf.timeline import shuffled

_PERIODS = 48
_FADE_PER_PERIOD = 0.62
_ALL_TIME_SHARE = 0.2
_EVEN_SHARE = 0.2
_SAMPLING_POWER = 0.75


class Popularity(NamedTuple):
    counts: Tensor  # [items]
    by_period: Tensor  # [periods, items]: the log share of recent ratings, at each period's end
    period: int  # events in a period

    @classmethod
    def of(cls, items: Tensor, item_count: int) -> "Popularity":
        """From the rated items, in time order."""
        period = -(-len(items) // _PERIODS)
        counts, recent = torch.zeros(2, item_count, device=items.device)
        rows = []
        for part in torch.split(items, period):
            ages = torch.arange(len(part), 0, -1, device=items.device) / period
            recent *= _FADE_PER_PERIOD ** (len(part) / period)
            recent.index_add_(0, part, _FADE_PER_PERIOD**ages)
            counts += part.bincount(minlength=item_count)
            share = (1 - _ALL_TIME_SHARE) * recent / recent.sum()
            share += _ALL_TIME_SHARE * (counts + 1) / (counts + 1).sum()
            rows.append((share + _EVEN_SHARE / item_count).log())
        return cls(counts, torch.stack(rows), period)

    @property
    def latest(self) -> Tensor:
        return self.by_period[-1]


class Negatives:
    """Samples of distinct rated items, each with a known chance. A small catalog is taken whole."""

    def __init__(self, counts: Tensor, size: int) -> None:
        self._rated = counts.nonzero()[:, 0]
        self._size = min(size, len(self._rated))
        weights = counts.double() ** _SAMPLING_POWER
        # No chance can pass 1: the heaviest items are certain, and the rest share what is left.
        ordered = weights.sort(descending=True).values
        left = self._size - torch.arange(self._size, device=counts.device)
        scales = left / ordered.flip(0).cumsum(0).flip(0)[: self._size]
        self._chances = (weights * scales.max()).clamp(max=1)
        self.log_chances = self._chances.log().float()

    def draw(self, samples: int, random: torch.Generator) -> Tensor:
        """[samples, size], by systematic sampling: evenly spaced points on the summed chances."""
        items, device = shuffled(self._rated, random), random.device
        offsets = torch.rand(samples, 1, generator=random, device=device, dtype=torch.float64)
        points = offsets + torch.arange(self._size, device=device)
        found = torch.searchsorted(self._chances[items].cumsum(0), points)
        return items[found.clamp(max=len(items) - 1)]
