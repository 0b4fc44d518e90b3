"""Small event logs, by hand and from Hypothesis."""

import numpy as np
from hypothesis import strategies as st

from engine.config import RankingConfig
from engine.ratings import EVENT, FOREVER, Kind
from engine.recommender import Recommender

NOW = 2_000_000_000_000


def event(user, item, rating=5.0, time=0, kind=Kind.RATING, hidden_until=FOREVER):
    return (user, item, time, rating, hidden_until, kind)


def log(*events):
    return np.array(list(events), EVENT)


def in_turn(*sequences):
    """User k rates `sequences[k]` in order. A step is an item, liked, or (item, rating)."""
    steps = [
        (user, *(step if isinstance(step, tuple) else (step, 5)))
        for user, sequence in enumerate(sequences)
        for step in sequence
    ]
    return log(*(event(*step, time=1000 * second) for second, step in enumerate(steps)))


def recommender_of(events, **settings):
    recommender = Recommender(RankingConfig(**settings))
    recommender.apply(events)
    return recommender


def listed(lists, row=0):
    return [item for item in lists.items[row].tolist() if item >= 0]


def assert_same_lists(left, right):
    for ours, theirs in zip(left, right, strict=True):
        np.testing.assert_array_equal(ours, theirs)


def messy_logs(users=4, items=6, size=60):
    """Few users, items and times, so that repeats, ties and late events are the rule."""
    kinds = [Kind.RATING] * 6 + [Kind.IMPLICIT] * 4 + [Kind.UNRATE, Kind.UNRATE, Kind.FORGET]
    one = st.builds(
        event,
        st.integers(0, users - 1),
        st.integers(0, items - 1),
        st.sampled_from([1, 3, 4.5, 5]),
        st.integers(0, 8).map(lambda step: step * 600),
        st.sampled_from(kinds),
        st.sampled_from([0, 7, FOREVER]),
    )
    return st.lists(one, max_size=size).map(lambda events: log(*events))
