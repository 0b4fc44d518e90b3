"""Passes of Adagrad over the ratings. A step touches only the rows of the items in its batch."""

import torch
from torch import Tensor
from torch.nn.functional import pad, softplus

from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.device import step_runner
from engine.seqdmf.network import Network
from engine.seqdmf.objective import Batch, Objective, Softmax
from engine.seqdmf.timeline import LOOKBACK, RUN

_FIRST_INERTIA = 0.25
_ITEM_INERTIA_PER_RATING = 0.05
_TOWER_INERTIA_PER_RATING = 0.01
_DROPOUT_MASKS = 4096


class Learner:
    """Inertia is Adagrad's sum of squared gradients. An item's whole row shares one."""

    def __init__(
        self, objective: Objective, config: SeqDMFConfig, runs: int, random: torch.Generator
    ) -> None:
        """`runs` is the number of runs in a batch."""
        self._objective, self._config, self._runs, self._random = objective, config, runs, random
        self._network, device = objective.network, random.device
        self._item_inertia = torch.full_like(objective.popularity.counts, _FIRST_INERTIA)
        self._inertias = [torch.full_like(layer, _FIRST_INERTIA) for layer in self._network.layers]
        # Drawing fresh masks would take a CPU longer than the tower does.
        draws = torch.rand(
            _DROPOUT_MASKS, *self._network.skip.shape, generator=random, device=device
        )
        self._masks = (draws >= config.dropout) / (1 - config.dropout)
        self._totals = torch.zeros(2, dtype=torch.float64, device=device)  # loss and weight
        self._run = step_runner(device)

    def resume(self, counts: Tensor) -> None:
        """Move as slowly as if these ratings, counted by item, had been learned here."""
        self._item_inertia += _ITEM_INERTIA_PER_RATING * counts
        for inertia in self._inertias:
            inertia += _TOWER_INERTIA_PER_RATING * counts.sum()

    def train(self, starts: Tensor, stop: int, rates: tuple[float, float]) -> float:
        """One pass over the runs at `starts`, on events before `stop`. Returns the mean loss.

        The learning rates are scaled by a factor that moves from one of `rates` to the other.
        """
        device, random = self._random.device, self._random
        self._objective.move_anchors(starts)
        batches, span = self._batches(starts), torch.tensor([0, stop], device=device)
        negatives = self._objective.negatives.draw(len(batches), random)
        shape = len(batches), self._runs * RUN
        masks = torch.randint(_DROPOUT_MASKS, shape, generator=random, device=device)
        factors = torch.linspace(*rates, len(batches), device=device)
        self._shrink(len(starts) * RUN / len(self._objective.timeline.users) * sum(rates) / 2)
        for step in range(len(batches)):
            self._run(self._learn, batches[step], span, negatives[step], masks[step], factors[step])
        return self._mean_loss()

    @torch.no_grad()
    def loss(self, starts: Tensor, span: range) -> float:
        """The mean softmax loss of the events in `span`, against the same negatives each time."""
        objective, device = self._objective, self._random.device
        batches, bounds = (
            self._batches(starts),
            torch.tensor([span.start, span.stop], device=device),
        )
        samples = objective.negatives.draw(len(batches), torch.Generator(device).manual_seed(0))
        for runs, negatives in zip(batches, samples, strict=True):
            batch = objective.batch(runs, bounds)
            bags = objective.bags(batch, self._network.item_vectors.index_select(0, batch.inputs))
            self._count(batch, objective.softmax(batch, self._network.users(bags), negatives))
        return self._mean_loss()

    def _learn(
        self, starts: Tensor, span: Tensor, negatives: Tensor, masks: Tensor, factor: Tensor
    ) -> None:
        objective = self._objective
        batch = objective.batch(starts, span)
        network = Network(*(weights.detach().requires_grad_() for weights in self._network))
        vectors = self._network.item_vectors.index_select(0, batch.inputs).requires_grad_()
        users = network.users(objective.bags(batch, vectors) * self._masks.index_select(0, masks))
        softmax = objective.softmax(batch, users, negatives)
        by_users, by_negatives, by_targets = objective.gradients(batch, users, softmax)
        by_inputs, *by_layers = torch.autograd.grad(users, (vectors, *network.layers), by_users)
        self._count(batch, softmax)
        self._update_layers(by_layers, self._config.tower_rate * factor)
        items = torch.cat([batch.inputs, negatives, batch.targets])
        by_items = torch.cat([by_inputs, by_negatives, by_targets])
        self._update_items(items, by_items, self._config.item_rate * factor)

    def _update_layers(self, gradients: list[Tensor], rate: Tensor) -> None:
        layers = zip(self._network.layers, self._inertias, gradients, strict=True)
        for layer, inertia, gradient in layers:
            inertia.addcmul_(gradient, gradient)
            layer.addcmul_(gradient * rate, inertia.rsqrt(), value=-1)

    def _update_items(self, items: Tensor, gradients: Tensor, rate: Tensor) -> None:
        self._item_inertia.index_add_(0, items, gradients.norm(dim=1) ** 2 / gradients.shape[1])
        gradients *= (-rate * self._item_inertia.take(items).rsqrt())[:, None]
        self._network.item_vectors.index_add_(0, items, gradients)

    def _shrink(self, passes: float) -> None:
        self._network.item_vectors.mul_((1 - self._config.shrinkage) ** passes)

    def _batches(self, starts: Tensor) -> Tensor:
        """Batches of one shape. The last is filled up with the padding before the first rating."""
        return pad(starts, (0, -len(starts) % self._runs), value=LOOKBACK).view(-1, self._runs)

    def _count(self, batch: Batch, softmax: Softmax) -> None:
        self._totals += torch.stack([softplus(softmax.odds) @ batch.weights, batch.weights.sum()])

    def _mean_loss(self) -> float:
        mean = float(self._totals[0] / self._totals[1])
        self._totals.zero_()
        return mean
