import numpy as np
import pytest
import torch

from engine.config import TrainingConfig
from engine.errors import SeqrecError
from engine.ratings import rating_events
from engine.seqdmf import training
from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.tower import Tower
from engine.seqdmf.training import WarmStart
from tests.engine.seqdmf.shelves import (
    ITEMS,
    READ,
    SHELF,
    best_after,
    fitted,
    no_neighbors,
    readers,
    share_continued,
    vector,
)

CUDA = torch.cuda.is_available()
needs_cuda = pytest.mark.skipif(not CUDA, reason="there is no CUDA device")


@pytest.fixture(scope="module")
def result():
    return fitted(readers())


def with_a_new_shelf(events, count):
    later = readers(count, shelves=1, seed=1)
    later["user"] += events["user"].max() + 1
    later["item"] += ITEMS
    return np.concatenate([events, later])


def test_it_learns_what_comes_next(result):
    assert share_continued(result.tower, range(ITEMS)) > 0.95
    assert [epoch.epoch for epoch in result.curve] == [1, 2, 3, 4]
    assert result.curve[-1].validation_loss < result.curve[0].validation_loss


@needs_cuda
def test_it_learns_on_cuda_through_the_graph():
    events = readers()
    neighbors = no_neighbors(events)
    neighbors.users[:, 0], neighbors.similarities[:, 0] = 0, 1
    result = fitted(events, neighbors=neighbors, training=TrainingConfig(max_epochs=4))
    assert result.device == "cuda"
    assert share_continued(result.tower, range(ITEMS)) > 0.95


@pytest.mark.skipif(CUDA, reason="there is a CUDA device")
def test_asking_for_an_absent_gpu_says_what_to_do():
    with pytest.raises(SeqrecError, match="--device cpu"):
        fitted(readers(), training=TrainingConfig(device="cuda"))
    assert fitted(readers(2), training=TrainingConfig(device="auto")).device == "cpu"


def test_the_seed_decides_the_weights(result):
    assert all(map(np.array_equal, fitted(readers()).tower, result.tower))
    other = fitted(readers(), training=TrainingConfig(device="cpu", max_epochs=4, training_seed=1))
    assert not np.array_equal(other.tower.item_vectors, result.tower.item_vectors)


def test_the_weights_hold_nothing_per_user(result):
    assert [array.shape for array in fitted(readers(3)).tower] == [a.shape for a in result.tower]
    assert all(array.dtype == np.float32 and array.flags.c_contiguous for array in result.tower)


def test_it_stops_early_on_noise():
    random = np.random.default_rng(0)
    items = np.concatenate([random.permutation(ITEMS)[:READ] for _ in range(200)])
    noise = rating_events(np.arange(200).repeat(READ), items, 5, 0)
    assert len(fitted(noise, training=TrainingConfig(device="cpu", max_epochs=50)).curve) < 10


def test_it_ends_up_trained_on_the_held_out_events():
    events = with_a_new_shelf(readers(800), 40)  # under a twentieth, so all held out
    tower = fitted(events, ITEMS + SHELF).tower
    assert share_continued(tower, range(ITEMS, ITEMS + SHELF)) > 0.5


def test_a_warm_start_follows_renumbered_items_and_learns_new_ones(result):
    events, rows = with_a_new_shelf(readers(), 100), np.r_[np.arange(ITEMS), np.full(SHELF, -1)]
    numbers = np.random.default_rng(0).permutation(ITEMS + SHELF)
    events["item"] = numbers[events["item"]]
    start = WarmStart(result.tower, rows[np.argsort(numbers)].astype(np.int32), len(readers()))
    assert share_continued(fitted(events, ITEMS + SHELF, start=start).tower, numbers) > 0.9


def test_a_warm_start_with_nothing_new_keeps_what_it_knew(result):
    start = WarmStart(result.tower, np.arange(ITEMS, dtype=np.int32), len(readers()) + 5)
    assert share_continued(fitted(readers(), start=start).tower, range(ITEMS)) > 0.95


def test_a_tower_of_another_shape_gives_a_cold_start(result):
    start = WarmStart(Tower.empty(), np.full(ITEMS, -1, np.int32), 1000)
    assert all(map(np.array_equal, fitted(readers(), start=start).tower, result.tower))


def test_a_bounded_pass_learns_the_latest_events(monkeypatch):
    monkeypatch.setitem(training._MOST_RUNS, "cpu", 100)
    tower = fitted(with_a_new_shelf(readers(), 100), ITEMS + SHELF).tower
    assert share_continued(tower, range(ITEMS, ITEMS + SHELF)) > 0.9


def test_an_unrated_item_has_no_vector_and_the_lowest_bias():
    tower = fitted(readers(50), ITEMS + 1).tower
    assert not tower.item_vectors[ITEMS].any()
    assert tower.item_bias[ITEMS] == tower.item_bias.min()
    assert best_after(tower, [0]) != ITEMS


def test_the_neighbor_term_draws_neighbors_together():
    events = readers(100)
    neighbors = no_neighbors(events)
    neighbors.users[:, 0], neighbors.similarities[:, 0] = np.arange(100) ^ 1, 0.5

    def gap(weight):
        tower = fitted(
            events, neighbors=neighbors, config=SeqDMFConfig(neighbor_weight=weight)
        ).tower
        users = np.array([vector(tower, items) for items in events["item"].reshape(-1, READ)])
        return np.linalg.norm(users[::2] - users[1::2])

    assert gap(1) < gap(0) / 2


@pytest.mark.parametrize(
    ("users", "items", "rating"),
    [([0, 0], [0, 1], 5), ([0, 1, 2], [0, 0, 0], 5), ([7] * 9, range(9), 1), ([0, 1], [0, 1], 9)],
    ids=["one user", "one item", "only dislikes", "off the scale"],
)
def test_odd_data_gives_finite_weights(users, items, rating):
    result = fitted(rating_events(users, items, rating, 0))
    assert all(np.isfinite(array).all() for array in result.tower)
    assert np.isfinite([[epoch.train_loss, epoch.validation_loss] for epoch in result.curve]).all()


@pytest.mark.parametrize("count", [0, 1])
def test_too_few_ratings_are_refused(count):
    with pytest.raises(SeqrecError, match="fewer than two"):
        fitted(readers()[:count])


def test_it_leaves_torch_as_it_found_it():
    def state():
        precision = torch.backends.mkldnn.matmul.fp32_precision
        return torch.get_num_threads(), precision, torch.get_rng_state().tolist()

    before = state()
    fitted(readers(3))
    assert state() == before
