"""Fit the ranker: a softmax over each list's candidates, weighted by how well the item was liked."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import dropout

from engine.ranker import Ranker
from engine.replay import Examples
from engine.seqdmf.device import fast_math

_BATCH = 128
_EPOCHS = 8
_RATE = 0.01
_PULL = 0.5
_CONTEXT_DROPOUT = 0.2
_FULL_TRUST = 2000


def fit_ranker(examples: Examples, start: Ranker, seed: int, epochs: int = _EPOCHS) -> Ranker:
    """Go on from `start`, and stay near it where there are few examples."""
    if len(examples.weights) < _BATCH // 4:
        return start
    features, contexts, weights = map(torch.from_numpy, examples)
    with fast_math(threads=1), torch.random.fork_rng([]):
        torch.manual_seed(seed % 2**63)
        change = _Change(start, features, contexts)
        rate = _RATE * min(len(weights) / _FULL_TRUST, 1)
        optimizer = torch.optim.AdamW(change.tensors, rate, weight_decay=_PULL, fused=True)
        batches = [
            rows for _ in range(epochs) for rows in torch.randperm(len(weights)).split(_BATCH)
        ]
        for step, rows in enumerate(batches):
            optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1 - step / len(batches))
            logits = _logits(change.applied(), features[rows], change.noisy(contexts[rows]))
            optimizer.zero_grad()
            (-logits.log_softmax(1)[:, 0] * weights[rows]).mean().backward()
            optimizer.step()
    return Ranker(*(np.ascontiguousarray(tensor.detach()) for tensor in change.applied()))


class _Change:
    """What is added to the starting weights, measured against inputs of mean 0 and spread 1."""

    def __init__(self, start: Ranker, features: Tensor, contexts: Tensor) -> None:
        self._start = [torch.tensor(array) for array in start]
        self.tensors = [torch.zeros_like(tensor, requires_grad=True) for tensor in self._start]
        rows = features[:: len(features) // 1000 + 1].flatten(0, 1)
        self._means = rows.mean(0), contexts.mean(0)
        self._scales = [1 / (inputs.std(0)[:, None] + 0.05) for inputs in (rows, contexts)]

    def applied(self) -> list[Tensor]:
        first, shift, bias, *rest = self.tensors
        first, shift = first * self._scales[0], shift * self._scales[1]
        changes = first, shift, bias - self._means[0] @ first - self._means[1] @ shift, *rest
        return [start + change for start, change in zip(self._start, changes, strict=True)]

    def noisy(self, contexts: Tensor) -> Tensor:
        return self._means[1] + dropout(contexts - self._means[1], _CONTEXT_DROPOUT)


def _logits(ranker: list[Tensor], features: Tensor, contexts: Tensor) -> Tensor:
    first, shift, first_bias, second, second_bias, last = ranker
    hidden = (features @ first + (contexts @ shift + first_bias)[:, None]).relu_()
    return (hidden @ second + second_bias).relu_() @ last
