"""The towers of the two forms of SeqDMF that predict ratings.

Each maps rows of the rating matrix to vectors and biases: r̂ = P_u·Q_i + b_u + b_i.
"""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import one_hot

from engine.scale import RatingScale
from engine.seqdmf.matrix import Matrix

_LEVELS = 5
_DAMPING = 3
_SPREAD = 0.01


class PaperTower(nn.Module):
    """Chen and Wang's: the ratings as they are, a ReLU after every layer, and no bias.

    A single layer has no ReLU, which is the paper's linear model with no hidden layer.
    """

    def __init__(self, matrix: Matrix, ratings: Tensor, layers: Sequence[int]) -> None:
        super().__init__()
        self._matrix, self._ratings = matrix, ratings
        self.table = _table(matrix, layers[0])
        self.first_bias = nn.Parameter(torch.zeros(layers[0]))
        self.rest = _perceptron(layers).append(nn.ReLU() if len(layers) > 1 else nn.Identity())

    def forward(self, rows: Tensor, hidden_ratings: Tensor) -> tuple[Tensor, Tensor]:
        """It reads every rating, even those that it is being asked to predict."""
        first = self._matrix.times(self._ratings, self.table).index_select(0, rows)
        return self.rest(first + self.first_bias), torch.zeros(len(rows))


class MaskedTower(nn.Module):
    """Ours: it never reads a rating that it is asked to predict, and it has a bias.

    Most rows hold too few ratings for their columns to say much, so it also reads their
    histogram, which means the same in every row.
    """

    def __init__(
        self, matrix: Matrix, ratings: Tensor, layers: Sequence[int], scale: RatingScale
    ) -> None:
        super().__init__()
        self._matrix, self._centered = matrix, ratings - ratings.mean()
        shares = (ratings - scale.low) / (scale.high - scale.low)
        self._levels = one_hot((shares * (_LEVELS - 1)).round().long(), _LEVELS).float()
        self._base = float(ratings.mean()) / 2
        self.table = _table(matrix, layers[0])
        self.summary = nn.Linear(_LEVELS + 1, layers[0])
        self.rest = _perceptron([*layers[:-1], layers[-1] + 1])

    def forward(self, rows: Tensor, hidden_ratings: Tensor) -> tuple[Tensor, Tensor]:
        matrix, shown = (
            self._matrix,
            torch.ones_like(self._centered).index_fill(0, hidden_ratings, 0),
        )
        empty = torch.zeros(len(matrix.rows.offsets), _LEVELS)
        histograms = empty.index_add(0, matrix.row_of, self._levels * shown[:, None])[rows]
        counts, usual = histograms.sum(1, keepdim=True), self._levels.mean(0)
        surplus = (histograms - counts * usual) / (counts + _DAMPING) / (usual + 0.01).sqrt()
        columns = matrix.times(self._centered * shown, self.table).index_select(0, rows)
        first = self.summary(torch.cat([surplus, counts.log1p() / 2], 1))
        outputs = self.rest(first + columns / (counts + _DAMPING))
        return outputs[:, 1:], self._base + outputs[:, 0]


def _table(matrix: Matrix, width: int) -> nn.Parameter:
    return nn.Parameter(_SPREAD * torch.randn(len(matrix.transposed.offsets), width))


def _perceptron(layers: Sequence[int]) -> nn.Sequential:
    pairs = [(nn.ReLU(), nn.Linear(inputs, outputs)) for inputs, outputs in pairwise(layers)]
    return nn.Sequential(*(module for pair in pairs for module in pair))
