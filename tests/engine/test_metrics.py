import numpy as np
import pytest
from scipy import stats

from engine import metrics
from engine.metrics import Estimate


def test_metrics_of_lists_that_one_can_check_by_eye():
    lists = np.array([[7, 8, 9], [7, 8, 9], [7, 8, 9], [7, -1, -1]])
    ranks = metrics.ranks(lists, np.array([7, 8, 9, 0]))
    assert ranks.tolist() == [1, 2, 3, np.inf]
    assert metrics.hits(ranks, 2).tolist() == [1, 1, 0, 0]
    assert metrics.ndcg(ranks, 3) == pytest.approx([1, 1 / np.log2(3), 0.5, 0])
    assert metrics.ndcg(ranks, 2)[2] == 0
    assert metrics.reciprocal(ranks) == pytest.approx([1, 1 / 2, 1 / 3, 0])


def test_with_one_event_a_user_the_interval_is_students():
    values = np.random.default_rng(0).random(12)
    low, high = stats.ttest_1samp(values, 0).confidence_interval()
    assert metrics.mean(values, np.arange(12)) == pytest.approx((values.mean(), (high - low) / 2))


def test_repeating_each_users_event_does_not_narrow_the_interval():
    values, users = np.random.default_rng(0).random(30), np.arange(30) * 5
    repeated = metrics.mean(np.tile(values, 20), np.tile(users, 20))
    assert repeated == pytest.approx(metrics.mean(values, users))


def test_the_interval_holds_the_truth_19_times_in_20_when_users_differ():
    random = np.random.default_rng(0)
    held = 0
    for _ in range(1000):
        users = np.repeat(np.arange(100), random.integers(1, 40, 100))
        hits = random.random(len(users)) < random.beta(2, 6, 100)[users]
        value, margin = metrics.mean(hits.astype(float), users)
        held += abs(value - 0.25) <= margin
    assert 925 <= held <= 970


def test_pairing_finds_a_lead_that_separate_intervals_hide():
    random, users = np.random.default_rng(0), np.arange(200)
    others = random.random(200)
    values = others + random.normal(0.01, 0.01, 200)
    assert metrics.mean(values, users).margin > 0.02
    assert metrics.difference(values, others, users).above_zero
    assert metrics.difference(others, values, users).below_zero
    level = metrics.difference(values, values, users)
    assert (level.above_zero, level.below_zero) == (False, False)


def test_one_user_gives_no_interval_and_no_verdict():
    estimate = metrics.mean(np.array([1.0, 0.5]), np.array([3, 3]))
    assert estimate == (0.75, None)
    assert not estimate.above_zero


def test_coverage_matches_leaving_each_user_out():
    random = np.random.default_rng(0)
    lists, users = random.integers(-1, 300, (60, 4)), random.integers(0, 15, 60)

    def share(rows):
        return len(set(rows.flat) - {-1}) / 400

    without = [share(lists[users != user]) for user in np.unique(users)]
    count = len(without)
    margin = stats.t.ppf(0.975, count - 1) * np.sqrt((count - 1) * np.var(without))
    assert metrics.coverage(lists, users, 400) == pytest.approx((share(lists), margin))


def test_empty_lists_cover_nothing():
    assert metrics.coverage(np.full((2, 3), -1), np.arange(2), 5) == (0, 0)


def test_an_estimate_formats_with_its_margin():
    assert f"{Estimate(0.1234, 0.01):+.3f}" == "+0.123±0.010"
    assert f"{Estimate(0.5, None):.1f}" == "0.5"
