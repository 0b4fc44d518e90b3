"""Ranking and rating metrics, with 95% confidence intervals.

One user's events are correlated, so every interval takes users as the independent units.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from engine.arrays import Numbers

Values: TypeAlias = NDArray[np.float64]


class Estimate(NamedTuple):
    """A figure and half the width of its interval, which a single user cannot give."""

    value: float
    margin: float | None

    @property
    def above_zero(self) -> bool:
        return self.margin is not None and self.value > self.margin

    @property
    def below_zero(self) -> bool:
        return self.margin is not None and self.value < -self.margin

    def __format__(self, spec: str) -> str:
        """`spec` formats the value, and the margin but for its sign."""
        margin = "" if self.margin is None else f"±{self.margin:{spec.lstrip('+')}}"
        return f"{self.value:{spec}}{margin}"


def ranks(lists: Numbers, targets: Numbers) -> Values:
    """The place of each target in its list, from 1. Infinite if it is not there."""
    found = lists == targets[:, None]
    return np.where(found.any(axis=1), found.argmax(axis=1) + 1.0, np.inf)


def hits(ranks: Values, n: int) -> Values:
    """1 for each target in the top n. The mean is HR@n."""
    return (ranks <= n).astype(np.float64)


def ndcg(ranks: Values, n: int) -> Values:
    """1 / log2(1 + rank) within the top n. An event has one target, so the ideal gain is 1."""
    return np.where(ranks <= n, 1 / np.log2(1 + ranks), 0.0)


def reciprocal(ranks: Values) -> Values:
    """1 / rank, and 0 for a target beyond the end of its list. The mean is MRR."""
    return 1 / ranks


def mean(values: Values, users: Numbers) -> Estimate:
    """The mean over events, with a cluster-robust t interval."""
    _, clusters = np.unique(users, return_inverse=True)
    value = float(values.mean())
    return Estimate(value, _margin(np.bincount(clusters, values - value) / len(values)))


def difference(values: Values, others: Values, users: Numbers) -> Estimate:
    """The paired difference of two models that answered the same events."""
    return mean(values - others, users)


def coverage(lists: Numbers, users: Numbers, catalog_size: int) -> Estimate:
    """The share of the catalog that some list holds, with a leave-one-user-out interval."""
    names, clusters = np.unique(users, return_inverse=True)
    rows, slots = np.nonzero(lists >= 0)
    pairs = np.unique(clusters[rows].astype(np.int64) * catalog_size + lists[rows, slots])
    owners, items = np.divmod(pairs, catalog_size)
    reach = np.bincount(items, minlength=catalog_size)
    lost = np.bincount(owners[reach[items] == 1], minlength=len(names)) / catalog_size
    influences = (lost - lost.mean()) * (len(names) - 1) / len(names)
    return Estimate(float(np.count_nonzero(reach) / catalog_size), _margin(influences))


def _margin(influences: Values) -> float | None:
    """From how far each user moves the estimate."""
    count = len(influences)
    if count < 2:
        return None
    variance = count / (count - 1) * np.square(influences).sum()
    return float(stdtrit(count - 1, 0.975) * np.sqrt(variance))
