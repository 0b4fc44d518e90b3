import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import index, ranking, sequences
from engine.ratings import Kind
from engine.reasons import REASONS
from engine.recommender import warm_up
from engine.simulation import simulate_shop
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

items = st.lists(st.integers(0, 13), unique=True)


def two_series(*more):
    """Ten readers each of items 0-4 and 5-9, then the given sequences as users 20 and up."""
    return in_turn(*[range(5), range(5, 10)] * 10, *more)


@pytest.fixture(scope="module")
def shop():
    return simulate_shop(20_000, end=NOW).ratings.events


@given(messy_logs(items=12), items, items, st.none() | st.lists(st.booleans()), items, st.data())
def test_lists_hold_only_what_they_may_and_are_full(events, new, gone, allowed, excluded, data):
    n, now = data.draw(st.integers(1, 15)), data.draw(st.sampled_from([6999, 7000]))
    recommender = recommender_of(events, exploration=data.draw(st.sampled_from([0, 0.4, 1])))
    recommender.set_available(new, True)
    recommender.set_available(gone, False)
    live = [
        history[history["kind"] != Kind.UNRATE] for history in map(recommender.history, range(5))
    ]
    eligible = {*new, *np.concatenate(live)["item"].tolist()} - {*gone, *excluded}
    if allowed is not None:
        allowed = np.array(allowed, bool)
        eligible &= set(np.flatnonzero(allowed).tolist())
    lists = recommender.rank(range(5), n, now, allowed, excluded)
    for user, own in enumerate(live):
        possible = eligible - set(own["item"][own["hidden_until"] > now / 1000].tolist())
        count = min(n, len(possible))
        for row in (lists.items[user], lists.trending[user]):
            assert len(set(row[:count].tolist()) & possible) == count
            assert (row[count:] == -1).all()
        assert (np.diff(lists.scores[user]) <= 0).all()
    assert set(listed(recommender.similar(0, n, allowed, excluded))) <= eligible - {0}


def test_a_first_rating_changes_the_list_with_no_model():
    recommender = recommender_of(two_series())
    before = recommender.rank([20], 4, NOW)
    assert_same_lists(before, recommender.trending(4))
    recommender.apply(log(event(20, 0, time=10**6)))
    lists = recommender.rank([20], 4, NOW)
    assert sorted(listed(lists)) == [1, 2, 3, 4] != sorted(listed(before))
    assert {REASONS[reason] for reason in lists.reasons[0]} <= {"neighbors", "related"}


def test_a_user_who_rated_everything_popular_gets_the_rest():
    recommender = recommender_of(in_turn(range(900), range(900), range(900, 905)))
    assert sorted(listed(recommender.rank([0], 10, NOW))) == list(range(900, 905))


def test_a_shop_with_only_views_and_purchases():
    events = two_series([5, 6])
    events["kind"], events["rating"], events["hidden_until"] = Kind.IMPLICIT, 3, 0
    events[-1] = event(20, 6, 4.5, events["time"][-1], Kind.IMPLICIT)
    assert sorted(listed(recommender_of(events).rank([20], 4, NOW))) == [5, 7, 8, 9]


def test_the_scale_does_not_matter(shop):
    rescaled = shop.copy()
    rescaled["rating"] = 0.1 + (shop["rating"] - 1) * 0.15
    whole = recommender_of(shop, rating_scale="1:5").rank(range(50), 10, NOW)
    assert_same_lists(
        whole, recommender_of(rescaled, rating_scale="0.1:0.7").rank(range(50), 10, NOW)
    )


def test_a_list_is_the_same_alone_in_a_batch_and_as_the_head_of_a_longer_one(shop):
    recommender = recommender_of(shop)
    batch = recommender.rank(range(40), 1000, NOW)
    for user in range(40):
        assert listed(recommender.rank([user], 10, NOW)) == listed(batch, user)[:10]


