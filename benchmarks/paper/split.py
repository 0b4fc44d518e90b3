"""Epinions, shuffled and split 70/20/10, and the denser sample that settings are chosen on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from engine.ratings import Events
from engine.scale import RatingScale
from workers.files import read_ratings

_SAMPLED_USERS = 0.25
_LEAST_RATERS = 15


@dataclass(frozen=True, eq=False)
class Split:
    train: Events
    validation: Events
    test: Events
    users: int
    items: int
    scale: RatingScale

    @classmethod
    def of(cls, path: Path) -> "Split":
        """The file has no times, so the shuffled order stands in for them."""
        ratings = read_ratings(path)
        events = np.random.default_rng(0).permutation(ratings.events)
        events["time"] = 1000 * np.arange(len(events))
        train, test, validation = np.split(events, [len(events) * 7 // 10, len(events) * 9 // 10])
        return cls(
            train, validation, test, len(ratings.user_ids), len(ratings.item_ids), ratings.scale
        )

    def sample(self) -> "Split":
        """A quarter of the users, on the often rated items. It holds no test rating."""
        events = np.concatenate([self.train, self.validation])
        users = np.random.default_rng(0).random(self.users) < _SAMPLED_USERS
        items = np.bincount(self.train["item"], minlength=self.items) >= _LEAST_RATERS
        kept = users[events["user"]] & items[events["item"]]
        events, trained = events[kept], kept[: len(self.train)].sum()
        users, events["user"] = np.unique(events["user"], return_inverse=True)
        items, events["item"] = np.unique(events["item"], return_inverse=True)
        return Split(
            events[:trained], events[trained:], events[:0], len(users), len(items), self.scale
        )
