from dataclasses import replace

import numpy as np
import pytest

from benchmarks.peers import tuning
from benchmarks.peers.grids import EASE, ITEM_KNN, PEERS, TRENDING
from benchmarks.peers.lists import peer_lists
from benchmarks.peers.questions import Questions, answer, filled
from engine import metrics
from engine.protocol import periods
from engine.ratings import Ratings, rating_events
from engine.scale import RatingScale

LIBRARIES = {"als": "implicit", "sasrec": "rectools"}
ITEMS = 100


@pytest.fixture(scope="module")
def ratings():
    """Each user rates a run of ten consecutive items, so the next item is plain to see."""
    random = np.random.default_rng(0)
    users, steps = np.divmod(np.arange(4000), 10)
    items = (random.integers(ITEMS, size=400)[users] + steps) % ITEMS
    events = rating_events(users, items, 4, users + 7 * steps)
    ids = [str(number) for number in range(400)]
    return Ratings.in_time_order(events, ids, ids, RatingScale(1, 5))


@pytest.fixture(params=PEERS)
def peer(request):
    if request.param in LIBRARIES:
        pytest.importorskip(LIBRARIES[request.param], reason="needs the peers extra")
    return PEERS[request.param]


def starting_lists(peer, events, cache):
    questions = Questions(events, periods(len(events)), 3000, cache)
    setting = {name: axis.start for name, axis in peer.axes.items()}
    return questions, answer(questions, peer.fit(questions, setting), setting)


def test_a_peer_lists_unrated_items_and_finds_the_pattern(peer, ratings, tmp_path):
    questions, lists = starting_lists(peer, ratings.events, tmp_path)
    for position, row in zip(questions.asked, lists, strict=True):
        rated = ratings.events[:position]
        assert not np.isin(row, rated["item"][rated["user"] == questions.users[position]]).any()
        assert len(set(row[row >= 0])) == (row >= 0).sum()
    hit_rate = metrics.hits(metrics.ranks(lists, questions.items[questions.asked]), 10).mean()
    assert hit_rate > (0.05 if peer is TRENDING else 0.8)


def test_a_peer_sees_neither_the_asked_event_nor_later_ones(peer, ratings, tmp_path):
    changed = ratings.events.copy()
    changed["item"][3500:] = (changed["item"][3500:] + 37) % ITEMS
    questions, lists = starting_lists(peer, ratings.events, tmp_path)
    _, after = starting_lists(peer, changed, tmp_path)
    earlier = questions.asked <= 3500
    assert np.array_equal(lists[earlier], after[earlier])
    assert not np.array_equal(lists[~earlier], after[~earlier])


def test_ease_scores_by_ridge_regression_on_the_other_items(ratings, tmp_path):
    questions = Questions(ratings.events, periods(4000)[:1], 0, tmp_path)
    setting, asked = {"half_life": 1000, "l2": 30, "decay": 0.5}, questions.asked
    matrix = questions.training_matrix(3200, 1000).toarray()
    others = matrix[:, 1:]
    weights = np.linalg.solve(others.T @ others + 30 * np.eye(ITEMS - 1), others.T @ matrix[:, 0])
    histories = questions.history_matrix(asked, ITEMS, 0.5).toarray()
    known = histories.any(axis=1)
    scores = next(EASE.fit(questions, setting))(asked, setting)
    assert scores[known, 0] == pytest.approx(histories[known, 1:] @ weights, abs=1e-4)


def test_the_fallback_fills_empty_slots_without_repeats():
    lists = np.array([[4, 20, *[-1] * 8], range(30, 40)])
    full = filled(lists, np.array([range(10), range(10)]))
    assert full.tolist() == [[4, 20, 0, 1, 2, 3, 5, 6, 7, 8], list(range(30, 40))]


def tuned(folder, monkeypatch, ratings):
    folder.mkdir(exist_ok=True)
    monkeypatch.setattr(tuning, "TRIALS", folder)
    for peer in (TRENDING, EASE):
        tuning.Search("runs", ratings, peer, folder).run(cpu_seconds=60)
    return [(trial.setting, trial.ndcg) for trial in tuning.trials("runs", EASE)]


def test_tuning_is_blind_to_the_test_periods_and_repeats_no_trial(ratings, tmp_path, monkeypatch):
    changed = ratings.events.copy()
    changed["item"][3200:] = 0
    trials = tuned(tmp_path / "a", monkeypatch, ratings)
    assert len(trials) > 5
    assert tuned(tmp_path / "a", monkeypatch, ratings) == trials
    assert tuned(tmp_path / "b", monkeypatch, replace(ratings, events=changed)) == trials


def test_test_lists_are_full_and_cached(ratings, tmp_path, monkeypatch):
    tuned(tmp_path, monkeypatch, ratings)
    tuning.Search("runs", ratings, ITEM_KNN, tmp_path).run(cpu_seconds=0)
    lists = peer_lists("runs", ratings, ITEM_KNN, tmp_path)
    assert lists.shape == (800, 10)
    assert (lists >= 0).all()
    monkeypatch.delattr("benchmarks.peers.item_knn.fit")
    assert np.array_equal(peer_lists("runs", ratings, ITEM_KNN, tmp_path), lists)
