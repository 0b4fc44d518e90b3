import numpy as np
import pytest
from hypothesis import given, settings

from engine.ratings import FOREVER, Kind, rating_events
from engine.sequences import fold, fold_all
from tests.engine.logs import event, log, messy_logs, recommender_of


def plain_history(events):
    """One user's live entries and markers, by the rules as the docs give them."""
    live, markers = {}, {}
    for _, item, time, rating, hidden, kind in events.tolist():
        if kind == Kind.FORGET:
            live = {item: held for item, held in live.items() if held[0] > time}
            markers = {item: at for item, at in markers.items() if at > time}
        elif item in markers and time <= markers[item]:
            continue
        elif kind == Kind.UNRATE:
            markers[item] = time
            if item in live and live[item][0] <= time:
                del live[item]
        elif item not in live:
            live[item] = [time, rating, hidden, kind]
        else:
            held = live[item]
            held[2] = max(held[2], hidden)
            if Kind.RATING in (kind, held[3]):
                wins = kind == Kind.RATING and (held[3] == Kind.IMPLICIT or time >= held[0])
            else:
                wins = (rating, time) >= (held[1], held[0])
            if wins and [time, rating, held[2], kind] != held:
                del live[item]
                live[item] = [time, rating, held[2], kind]
    return sorted(((item, *held) for item, held in live.items()), key=lambda row: row[1]), markers


def split(history):
    rows = [row[1:] for row in history.tolist()]
    markers = {row[0]: row[1] for row in rows if row[-1] == Kind.UNRATE}
    return [row for row in rows if row[-1] != Kind.UNRATE], markers


@settings(max_examples=300)
@given(messy_logs(users=2, items=4))
def test_histories_follow_the_plain_rules(events):
    recommender = recommender_of(events)
    for user in range(3):
        own, history = events[events["user"] == user], recommender.history(user)
        assert split(history) == plain_history(own)
        assert (np.diff(history["time"]) >= 0).all()
        assert recommender.history_sizes([user]) == [len(history)]
        assert fold(own).tolist() == fold(history).tolist() == history.tolist()


@given(messy_logs())
def test_fold_all_gives_everyones_live_entries_in_time_order(events):
    folded = fold_all(np.array_split(events, 3))
    assert (np.diff(folded["time"]) >= 0).all()
    for user in range(4):
        live, _ = plain_history(events[events["user"] == user])
        assert split(folded[folded["user"] == user]) == (live, {})


def test_a_late_event_takes_its_place_and_ties_keep_arrival_order():
    events = log(event(0, 9, time=5), event(0, 2, time=5), event(0, 4, time=1), event(0, 9, time=5))
    assert fold(events)["item"].tolist() == [4, 9, 2]


def test_a_later_view_lowers_neither_a_purchase_nor_a_rating():
    purchase, rating = event(0, 0, 4.5, 1, Kind.IMPLICIT), event(0, 1, 1, 1)
    views = [event(0, item, 3, 9, Kind.IMPLICIT, hidden_until=0) for item in (0, 1)]
    history = fold(log(purchase, rating, *views))
    assert history[["rating", "hidden_until"]].tolist() == [(4.5, FOREVER), (1, FOREVER)]


def test_a_rating_delivered_again_stays_out_after_an_unrate_of_the_same_time():
    rating = event(0, 1, time=5)
    history = fold(log(rating, event(0, 1, time=5, kind=Kind.UNRATE), rating))
    assert history["kind"].tolist() == [Kind.UNRATE]


def test_two_very_long_sequences_hold_each_item_once():
    rng = np.random.default_rng(0)
    users, items = rng.integers(0, 2, 30_000), rng.integers(0, 7000, 30_000)
    events = rating_events(users, items, 4, np.arange(30_000))
    recommender = recommender_of(events)
    for user in (0, 1):
        assert split(recommender.history(user)) == plain_history(events[users == user])


def test_a_negative_number_is_refused_before_anything_changes():
    recommender = recommender_of(log())
    with pytest.raises(ValueError, match="numbered from zero"):
        recommender.apply(log(event(0, 1), event(0, -1)))
    assert len(recommender.history(0)) == 0


def test_a_bot_that_starts_again_after_being_forgotten_holds_each_item_once():
    recommender = recommender_of(log(*(event(0, item, time=item) for item in range(5000))))
    recommender.apply(log(event(0, 0, time=6000, kind=Kind.FORGET)))
    recommender.apply(log(event(0, 1, time=7000), event(0, 2, time=7001)))
    recommender.apply(log(event(0, 1, time=8000)))
    assert recommender.history(0)[["item", "time"]].tolist() == [(2, 7001), (1, 8000)]
