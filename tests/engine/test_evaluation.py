from dataclasses import replace

import numpy as np
import pytest

from engine.config import RankingConfig, TrainingConfig
from engine.errors import SeqrecError
from engine.evaluation import evaluate
from engine.metrics import ndcg, ranks
from engine.simulation import simulate_shop

SETTINGS = RankingConfig(), TrainingConfig(device="cpu", max_epochs=2)


@pytest.fixture(scope="module")
def shop():
    return simulate_shop(6000, end=10**12).ratings


@pytest.fixture(scope="module")
def evaluation(shop):
    return evaluate(shop, *SETTINGS, None, 10)


def test_changing_an_event_and_all_after_it_changes_no_list_up_to_its_own(shop, evaluation):
    events, cut, rng = shop.events.copy(), 5250, np.random.default_rng(0)
    events["item"][cut:] = rng.permutation(events["item"][cut:])
    events["user"][cut + 1 :] = rng.permutation(events["user"][cut + 1 :])
    events["rating"][cut:], events["time"][cut:] = 1, events["time"][cut:] + 10**9
    changed = evaluate(replace(shop, events=events), *SETTINGS, None, 10)
    early = evaluation.asked <= cut
    for name, lists in evaluation.lists.items():
        np.testing.assert_array_equal(lists[early], changed.lists[name][early])
        assert (lists[~early] != changed.lists[name][~early]).any()


def test_the_ranker_beats_trending_and_predicts_ratings_better_than_their_mean(shop, evaluation):
    asked = shop.events[evaluation.asked]
    gains = {
        name: ndcg(ranks(lists, asked["item"]), 10).mean()
        for name, lists in evaluation.lists.items()
    }
    assert gains["seqrec"] > 1.5 * gains["trending"]
    assert gains["seqrec"] > max(gains["related"], gains["neighbors"], gains["seqdmf"])
    errors = np.abs(evaluation.predicted["seqrec"] - asked["rating"])
    assert errors.mean() < np.abs(asked["rating"].mean() - asked["rating"]).mean()


def test_a_tiny_file_is_evaluated_or_refused_clearly(shop):
    progress = []
    tiny = evaluate(replace(shop, events=shop.events[:20]), *SETTINGS, 3, 5, progress.append)
    assert tiny.lists["seqrec"].shape == (3, 5)
    assert progress == [1]
    with pytest.raises(SeqrecError, match="at least 20 ratings"):
        evaluate(replace(shop, events=shop.events[:5]), *SETTINGS)
