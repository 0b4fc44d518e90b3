import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.protocol import RETURNING_AFTER_MS, periods, segments, tuning_data
from engine.ratings import Ratings, rating_events
from engine.scale import RatingScale


def ratings_of(users, items, values, times, scale=(1, 5)):
    ids = [str(number) for number in range(max(*users, *items) + 1)]
    events = rating_events(users, items, values, times)
    return Ratings.in_time_order(events, ids, ids, RatingScale(*scale))


def asked(*arguments):
    return np.concatenate([period.asked for period in periods(*arguments)]).tolist()


def test_models_refit_at_each_twentieth_of_the_last_fifth():
    spans = [(period.start, period.stop) for period in periods(1000)]
    assert spans == [(800, 850), (850, 900), (900, 950), (950, 1000)]
    assert asked(1000) == list(range(800, 1000))


@given(st.integers(1, 5000), st.integers(1, 1200))
def test_a_sample_asks_once_about_events_after_each_fit(count, sample):
    positions = asked(count, sample)
    assert positions == sorted(set(positions))
    assert len(positions) == min(sample, len(asked(count)))
    for period in periods(count, sample):
        assert all(period.start <= position < period.stop for position in period.asked)


def test_the_seed_fixes_the_sample():
    assert asked(5000, 50) == asked(5000, 50, 0) != asked(5000, 50, 1)


def test_tuning_data_holds_nothing_of_the_test_periods():
    numbers = np.arange(100)
    ratings = ratings_of(numbers // 10, numbers, 3, numbers)
    tuning = tuning_data(ratings)
    assert np.array_equal(tuning.events, ratings.events[: periods(100)[0].start])
    assert (len(tuning.user_ids), len(tuning.item_ids)) == (8, 80)


def test_new_and_returning_users():
    gap = RETURNING_AFTER_MS
    times = [0, gap - 1, gap, 2 * gap - 1, 2 * gap + 1, 9 * gap]
    found = segments(ratings_of([0, 0, 1, 0, 0, 2], range(6), 3, times))
    assert found["all"].all()
    assert np.flatnonzero(found["new_users"]).tolist() == [0, 2, 5]
    assert np.flatnonzero(found["returning_users"]).tolist() == [3]


@pytest.mark.parametrize(
    ("scale", "below", "liked"),
    [((1, 5), 3.5, 4), ((0, 5), 3, 3.5), ((0, 10), 6, 7), ((0, 1), 0.6, 0.7), ((-10, 10), 3, 4)],
)
def test_liked_is_the_top_three_tenths_of_the_scale(scale, below, liked):
    found = segments(ratings_of([0, 0], [0, 1], [below, liked], [0, 1], scale))
    assert found["liked"].tolist() == [False, True]
