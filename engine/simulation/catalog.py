"""What the shop sells: works of one or more volumes, on shelves that each suit one taste."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DAYS = 180
WORKS_PER_SHELF = 40
SERIES_SHARE = 0.3
NEW_SHARE = 0.35  # works that come out while the shop is watched
TRENDING_SHARE = 0.05


@dataclass(frozen=True)
class Catalog:
    """One entry per work, shelf after shelf. Times are in days."""

    shelf_shares: NDArray[np.float64]  # per shelf: how common that taste is
    first_item: NDArray[np.int64]  # its volumes are the items from here on
    volumes: NDArray[np.int64]
    release: NDArray[np.float64]
    days_between_volumes: NDArray[np.float64]
    quality: NDArray[np.float64]  # stars above the average
    appeal: NDArray[np.float64]
    buzz: NDArray[np.float64]  # appeal added at the peak of its trend
    peak: NDArray[np.float64]
    buzz_days: NDArray[np.float64]

    def demand(self, day: int) -> NDArray[np.float64]:
        """How likely each work is to be picked on that day, up to a factor."""
        trend = self.buzz * np.exp(-np.abs(day - self.peak) / self.buzz_days)
        return np.where(self.release <= day, self.appeal + trend, 0.0)


def draw_catalog(items: int, rng: np.random.Generator) -> Catalog:
    lengths = np.where(rng.random(items) < SERIES_SHARE, rng.integers(2, 8, items), 1)
    first_item = np.cumsum(lengths) - lengths
    first_item = first_item[first_item < items]
    works = len(first_item)
    shelf = np.arange(works) // WORKS_PER_SHELF
    audience = (np.arange(shelf[-1] + 1) + 3.0) ** -0.8

    new = rng.random(works) < NEW_SHARE
    new[::WORKS_PER_SHELF] = False  # no shelf is ever empty
    release = np.where(new, rng.uniform(0, DAYS, works), -np.inf)
    quality = rng.normal(0, 0.55, works)
    trending = rng.random(works) < TRENDING_SHARE
    return Catalog(
        shelf_shares=audience / audience.sum(),
        first_item=first_item,
        volumes=np.diff(first_item, append=items),
        release=release,
        days_between_volumes=rng.uniform(2, 14, works),
        quality=quality,
        appeal=audience[shelf] * rng.lognormal(0.6 * quality, 1.2),
        buzz=audience[shelf] * trending * rng.lognormal(4, 1, works),
        peak=np.where(new, release + 4, rng.uniform(0, DAYS, works)),
        buzz_days=rng.uniform(2, 8, works),
    )
