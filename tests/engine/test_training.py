import json
from dataclasses import replace

import numpy as np
import pytest

from engine import fitting
from engine.config import RankingConfig, TrainingConfig
from engine.fitting import Fitted
from engine.model import Model
from engine.replay import Replay
from engine.simulation import simulate_shop
from engine.training import judge, train
from tests.engine.logs import NOW, assert_same_lists, listed, recommender_of

RANKING, TRAINING = RankingConfig(rating_scale="1:5"), TrainingConfig(device="cpu", max_epochs=3)


def first(ratings, count):
    return replace(ratings, events=ratings.events[:count])


@pytest.fixture(scope="module")
def shop():
    return simulate_shop(9000, end=NOW).ratings


@pytest.fixture(scope="module")
def outcome(shop):
    return train(first(shop, 8000), RANKING, TRAINING, None)


def judged(shop, model, live):
    replay = Replay(shop, RANKING)
    replay.advance(8000)
    return judge(replay, Fitted(model, [], 0.0), live, {})


def test_a_first_model_is_accepted_and_has_not_seen_the_held_out_ratings(shop, outcome):
    assert outcome.reason.startswith("Accepted")
    report = json.loads(json.dumps(outcome.report, allow_nan=False))
    assert [row["epoch"] for row in report["curve"]] == list(range(1, len(report["curve"]) + 1))
    assert "device_seconds" in report
    assert outcome.model.trained_on == 8000 - report["held_out"] < 8000
    assert outcome.model.trained_until == shop.events["time"][outcome.model.trained_on - 1]


def test_a_model_survives_its_bytes_and_other_item_numbers(shop, outcome):
    def ranked(model, renumber):
        events = shop.events.copy()
        events["item"] = renumber(events["item"])
        recommender = recommender_of(events, rating_scale="1:5")
        recommender.use(model, {name: renumber(item) for item, name in enumerate(shop.item_ids)})
        return recommender.rank(range(30), 10, NOW)

    lists = ranked(outcome.model, lambda item: item)
    moved = ranked(Model.from_bytes(outcome.model.to_bytes()), lambda item: 2 * item + 1)
    assert_same_lists(lists[1:3], moved[1:3])
    assert listed(moved) == [2 * item + 1 for item in listed(lists)]
    assert (ranked(None, lambda item: item).items != lists.items).any()


def test_new_ratings_give_a_warm_started_model(shop, outcome):
    later = train(shop, RANKING, TRAINING, outcome.model)
    assert later.report["warm_start"]
    assert outcome.model.trained_on < later.model.trained_on == 9000 - later.report["held_out"]


def test_old_ratings_that_come_in_bulk_start_training_afresh(shop, outcome):
    live = replace(outcome.model, trained_on=1000)
    report = train(first(shop, outcome.model.trained_on + 300), RANKING, TRAINING, live).report
    assert (report["warm_start"], report["held_out"]) == (False, 300)


def test_a_long_advance_gives_the_lists_of_a_short_one(shop, monkeypatch):
    def lists():
        replay = Replay(shop, RANKING)
        replay.advance(3000)
        replay.advance(8000)
        return replay.rank(range(100), 10, NOW)

    at_once = lists()
    monkeypatch.setattr("engine.replay._CHUNK", 700)
    assert_same_lists(lists(), at_once)


def test_only_the_latest_users_are_pulled_toward_their_neighbors(shop, monkeypatch):
    replay = Replay(shop, RANKING)
    replay.advance(8000)
    latest = list(dict.fromkeys(shop.events["user"][:8000][::-1]))[:40]
    monkeypatch.setattr(fitting, "_MOST_ANCHORED", 40)
    found = fitting._neighbors(replay).users
    assert np.array_equal(found[latest], replay.neighbors(latest)[0])
    assert (found[latest] >= 0).any()
    assert (np.delete(found, latest, axis=0) == -1).all()


def test_a_worse_model_is_rejected_and_an_equal_one_is_not(shop, outcome):
    good = outcome.model
    bad = replace(good, ranker=good.ranker._replace(last=-good.ranker.last))
    for live in (good, None):
        verdict = judged(shop, bad, live)
        assert verdict.model is None
        assert verdict.reason.startswith("Rejected: NDCG@10")
    assert judged(shop, good, good).model is good
    assert judged(shop, good, bad).model is good


def test_weights_that_are_not_finite_are_rejected(shop, outcome):
    tower = outcome.model.tower._replace(item_bias=outcome.model.tower.item_bias * np.nan)
    verdict = judged(shop, replace(outcome.model, tower=tower), None)
    assert (verdict.model, verdict.reason) == (None, "Rejected: its weights are not all finite.")


def test_too_little_to_learn_from_gives_a_reason_and_no_model(shop, outcome):
    apart = shop.events[:1500].copy()
    apart["item"] = np.arange(1500)
    for ratings, live, reason in [
        (first(shop, 0), None, "Too little data"),
        (first(shop, 50), None, "Too little data"),
        (replace(shop, events=apart), None, "No overlap"),
        (first(shop, outcome.model.trained_on + 399), outcome.model, "Too little new data"),
    ]:
        refused = train(ratings, RANKING, TRAINING, live)
        assert refused.model is None
        assert refused.reason.startswith(reason)
