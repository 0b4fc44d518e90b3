"""A recommender that moves through a data set, and knows only what lies before its position."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from engine.arrays import Floats, Longs, Numbers, float32
from engine.config import RankingConfig
from engine.eligible import UNFILTERED
from engine.features import CONTEXT, FEATURES
from engine.model import Model, starting_model
from engine.ordering import stable_order
from engine.probes import example, expected_share, has_ratings, signals_alone
from engine.ranking import use
from engine.ratings import Events, Ratings
from engine.recommender import Recommender
from engine.taste import LIKING, level_of

SHOWN = 64
"""The candidates that one example keeps: the right one first, then an even spread of the rest."""

_WEIGHTS = 0.3 + 0.7 * LIKING
_CHUNK = 2**16  # events


class Examples(NamedTuple):
    features: Floats  # [examples, SHOWN, FEATURES]
    contexts: Floats
    weights: Floats  # how well the user liked the item


class Question(NamedTuple):
    user: int
    item: int
    rating: float
    now: int  # the time of the event before, since the event's own time is not yet known


class Replay(Recommender):
    def __init__(self, ratings: Ratings, config: RankingConfig) -> None:
        settings = {"rating_scale": ratings.scale, "exploration": 0.0}
        super().__init__(config.model_copy(update=settings))
        self.ratings, self.position = ratings, 0

    @cached_property
    def item_numbers(self) -> dict[str, int]:
        return {item_id: item for item, item_id in enumerate(self.ratings.item_ids)}

    def advance(self, position: int) -> None:
        if position < self.position:
            raise ValueError("a replay only moves forward")
        events = self.ratings.events[self.position : position]
        if len(events) <= _CHUNK:
            self.apply(events)
        else:
            self.load(_by_user(events))
        self.position = position

    def questions(self, positions: Longs) -> Iterator[Question]:
        """Stop just before each of these events."""
        events = self.ratings.events
        times = events["time"][np.maximum(positions - 1, 0)]
        columns = (events[name][positions] for name in ("user", "item", "rating"))
        rows = zip(*(column.tolist() for column in (positions, *columns, times)), strict=True)
        for position, *question in rows:
            self.advance(position)
            yield Question(*question)

    def switch_to(self, model: Model | None) -> Callable[[], None]:
        """A quick way to `use` this model, for changing models at every event."""
        chosen = model or starting_model()
        rows = chosen.rows_by_item(self.item_numbers)
        return lambda: use(self._ranking, chosen.ranker, chosen.tower, rows)

    def examples(self, positions: Longs) -> Examples:
        """What the ranker saw before each of these events, where it had the item to choose."""
        features = np.empty((len(positions), SHOWN, FEATURES), np.float32)
        contexts = np.empty((len(positions), CONTEXT), np.float32)
        weights, count = np.empty(len(positions), np.float32), 0
        for user, item, rating, now in self.questions(positions):
            if not has_ratings(self._sequences, user):
                continue
            items, rows, context = example(self._ranking, user, now, UNFILTERED)
            (places,) = np.nonzero(items == item)
            if len(places) and len(items) > 1:
                others = 1 + np.arange(SHOWN - 1) * (len(items) - 1) // (SHOWN - 1)
                features[count] = rows[(places[0] + np.append(0, others)) % len(items)]
                contexts[count], weights[count] = (
                    context,
                    _WEIGHTS[level_of(self._scale, float32(rating))],
                )
                count += 1
        return Examples(features[:count], contexts[:count], weights[:count])

    def signals(self, user: int, n: int, now: int) -> tuple[Numbers, Floats, Numbers]:
        return signals_alone(self._ranking, user, n, now, UNFILTERED)

    def predict(self, user: int, item: int, mean_rating: float) -> float:
        """The rating that the user would give. For user -1, the item's mean."""
        overall = (mean_rating - self._scale.low) * float(self._scale.step)
        return self.ratings.scale.at(expected_share(self._index, user, item, float(overall)))


def _by_user(events: Events) -> Iterator[Events]:
    """Chunks of the events, user after user, so that each sequence is written in one place."""
    order = stable_order(events["user"])
    for first in range(0, len(order), _CHUNK):
        yield events.take(order[first : first + _CHUNK])
