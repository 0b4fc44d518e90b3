"""However events arrive, the index answers as one built from the stored histories alone."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.config import RankingConfig
from engine.ratings import Kind, rating_events
from engine.recommender import LONGEST_SEQUENCE, Recommender
from engine.trending import WEIGHTS, WINDOWS
from tests.engine.logs import (
    NOW,
    assert_same_lists,
    event,
    in_turn,
    listed,
    log,
    messy_logs,
    recommender_of,
)


def assert_as_from_scratch(recommender, users, asked=None, **settings):
    scratch = Recommender(RankingConfig(**settings))
    scratch.load(recommender.history(user) for user in reversed(range(users)))
    asked = [-1, *(range(users) if asked is None else asked)]
    assert_same_lists(recommender.rank(asked, 300, NOW), scratch.rank(asked, 300, NOW))


@given(messy_logs(users=6, items=10, size=80), st.integers(1, 80), st.booleans())
def test_small_messy_logs_in_any_batches(events, batches, exact):
    recommender = recommender_of(log(), exact_neighbors=exact)
    for batch in np.array_split(events, batches):
        recommender.apply(batch)
    assert_as_from_scratch(recommender, 6, exact_neighbors=exact)


def busy_log(count, users, items):
    rng = np.random.default_rng(0)
    popular = (items * rng.random(count) ** 3).astype(int)
    late = rng.exponential(300_000, count) * (rng.random(count) < 0.2)
    times = 10**9 + np.arange(count) * 200 - late.astype(int)
    return rating_events(rng.integers(0, users, count), popular, rng.integers(0, 6, count), times)


def test_a_long_stream_with_late_events_and_unrates():
    events, recommender = busy_log(300_000, 5000, 3000), recommender_of(log())
    events["kind"][::17] = Kind.UNRATE
    lagging = events["user"] % 2 == 1
    for batch in np.split(np.concatenate([events[~lagging], events[lagging]])[:-2000], [9, 99_999]):
        recommender.apply(batch)
    for row in range(-2001, -1):
        recommender.apply(events[row : row + 1])
    assert_as_from_scratch(recommender, 5000, range(50))


def test_forgetting_most_recent_ratings_brings_older_ones_back_into_trending():
    events = busy_log(500_000, 4000, 20_000)
    events["user"] = np.arange(len(events)) // 125
    recommender = recommender_of(events)
    recommender.apply(log(*(event(user, 0, 0, NOW, Kind.FORGET) for user in range(3300, 4000))))
    assert_as_from_scratch(recommender, 4000, range(20))


def test_trending_scores_are_weighted_counts_over_nested_windows():
    events = busy_log(20_000, 1, 2000)
    events["user"], events["time"], events["rating"] = (
        np.arange(20_000),
        np.arange(20_000) * 1000,
        5,
    )
    recommender = recommender_of(log())
    for batch in np.array_split(events, 700):
        recommender.apply(batch)
    counts = [np.bincount(events["item"][-size:], minlength=2000) for size in (*WINDOWS, 20_000)]
    scores, lists = WEIGHTS @ counts, recommender.trending(600)
    assert lists.scores[0] == pytest.approx(np.sort(scores)[::-1][:600] / scores.max())
    assert lists.scores[0] == pytest.approx(scores[listed(lists)] / scores.max())


def test_trending_follows_thousands_of_items_that_rise_and_fall_one_event_at_a_time():
    events, recommender = busy_log(12_000, 3000, 6000), recommender_of(log())
    undone = events[::-1][:11_000].copy()
    undone["kind"] = Kind.UNRATE
    events = np.concatenate([events, undone])
    for row in range(len(events)):
        recommender.apply(events[row : row + 1])
        if row % 1000 == 999:
            scratch = recommender_of(events[: row + 1])
            for n in (250, 1100):
                assert_same_lists(recommender.trending(n), scratch.trending(n))


def test_lists_do_not_change_when_tables_outgrow_the_cache():
    events = busy_log(150_000, 2000, 3000)
    spaced = events.copy()
    spaced["user"], spaced["item"] = events["user"] * 100, events["item"] * 50
    small = recommender_of(events).rank(np.arange(50), 10, NOW)
    large = recommender_of(spaced).rank(np.arange(50) * 100, 10, NOW)
    np.testing.assert_array_equal(large.items, small.items * 50)
    np.testing.assert_array_equal(large.neighbors, small.neighbors * 100)
    np.testing.assert_array_equal(large.scores, small.scores)


def test_a_bot_informs_nobody_until_its_sequence_is_short_again():
    size = LONGEST_SEQUENCE + 5
    recommender = recommender_of(in_turn([size - 2, size - 3], range(size)))
    lists = recommender.rank([0, 1], 10, NOW)
    assert (lists.neighbors[0] == -1).all()
    assert listed(recommender.similar(size - 2, 10)) == [size - 3]
    for item in range(6):
        recommender.apply(log(event(1, item, time=NOW, kind=Kind.UNRATE)))
    assert recommender.rank([0], 10, NOW).neighbors[0, 0] == 1
    assert_as_from_scratch(recommender, 2)
