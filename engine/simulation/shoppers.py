"""What shoppers do: come in sessions, pick works, and read a series for as long as they like it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine.ratings import Events, rating_events
from engine.simulation.catalog import DAYS, WORKS_PER_SHELF, Catalog

DAY_MS = 86_400_000
MINUTE = 1 / (24 * 60)
PICKS_PER_SESSION = 2.5
TASTE_SHARES = (0.5, 0.3, 0.2)  # how a user's visits spread over their favorite shelves
BROWSING_SHARE = 0.25  # picks from the whole shop, where trends count most
WHOLE_SHOP = -1


@dataclass(frozen=True)
class Picks:
    """Works that users start on, one entry each, session after session."""

    user: NDArray[np.int64]
    session: NDArray[np.int64]
    session_start: NDArray[np.float64]
    work: NDArray[np.int64]
    opinion: NDArray[np.float64]  # in stars, before rounding


def draw_ratings(catalog: Catalog, sessions: NDArray[np.int64], rng: np.random.Generator) -> Events:
    """Ratings by users who make `sessions` visits each. Times are from the shop's opening."""
    picks = _draw_picks(catalog, sessions, rng)
    gives_up = np.where(picks.opinion > 3, 0.12, 0.7)
    lengths = np.minimum(rng.geometric(gives_up), catalog.volumes[picks.work])
    pick = np.repeat(np.arange(len(lengths)), lengths)
    volume = _place_in_group(pick)
    days = _reading_days(catalog, picks, pick, volume, rng)
    stars = np.clip(np.rint(picks.opinion[pick] + rng.normal(0, 0.35, len(pick))), 1, 5)
    items = catalog.first_item[picks.work[pick]] + volume
    return rating_events(picks.user[pick], items, stars, days * DAY_MS)[days < DAYS]


def _draw_picks(catalog: Catalog, sessions: NDArray[np.int64], rng: np.random.Generator) -> Picks:
    visitor = np.repeat(np.arange(len(sessions)), sessions)
    shares = catalog.shelf_shares
    favorites = rng.choice(len(shares), (len(sessions), len(TASTE_SHARES)), p=shares)
    visited = favorites[visitor, rng.choice(len(TASTE_SHARES), len(visitor), p=TASTE_SHARES)]
    session = np.repeat(np.arange(len(visitor)), rng.geometric(1 / PICKS_PER_SESSION, len(visitor)))
    user, start = visitor[session], _session_starts(visitor, len(sessions), rng)[session]
    shelf = np.where(rng.random(len(session)) < BROWSING_SHARE, WHOLE_SHOP, visited[session])
    work = _choose_works(catalog, shelf, start.astype(np.int16), rng)

    suits = (favorites[user] == (work // WORKS_PER_SHELF)[:, None]).any(axis=1)
    generosity = rng.normal(0, 0.4, len(sessions))
    opinion = rng.normal(3.0 + 0.8 * suits + catalog.quality[work] + generosity[user], 0.6)
    once = np.sort(np.unique(user * len(catalog.volumes) + work, return_index=True)[1])
    return Picks(user[once], session[once], start[once], work[once], opinion[once])


def _session_starts(
    visitor: NDArray[np.int64], users: int, rng: np.random.Generator
) -> NDArray[np.float64]:
    """Each user stays for a stretch of the time, so there are always newcomers and leavers."""
    middle, stay = rng.uniform(0, DAYS, users), rng.uniform(0.1, 1, users) * DAYS
    return (middle[visitor] + rng.uniform(-0.5, 0.5, len(visitor)) * stay[visitor]) % DAYS


def _choose_works(
    catalog: Catalog, shelf: NDArray[np.int64], day: NDArray[np.int16], rng: np.random.Generator
) -> NDArray[np.int64]:
    """For each pick, a work from its shelf, in proportion to that day's demand."""
    works = len(catalog.volumes)
    first = np.maximum(shelf, 0) * WORKS_PER_SHELF
    stop = np.where(shelf == WHOLE_SHOP, works, np.minimum(first + WORKS_PER_SHELF, works))
    chosen = np.empty_like(shelf)
    by_day = np.split(np.argsort(day, kind="stable"), np.cumsum(np.bincount(day))[:-1])
    for today, rows in enumerate(by_day):
        edges = np.append(0, np.cumsum(catalog.demand(today)))
        draws = rng.uniform(edges[first[rows]], edges[stop[rows]])
        chosen[rows] = np.searchsorted(edges[:-1], draws, side="right") - 1
    return chosen


def _reading_days(
    catalog: Catalog,
    picks: Picks,
    pick: NDArray[np.int64],
    volume: NDArray[np.int64],
    rng: np.random.Generator,
) -> NDArray[np.float64]:
    """Minutes apart in a session. A sequel may be left for another day, or not be out yet."""
    minutes = 2 * (_place_in_group(picks.session[pick]) + rng.random(len(pick)))
    put_off = np.cumsum((rng.random(len(pick)) < 0.25) * rng.exponential(2, len(pick)))
    put_off -= put_off[np.arange(len(pick)) - volume]
    work = picks.work[pick]
    out = catalog.release[work] + volume * catalog.days_between_volumes[work]
    days: NDArray[np.float64] = np.maximum(picks.session_start[pick], out) + put_off
    return days + minutes * MINUTE


def _place_in_group(groups: NDArray[np.int64]) -> NDArray[np.int64]:
    """0, 1, 2, ... within each run of a sorted array."""
    sizes = np.bincount(groups)
    return np.arange(len(groups)) - (np.cumsum(sizes) - sizes)[groups]
