"""What the ranking form learns: a softmax on the next item, and the neighbor term.

    loss = −log softmax(P·Q + log popularity)[next item] + λ‖P − the user's anchor‖²

The softmax runs over a sample of items that the batch shares. Its gradient is written out, as
autograd would pass over the logits, the largest tensor, three times as often.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from engine.seqdmf.anchors import NeighborShares
from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.network import Network, fill_bags
from engine.seqdmf.popularity import Negatives, Popularity
from engine.seqdmf.timeline import LOOKBACK, RUN, Timeline
from engine.seqdmf.tower import DISLIKED, WINDOW

DISLIKED_WEIGHT = 0.5
_HIDDEN_LOGIT = -1e4
_USERS_AT_ONCE = 1024


class Batch(NamedTuple):
    """Runs of ratings. Each of the last RUN places of a run is an example."""

    items: Tensor  # [runs, LOOKBACK + RUN]
    own: Tensor  # [runs, RUN, LOOKBACK + RUN]: whether a place is of the example's user
    ratings: Tensor  # [runs, WINDOW + RUN]
    users: Tensor  # [examples]
    periods: Tensor  # [examples]
    weights: Tensor  # [examples]

    @property
    def inputs(self) -> Tensor:
        return self.items[:, LOOKBACK - WINDOW :].flatten()

    @property
    def targets(self) -> Tensor:
        return self.items[:, LOOKBACK:].flatten()


class Softmax(NamedTuple):
    odds: Tensor  # [examples]: the log odds of all negatives against the target
    shares: Tensor  # [examples, negatives]: each one's share among the negatives
    negatives: Tensor  # their vectors
    targets: Tensor  # the targets' vectors


class Objective:
    def __init__(
        self,
        network: Network,
        timeline: Timeline,
        popularity: Popularity,
        neighbors: NeighborShares,
        config: SeqDMFConfig,
    ) -> None:
        self.network, self.timeline, self.popularity = network, timeline, popularity
        self.negatives = Negatives(popularity.counts, config.negatives)
        self._neighbors, self._neighbor_weight = neighbors, config.neighbor_weight
        device = timeline.users.device
        self._pulls = config.neighbor_weight * neighbors.anchored
        self._anchors = torch.zeros(len(neighbors.users), config.width, device=device)
        self._band = network.band(RUN)
        self._places = torch.arange(-LOOKBACK, RUN, device=device)
        self._reached = self._places <= self._places[LOOKBACK:, None]
        self._columns = torch.full((len(popularity.counts),), -1, device=device)

    def batch(self, starts: Tensor, span: Tensor) -> Batch:
        """The runs at `starts`. Only events from `span[0]` to before `span[1]` carry weight."""
        places, timeline = starts[:, None] + self._places, self.timeline
        users, ratings = (
            timeline.users.take(places),
            timeline.ratings.take(places[:, -WINDOW - RUN :]),
        )
        events = timeline.events.take(places[:, LOOKBACK:]).flatten()
        weights = torch.where(ratings[:, WINDOW:].flatten() > DISLIKED, 1.0, DISLIKED_WEIGHT)
        return Batch(
            timeline.items.take(places),
            users[:, LOOKBACK:, None] == users[:, None],
            ratings,
            users[:, LOOKBACK:].flatten().clamp(min=0),
            events.clamp(min=0) // self.popularity.period,
            weights * ((events >= span[0]) & (events < span[1])),
        )

    def bags(self, batch: Batch, vectors: Tensor) -> Tensor:
        """From the `vectors` of `batch.inputs`."""
        own = batch.own[:, :, LOOKBACK - WINDOW :]
        return fill_bags(vectors.view(*batch.ratings.shape, -1), batch.ratings, own, self._band)

    @torch.no_grad()
    def softmax(self, batch: Batch, users: Tensor, negatives: Tensor) -> Softmax:
        table, prior = self.network.item_vectors, self.popularity.by_period
        vectors, targets = table.index_select(0, negatives), table.index_select(0, batch.targets)
        offsets = prior.index_select(1, negatives) - self.negatives.log_chances.take(negatives)
        logits = offsets.index_select(0, batch.periods)
        self._hide_rated(logits, batch, negatives)
        logits.addmm_(users, vectors.T)
        shares = logits.softmax(1)
        log_total = logits.amax(1) - shares.amax(1).log()
        target_logits = (users * targets).sum(1) + prior[batch.periods, batch.targets]
        return Softmax(log_total - target_logits, shares, vectors, targets)

    @torch.no_grad()
    def gradients(self, batch: Batch, users: Tensor, softmax: Softmax) -> tuple[Tensor, ...]:
        """Of the summed loss, by the users' vectors, the negatives' and the targets'."""
        misses = (softmax.odds.sigmoid() * batch.weights)[:, None]
        pulls = (2 * self._pulls.index_select(0, batch.users) * batch.weights)[:, None]
        by_users = misses * (softmax.shares @ softmax.negatives - softmax.targets)
        by_users.addcmul_(pulls, users - self._anchors.index_select(0, batch.users))
        pushes = misses * users
        return by_users, softmax.shares.T @ pushes, -pushes

    @torch.no_grad()
    def move_anchors(self, starts: Tensor) -> None:
        """Renew the anchors of the users in these runs. They then stand still for a pass."""
        if self._neighbor_weight == 0:
            return
        users = _distinct(self.timeline.users[starts[:, None] + self._places[LOOKBACK:]])
        users, vectors = users[self._pulls[users] > 0], torch.zeros_like(self._anchors)
        needed = _distinct(self._neighbors.users[users])
        # Parts are padded to one shape, for the sake of `fast_math`.
        for part in pad(needed, (0, -len(needed) % _USERS_AT_ONCE)).view(-1, _USERS_AT_ONCE):
            vectors[part] = self.latest_vectors(part)
        self._anchors[users] = self._neighbors.anchors(users, vectors)

    def latest_vectors(self, users: Tensor) -> Tensor:
        """P after each user's last rating."""
        timeline = self.timeline
        places = timeline.ends(users)[:, None] + self._places[LOOKBACK - WINDOW : LOOKBACK]
        own = (timeline.users.take(places) == users[:, None])[:, None]
        vectors = torch.embedding(self.network.item_vectors, timeline.items.take(places))
        band = self._band[:1, :, :WINDOW]
        return self.network.users(fill_bags(vectors, timeline.ratings.take(places), own, band))

    def _hide_rated(self, logits: Tensor, batch: Batch, negatives: Tensor) -> None:
        """Take the target, and what its user rated before it, out of the negatives."""
        self._columns.index_copy_(0, negatives, torch.arange(len(negatives), device=logits.device))
        columns = self._columns.take(batch.items)[:, None]
        self._columns.index_fill_(0, negatives, -1)
        rated = batch.own & self._reached & (columns >= 0)
        by_run = logits.view(-1, RUN, len(negatives))
        by_run.scatter_add_(2, columns.clamp(min=0).expand_as(rated), rated * _HIDDEN_LOGIT)


def _distinct(users: Tensor) -> Tensor:
    return users.flatten().clamp(min=0).bincount().nonzero()[:, 0]
