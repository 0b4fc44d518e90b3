"""SeqDMF at serving time: the user tower and the item vectors, without PyTorch.

The tower reads a user's latest ratings, so a new rating or a new user needs no retraining:

    bag_k = Σ_j decay[k, age_j] · (1 + rating_j) / 2 · Q[item_j]
    P     = Σ_k skip_k ∘ bag_k + relu(all bags·hidden + hidden_bias)·output
    logit = P·Q[item] + item_bias[item]
"""

from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Numbers
from engine.compiled import vector_kernel
from engine.lanes import WIDTH, larger, load, spread, store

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
        shapes = [*dense, (item_count, width), (item_count,)]
        return [array.shape for array in self] == shapes and units % WIDTH == width % WIDTH == 0


@vector_kernel
def scratch_size(tower: Tower) -> int:
    """How many float32 `embed_user` needs."""
    return int(tower.hidden.shape[0] + tower.hidden.shape[1] + tower.output.shape[1])


@vector_kernel
def embed_user(tower: Tower, rows: Numbers, ratings: Floats, scratch: Floats) -> Floats:
    """The user's vector P, as a view of `scratch`.

    `rows` are the model's item rows, oldest first, with -1 for an item that it does not know.
    `ratings` are shares of the scale, from 0 to 1.
    """
    (inputs, units), width = tower.hidden.shape, tower.output.shape[1]
    bags, hidden = scratch[:inputs], scratch[inputs : inputs + units]
    user, groups = scratch[inputs + units : scratch_size(tower)], width // WIDTH
    _fill_bags(tower, rows, ratings, bags)
    for group in range(units // WIDTH):
        store(hidden, group, load(tower.hidden_bias, group))
    _add_product(hidden, bags, tower.hidden)
    for group in range(units // WIDTH):
        store(hidden, group, larger(load(hidden, group), spread(0)))
    for group in range(groups):
        total = spread(0)
        for place in range(group, inputs // WIDTH, groups):
            total = total + load(tower.skip, place) * load(bags, place)
        store(user, group, total)
    _add_product(user, hidden, tower.output)
    return user


@vector_kernel
def item_logits(tower: Tower, user: Floats, logits: Floats) -> None:
    """Fill `logits[row]` for every item. Their softmax is the chance of being rated next."""
    for row in range(len(tower.item_bias)):
        total = tower.item_bias[row]
        for column in range(len(user)):
            total += user[column] * tower.item_vectors[row, column]
        logits[row] = total


@vector_kernel
def _fill_bags(tower: Tower, rows: Numbers, ratings: Floats, bags: Floats) -> None:
    decay, vectors, groups = tower.decay, tower.item_vectors, tower.output.shape[1] // WIDTH
    bags[:] = 0
    for age in range(min(len(rows), decay.shape[1])):
        row, rating = rows[-1 - age], ratings[-1 - age]
        if row < 0 or rating <= DISLIKED:
            continue
        for bag in range(len(decay)):
            weight = spread(decay[bag, age] * (0.5 + 0.5 * rating))
            for group in range(groups):
                place = bag * groups + group
                store(bags, place, load(bags, place) + weight * load(vectors, row * groups + group))


@vector_kernel
def _add_product(total: Floats, vector: Floats, matrix: Floats) -> None:
    """total += vector·matrix, four rows at a time, so that the matrix is read in order."""
    groups = matrix.shape[1] // WIDTH
    for quad in range(len(vector) // 4):
        for group in range(groups):
            part = spread(0)
            for row in range(4 * quad, 4 * quad + 4):
                part = part + spread(vector[row]) * load(matrix, row * groups + group)
            store(total, group, load(total, group) + part)
