"""All ratings on the device, user after user, and the runs of them that make up a pass."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from engine.ratings import Events
from engine.scale import RatingScale

RUN = 8
"""How many consecutive ratings are learned together."""

LOOKBACK = 128
"""How many earlier ratings are kept out of a softmax, as serving keeps them out of a list."""


class Timeline(NamedTuple):
    """Columns by place. Padding at both ends has user -1 and event -1."""

    users: Tensor
    items: Tensor
    ratings: Tensor  # shares of the scale
    events: Tensor  # the rating's number in time order

    @classmethod
    def of(cls, users: Tensor, items: Tensor, ratings: Tensor, scale: RatingScale) -> "Timeline":
        """From columns in time order."""

        def padded(values: Tensor, filler: int) -> Tensor:
            return pad(values, (LOOKBACK + RUN, RUN), value=filler)

        users, order = users.sort(stable=True)
        shares = (ratings[order] - scale.low) / (scale.high - scale.low)
        items = items[order].long()
        return cls(
            padded(users, -1), padded(items, 0), padded(shares.clamp(0, 1), 0), padded(order, -1)
        )

    def runs(self, span: range, most: int, replay: int, random: torch.Generator) -> Tensor:
        """The first places of up to `most` runs that hold events in `span`, shuffled.

        `replay` times as many runs of earlier events are mixed in, so that none is forgotten.
        """
        shift = int(torch.randint(RUN, (), generator=random, device=random.device))
        events = self.events[LOOKBACK + shift :].unfold(0, RUN, RUN)
        wanted = ((events >= span.start) & (events < span.stop)).any(1)
        chosen = wanted.nonzero()[:, 0]
        if replay:
            earlier = (((events >= 0) & (events < span.start)).any(1) & ~wanted).nonzero()[:, 0]
            chosen = torch.cat([chosen, shuffled(earlier, random)[: replay * len(chosen)]])
        return LOOKBACK + shift + RUN * shuffled(chosen, random)[:most]

    def ends(self, users: Tensor) -> Tensor:
        """The place after each user's last rating."""
        first = LOOKBACK + RUN
        return first + torch.searchsorted(self.users[first:-RUN], users.int(), right=True)


def columns_of(events: Events) -> list[Tensor]:
    """The users, items and ratings, on the host."""
    return [torch.from_numpy(events[name].copy()) for name in ("user", "item", "rating")]


def shuffled(values: Tensor, random: torch.Generator) -> Tensor:
    return values[torch.randperm(len(values), generator=random, device=random.device)]
