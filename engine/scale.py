"""The range that ratings lie in."""

from typing import NamedTuple


class RatingScale(NamedTuple):
    low: float
    high: float

    def at(self, share: float) -> float:
        """The rating that lies `share` of the way up the scale."""
        return self.low + share * (self.high - self.low)

    @property
    def liked(self) -> float:
        """The lowest rating in the top 30% of the scale."""
        return self.at(0.7)

    def __str__(self) -> str:
        return f"{self.low:g}:{self.high:g}"
