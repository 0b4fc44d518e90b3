"""The rating matrix as the input of a tower: one sparse row for each user, or for each item."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, pad


class Rows(NamedTuple):
    """A sparse matrix's layout. Its values come separately, one for each rating."""

    ratings: Tensor  # the ratings' numbers, row after row
    columns: Tensor  # the column of each
    offsets: Tensor  # where each row starts

    @classmethod
    def of(cls, rows: Tensor, columns: Tensor, row_count: int) -> "Rows":
        order = rows.argsort(stable=True)
        return cls(
            order, columns[order], pad(rows.bincount(minlength=row_count).cumsum(0), (1, -1))
        )

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        weights = values[self.ratings]
        return embedding_bag(
            self.columns, dense, self.offsets, mode="sum", per_sample_weights=weights
        )


class Matrix(NamedTuple):
    row_of: Tensor  # by rating
    rows: Rows
    transposed: Rows

    @classmethod
    def by_user_and_item(
        cls, users: Tensor, items: Tensor, shape: tuple[int, int]
    ) -> tuple["Matrix", "Matrix"]:
        by_user, by_item = Rows.of(users, items, shape[0]), Rows.of(items, users, shape[1])
        return cls(users, by_user, by_item), cls(items, by_item, by_user)

    def times(self, values: Tensor, dense: Tensor) -> Tensor:
        """The matrix with these values, times `dense`, through which gradients flow."""
        product: Tensor = _Product.apply(dense, values, self)
        return product


class _Product(torch.autograd.Function):
    """`embedding_bag` sorts its indices in each backward pass. Here they are sorted already."""

    @staticmethod
    def forward(context: Any, dense: Tensor, values: Tensor, matrix: Matrix) -> Tensor:
        context.values, context.transposed = values, matrix.transposed
        return matrix.rows.times(values, dense.detach())

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.transposed.times(context.values, gradients[0].contiguous()), None, None