@pytest.mark.parametrize("exclude", [(), [7]])
def test_a_list_leaves_no_trace_on_later_ones(exclude):
    recommender = recommender_of(two_series([0, 5]), exploration=0.5)
    recommender.set_available([0, 10, 11], [False, True, True])
    alone = [listed(recommender.rank([user], 4, NOW, exclude=exclude)) for user in (20, 0, 1)]
    together = recommender.rank([20, 0, 1] * 2, 4, NOW, exclude=exclude)
    assert [listed(together, row) for row in range(6)] == alone * 2
    assert recommender.available.tolist() == [False] + [True] * 11


def test_an_anonymous_history_is_ranked_and_changes_nothing():
    recommender = recommender_of(two_series())
    before = recommender.rank(range(21), 10, NOW)
    history = log(event(0, 5, time=NOW), event(0, -1, time=NOW), event(0, 999, time=NOW))
    assert sorted(listed(recommender.rank_history(history, 4, NOW))) == [6, 7, 8, 9]
    assert_same_lists(before, recommender.rank(range(21), 10, NOW))


@pytest.mark.parametrize("share", [0, 0.02, 0.3])
def test_unrated_items_get_their_share_of_slots(shop, share):
    recommender, new = recommender_of(shop, exploration=share), np.arange(5000, 5020)
    recommender.set_available(new, True)
    lists = recommender.rank(range(500), 10, NOW)
    explored = lists.reasons == REASONS.index("explore")
    assert explored.mean() == pytest.approx(share, rel=0.25)
    assert set(lists.items[explored].tolist()) == (set(new.tolist()) if share else set())
    assert_same_lists(lists, recommender.rank(range(500), 10, NOW))


def test_similar_items_are_those_rated_nearby_or_none():
    recommender = recommender_of(two_series([10]))
    assert listed(recommender.similar(0, 50)) == [1, 2, 3, 4]
    assert [listed(recommender.similar(item, 5)) for item in (10, -1, 999)] == [[], [], []]


def test_explanations_are_the_users_own_items_that_led_to_the_pick():
    recommender = recommender_of(two_series([0, 1, 2, 3, 5], [10]))
    assert recommender.explain(20, [4, 6, 10, -1]) == [[3, 2, 1], [5], [], []]
    assert recommender.explain(99, [4]) == [[]]


def test_a_forgotten_user_leaves_others_neighbor_sets():
    recommender = recommender_of(in_turn([0, 1], [0, 1, 2]))
    assert recommender.rank([0], 5, NOW).neighbors[0, 0] == 1
    recommender.apply(log(event(1, -1, time=NOW, kind=Kind.FORGET)))
    lists = recommender.rank([0], 5, NOW)
    assert (lists.neighbors == -1).all()
    assert listed(lists) == []


def test_nothing_compiles_after_warm_up_whatever_types_callers_pass():
    warm_up()
    events = two_series()
    recommender = recommender_of(np.frombuffer(events.tobytes(), events.dtype))
    recommender.apply(events[::2])
    recommender.set_available(np.array([3], np.uint16), np.array([1]))
    allowed = np.frombuffer(b"\1" * 10, bool)
    recommender.rank(np.array([1], np.int32), np.int8(3), np.uint64(5), allowed, [2])
    recommender.history(np.int32(1))
    kernels = ranking.rank, sequences.merge, sequences.history, index.set_available, index.take_in
    assert [len(kernel.signatures) for kernel in kernels] == [1] * 5


def test_trending_does_not_explore():
    recommender = recommender_of(two_series(), exploration=1)
    recommender.set_available([50], True)
    assert 50 not in listed(recommender.trending(10))


def test_when_nobody_likes_anything_new_items_come_first_and_then_the_most_rated():
    recommender = recommender_of(in_turn([(0, 1), (2, 1), (1, 1)], [(2, 0), (1, 0)], [(2, 1)]))
    recommender.set_available([3], True)
    assert listed(recommender.trending(10)) == [3, 2, 1, 0]
