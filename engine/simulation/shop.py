"""A catalog and its shoppers, put together as a data set of an exact size."""

from dataclasses import dataclass

import numpy as np

from engine.errors import SeqrecError
from engine.ratings import Events, Ratings
from engine.scale import RatingScale
from engine.simulation.catalog import Catalog, draw_catalog
from engine.simulation.shoppers import draw_ratings
from engine.simulation.titles import describe_items

DEFAULT_END = 1_767_225_600_000  # 2026-01-01
RATINGS_PER_SESSION = 2.6  # a little under what comes out, so that one attempt is mostly enough
ATTEMPTS = 12


@dataclass(frozen=True)
class Shop:
    """Ratings from 1 to 5, with titles and categories by item number."""

    ratings: Ratings
    titles: list[str]
    categories: list[list[str]]


def simulate_shop(
    events: int = 50_000,
    users: int | None = None,
    items: int | None = None,
    seed: int = 0,
    end: int | None = None,
) -> Shop:
    """Half a year of exactly `events` ratings, the last at `end` (epoch milliseconds).

    `users` and `items` are upper bounds, as those without a rating are left out. By default they
    grow with `events`, to a million users and 200,000 items at 20 million.

    >>> len(simulate_shop(1000).ratings.events)
    1000
    """
    users = max(events // 20, 10) if users is None else users
    items = max(round(200_000 * (events / 20e6) ** 0.8), 100) if items is None else items
    if min(events, users, items) < 1:
        raise SeqrecError("A simulated shop needs at least one rating, one user and one item.")
    rng = np.random.default_rng(seed)
    catalog = draw_catalog(items, rng)
    drawn = _draw_exactly(events, users, catalog, rng)
    drawn["time"] += (DEFAULT_END if end is None else end) - drawn["time"].max()

    user_ids = [f"u{number + 1}" for number in range(users)]
    item_ids = [f"b{number + 1}" for number in range(items)]
    ratings = Ratings.in_time_order(drawn, user_ids, item_ids, RatingScale(1, 5), seed)
    described = dict(zip(item_ids, describe_items(catalog), strict=True))
    return Shop(
        ratings,
        titles=[described[item_id][0] for item_id in ratings.item_ids],
        categories=[described[item_id][1] for item_id in ratings.item_ids],
    )


def _draw_exactly(events: int, users: int, catalog: Catalog, rng: np.random.Generator) -> Events:
    """Draw a few too many, then leave some out: people do not rate all that they read."""
    activity = rng.lognormal(0, 1.2, users)
    sessions = events / RATINGS_PER_SESSION
    for _ in range(ATTEMPTS):
        returns = rng.multinomial(max(round(sessions) - users, 0), activity / activity.sum())
        drawn = draw_ratings(catalog, 1 + returns, rng)
        if len(drawn) >= events:
            return np.delete(drawn, rng.choice(len(drawn), len(drawn) - events, replace=False))
        sessions = max(sessions, users) * min(1.1 * events / max(len(drawn), 1), 2)
    raise SeqrecError(
        f"{users:,} users cannot give {events:,} ratings to so few items. "
        "Ask for more users or items, or for fewer ratings."
    )
