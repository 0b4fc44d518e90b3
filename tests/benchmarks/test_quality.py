import numpy as np

from benchmarks.quality import OURS, RIVALS, Comparison, target_table, verdicts


def comparison(name, hits):
    """A model with `hits[model]` ranks that many of 1,000 targets first, and misses the rest."""
    events = np.arange(1000)
    ranks = {
        model: np.where(events < hits.get(model, 50), 1.0, np.inf) for model in (OURS, *RIVALS)
    }
    segments = {
        "all": events >= 0,
        "liked": events < 180,
        "new_users": events >= 200,
        "returning_users": events < 500,
    }
    return Comparison(name, events, segments, ranks)


def test_a_lead_within_the_interval_does_not_meet_the_target():
    found = verdicts(comparison("ml-100k", {OURS: 200, "item-kNN": 199, "EASE": 100}))
    assert found["NDCG@10 at its floor"].startswith("met")
    assert found["Ahead of every peer, all events"] == "**missed**: item-kNN"
    assert found["Ratio to the best of ALS, EASE and SASRec"] == "2.00x"


def test_falling_behind_trending_is_reported():
    found = verdicts(comparison("ml-100k", {OURS: 100, "trending": 201}))
    assert found["NDCG@10 at its floor"].startswith("**missed**")
    assert found["No worse than trending, returning users"] == "**missed**"
    assert found["No worse than trending, new users"].startswith("behind, within noise")


def test_ratios_are_averaged_geometrically():
    sets = [comparison("ml-100k", {OURS: 50}), comparison("amazon-toys", {OURS: 200})]
    assert "is 2.00x. The target of 1.6x is met." in target_table(sets)
