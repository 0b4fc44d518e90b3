"""SeqDMF at serving time: the user tower and the item vectors, without PyTorch.

The tower reads a user's latest ratings, so a new rating or a new user needs no retraining:

    bag_k = Σ_j decay[k, age_j] · (1 + rating_j) / 2 · Q[item_j]
    P     = Σ_k skip_k ∘ bag_k + relu(all bags·hidden + hidden_bias)·output
    logit = P·Q[item] + item_bias[item]
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.compiled import vector_kernel

Floats: TypeAlias = NDArray[np.float32]

WINDOW = 50
"""How many of a user's latest ratings the tower reads."""

DISLIKED = 0.25
"""A rating at or below this share of the scale pulls in nothing."""


class Tower(NamedTuple):
    """C-contiguous float32 weights. Store `_asdict()`, and load with `Tower(**arrays)`."""

    decay: Floats  # [bags, WINDOW], newest first
    hidden: Floats  # [bags * width, hidden]
    hidden_bias: Floats  # [hidden]
    output: Floats  # [hidden, width]
    skip: Floats  # [bags, width]
    item_vectors: Floats  # Q: [items, width]
    item_bias: Floats  # [items], the log of recent popularity

    @classmethod
    def empty(cls) -> "Tower":
        """A tower that knows no item, so that kernels take one type before the first model."""
        matrix, vector = np.zeros((0, 0), np.float32), np.zeros(0, np.float32)
        return cls(matrix, matrix, vector, matrix, matrix, matrix, vector)

    def fits(self, item_count: int) -> bool:
        """Whether the shapes agree with each other, so that kernels stay in bounds."""
        (bags, window), (units, width) = self.decay.shape, self.output.shape
        dense = [(bags, window), (bags * width, units), (units,), (units, width), (bags, width)]
        return [array.shape for array in self] == [*dense, (item_count, width), (item_count,)]


@vector_kernel
def scratch_size(tower: Tower) -> int:
    """How many float32 `embed_user` needs."""
    return int(tower.hidden.shape[0] + tower.hidden.shape[1] + tower.output.shape[1])


@vector_kernel
def embed_user(tower: Tower, rows: NDArray[np.int32], ratings: Floats, scratch: Floats) -> Floats:
    """The user's vector P, as a view of `scratch`.

    `rows` are the model's item rows, oldest first, with -1 for an item that it does not know.
    `ratings` are shares of the scale, from 0 to 1.
    """
    inputs, units = tower.hidden.shape
    scratch[: scratch_size(tower)] = 0
    bags, hidden = scratch[:inputs], scratch[inputs : inputs + units]
    user = scratch[inputs + units : scratch_size(tower)]
    _fill_bags(tower, rows, ratings, bags)
    _add_product(bags, tower.hidden, hidden)
    for unit in range(units):
        hidden[unit] = max(hidden[unit] + tower.hidden_bias[unit], np.float32(0))
    _add_product(hidden, tower.output, user)
    for bag in range(len(tower.skip)):
        _add_gated(bags[bag * len(user) :], tower.skip[bag], user)
    return user


@vector_kernel
def item_logit(tower: Tower, user: Floats, row: int) -> float:
    total = tower.item_bias[row]
    for column in range(len(user)):
        total += user[column] * tower.item_vectors[row, column]
    return float(total)


@vector_kernel
def item_logits(tower: Tower, user: Floats, logits: Floats) -> None:
    """Fill `logits[row]` for every item. Their softmax is the chance of being rated next."""
    for row in range(len(tower.item_bias)):
        logits[row] = item_logit(tower, user, row)


@vector_kernel
def _fill_bags(tower: Tower, rows: NDArray[np.int32], ratings: Floats, bags: Floats) -> None:
    width = tower.item_vectors.shape[1]
    for age in range(min(len(rows), tower.decay.shape[1])):
        row, rating = rows[-1 - age], ratings[-1 - age]
        if row < 0 or rating <= DISLIKED:
            continue
        for bag in range(len(tower.decay)):
            weight = tower.decay[bag, age] * (np.float32(0.5) + np.float32(0.5) * rating)
            _add_scaled(weight, tower.item_vectors[row], bags[bag * width :])


@vector_kernel
def _add_product(vector: Floats, matrix: Floats, total: Floats) -> None:
    for row in range(len(vector)):
        if vector[row] != 0:
            _add_scaled(vector[row], matrix[row], total)


@vector_kernel
def _add_scaled(weight: np.float32, vector: Floats, total: Floats) -> None:
    for column in range(len(vector)):
        total[column] += weight * vector[column]


@vector_kernel
def _add_gated(vector: Floats, gate: Floats, total: Floats) -> None:
    for column in range(len(gate)):
        total[column] += gate[column] * vector[column]
