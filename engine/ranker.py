"""The ranker at serving time: a small network that scores each candidate from its features."""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, float32, uint64
from engine.compiled import kernel, vector_kernel
from engine.lanes import WIDTH, larger, load, spread, store

BLOCK = 8
"""Candidates are scored this many at a time."""


class Ranker(NamedTuple):
    """score = relu(relu(features·first + context·shift + first_bias)·second + second_bias)·last"""

    first: Floats
    shift: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats


@vector_kernel
def score(ranker: Ranker, features: Floats, context: Floats) -> Floats:
    """A logit for each row of `features`, whose count is a multiple of `BLOCK`."""
    bias = ranker.first_bias.copy()
    for row in range(len(context)):
        for unit in range(len(bias)):
            bias[unit] += context[row] * ranker.shift[row, unit]
    hidden = _layer(_layer(features, ranker.first, bias), ranker.second, ranker.second_bias)
    logits = np.empty(len(features), np.float32)
    for row in range(len(features)):
        total = float32(0)
        for unit in range(len(ranker.last)):
            total += hidden[row, unit] * ranker.last[unit]
        logits[row] = total
    return logits


@kernel
def _layer(inputs: Floats, weights: Floats, bias: Floats) -> Floats:
    """relu(inputs·weights + bias). Eight running sums keep the multipliers busy."""
    outputs, groups = np.empty((len(inputs), len(bias)), np.float32), len(bias) // WIDTH
    for row in range(0, len(inputs), BLOCK):
        for group in range(groups):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = load(bias, group)
            for column in range(len(weights)):
                weight, at = load(weights, column * groups + group), uint64(row)
                s0 = s0 + weight * spread(inputs[at, column])
                s1 = s1 + weight * spread(inputs[at + uint64(1), column])
                s2 = s2 + weight * spread(inputs[at + uint64(2), column])
                s3 = s3 + weight * spread(inputs[at + uint64(3), column])
                s4 = s4 + weight * spread(inputs[at + uint64(4), column])
                s5 = s5 + weight * spread(inputs[at + uint64(5), column])
                s6 = s6 + weight * spread(inputs[at + uint64(6), column])
                s7 = s7 + weight * spread(inputs[at + uint64(7), column])
            for step, total in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                store(outputs, (row + step) * groups + group, larger(total, spread(0)))
    return outputs
