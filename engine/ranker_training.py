"""Fit the ranker: a softmax over each list's candidates, in which liked items weigh most."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout

from engine.ranker import Ranker
from engine.replay import Examples
from engine.seqdmf.device import fast_math

_BATCH = 128
_WARM_UP_STEPS = 20
_PULL = 0.5  # weight decay, toward the weights that the fit starts from
_CONTEXT_DROPOUT = 0.3
_FULL_RATE_FROM = 2000  # examples


class Pace(NamedTuple):
    epochs: int
    rate: float


AFRESH = Pace(8, 0.015)
ONWARD = Pace(3, 0.002)  # a faster one would forget all but the latest examples


def fit_ranker(examples: Examples, start: Ranker, pace: Pace, seed: int) -> Ranker:
    """Go on from `start`, and stay near it where examples are few. Overwrites the examples."""
    if len(examples.weights) < _BATCH // 4:
        return start
    features, contexts, weights = map(torch.from_numpy, examples)
    with fast_math(threads=1), torch.random.fork_rng([]):
        torch.manual_seed(seed % 2**63)
        network = _Network(start, features, contexts)
        rate = pace.rate * min(len(weights) / _FULL_RATE_FROM, 1)
        optimizer = torch.optim.AdamW(network.changes, rate, weight_decay=_PULL, fused=True)
        orders = (torch.randperm(len(weights)) for _ in range(pace.epochs))
        batches = [rows for order in orders for rows in torch.split(order, _BATCH)]
        for step, rows in enumerate(batches):
            share = min((step + 1) / _WARM_UP_STEPS, 1 - step / len(batches))
            optimizer.param_groups[0]["lr"] = rate * share
            logits = network.logits(features[rows], dropout(contexts[rows], _CONTEXT_DROPOUT))
            optimizer.zero_grad()
            torch.autograd.backward((-logits.log_softmax(1)[:, 0] * weights[rows]).mean())
            optimizer.step()
    return network.ranker()


class _Network:
    """The starting weights plus learned changes, on inputs that it standardizes in place."""

    def __init__(self, start: Ranker, features: Tensor, contexts: Tensor) -> None:
        some = features[:: len(features) // 1000 + 1].flatten(0, 1)
        self._means = some.mean(0), contexts.mean(0)
        self._spreads = some.std(0) + 0.1, contexts.std(0) + 0.1
        self._start = [torch.tensor(array) for array in start]
        for layer, inputs in enumerate((features, contexts)):
            inputs.sub_(self._means[layer]).div_(self._spreads[layer])
            self._start[2] += (self._means[layer][:, None] * self._start[layer]).sum(0)
            self._start[layer] *= self._spreads[layer][:, None]
        self.changes = [torch.zeros_like(tensor, requires_grad=True) for tensor in self._start]

    def _weights(self) -> list[Tensor]:
        return [start + change for start, change in zip(self._start, self.changes, strict=True)]

    def logits(self, features: Tensor, contexts: Tensor) -> Tensor:
        first, shift, first_bias, second, second_bias, last = self._weights()
        hidden = (features @ first + (contexts @ shift + first_bias)[:, None]).relu_()
        return (hidden @ second + second_bias).relu_() @ last

    def ranker(self) -> Ranker:
        """The same function of inputs that are not standardized."""
        weights = [tensor.detach() for tensor in self._weights()]
        for layer in range(2):
            weights[layer] /= self._spreads[layer][:, None]
            weights[2] -= self._means[layer] @ weights[layer]
        return Ranker(*(np.ascontiguousarray(tensor.numpy()) for tensor in weights))
