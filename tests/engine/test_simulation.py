"""The simulated shop holds the structure that it claims."""

import numpy as np
import pytest

from engine.errors import SeqrecError
from engine.simulation import simulate_shop

DAY = 86_400_000


@pytest.fixture(scope="module")
def shop():
    return simulate_shop()


@pytest.fixture(scope="module")
def events(shop):
    return shop.ratings.events


@pytest.fixture(scope="module")
def histories(events):
    """The events, user after user."""
    return events[np.argsort(events["user"], kind="stable")]


def places(shop):
    return np.array([title.split(" of ")[1].split(",")[0] for title in shop.titles])


def test_a_seed_gives_one_shop():
    first, again, other = (simulate_shop(2000, seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.ratings.events, again.ratings.events)
    assert first.titles == again.titles
    assert not np.array_equal(first.ratings.events, other.ratings.events)


@pytest.mark.parametrize(
    ("count", "users", "items"), [(1, 1, 1), (30, 500, 20), (2000, 100, 60), (20_000, 900, 5000)]
)
def test_sizes_and_the_end_are_as_asked(count, users, items):
    shop = simulate_shop(count, users, items, end=1_700_000_000_000)
    events = shop.ratings.events
    assert len(set(zip(events["user"], events["item"], strict=True))) == len(events) == count
    assert len(shop.ratings.user_ids) <= users
    assert len(shop.titles) == len(shop.categories) == len(shop.ratings.item_ids) <= items
    assert events["time"][-1] == 1_700_000_000_000
    assert (np.diff(events["time"]) >= 0).all()


@pytest.mark.parametrize("sizes", [(1000, 5, 5), (0, 5, 5), (10, 0, 5)])
def test_impossible_sizes_are_refused(sizes):
    with pytest.raises(SeqrecError):
        simulate_shop(*sizes)


def test_titles_are_distinct_and_series_are_marked(shop):
    assert len(set(shop.titles)) == len(shop.titles)
    for title, categories in zip(shop.titles, shop.categories, strict=True):
        assert (", Book " in title) == ("Series" in categories)


def test_users_keep_their_tastes_between_visits(shop, histories):
    place = places(shop)[histories["item"]]
    later = (histories["user"][10:] == histories["user"][:-10]) & (
        histories["time"][10:] - histories["time"][:-10] > 14 * DAY
    )
    by_chance = np.mean(place == np.random.default_rng(0).permutation(place))
    assert np.mean((place[10:] == place[:-10])[later]) > 3 * by_chance


def test_series_are_read_in_order_and_dropped_when_disliked(shop, events):
    last_volume, first_rating, went_on = {}, {}, set()
    for user, item, rating in events[["user", "item", "rating"]].tolist():
        series, _, volume = shop.titles[item].partition(", Book ")
        if volume:
            assert int(volume) > last_volume.get((user, series), 0)
            last_volume[user, series] = int(volume)
            if volume == "1":
                first_rating[user, series] = rating
            else:
                went_on.add((user, series))
    after_liking = np.mean([key in went_on for key, stars in first_rating.items() if stars >= 4])
    after_dislike = np.mean([key in went_on for key, stars in first_rating.items() if stars <= 2])
    assert after_liking > 0.6
    assert after_dislike < 0.4


def test_trends_rise_and_fade(events):
    weeks = (events["time"] - events["time"][0]) // (7 * DAY)
    counts = np.zeros((events["item"].max() + 1, weeks.max() + 1))
    np.add.at(counts, (events["item"], weeks), 1)
    assert len(set(counts.argmax(axis=0))) >= 8
    peak, peak_week = counts.max(axis=1), counts.argmax(axis=1)
    hits = [
        item
        for item in np.flatnonzero((peak >= 20) & (peak_week >= 5) & (peak_week < 20))
        if counts[item, [peak_week[item] - 5, peak_week[item] + 5]].max() < peak[item] / 4
    ]
    assert len(hits) >= 5


def test_ratings_come_in_sessions(histories):
    gaps = np.diff(histories["time"])[np.diff(histories["user"]) == 0]
    assert np.mean(gaps < 10 * 60_000) > 0.4
    assert np.mean(gaps > DAY) > 0.2


@pytest.mark.parametrize("column", ["user", "item"])
def test_tails_are_long(events, column):
    counts = np.sort(np.bincount(events[column]))[::-1]
    assert counts[: len(counts) // 10].sum() > 0.3 * len(events)
    assert counts[0] > 10 * np.median(counts)


@pytest.mark.parametrize("column", ["user", "item"])
def test_newcomers_keep_arriving(events, column):
    known = events[column][: int(0.8 * len(events))].max()
    assert events[column].max() > 1.02 * known


def test_items_differ_in_quality_and_some_are_disliked(events):
    def means(half):
        return np.bincount(half["item"], half["rating"])[common] / np.bincount(half["item"])[common]

    common = np.flatnonzero(np.bincount(events["item"]) >= 40)
    assert np.corrcoef(means(events[::2]), means(events[1::2]))[0, 1] > 0.6
    assert set(events["rating"]) == {1, 2, 3, 4, 5}
    assert 0.05 < np.mean(events["rating"] <= 2) < 0.25
