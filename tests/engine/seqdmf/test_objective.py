import numpy as np
import pytest
import torch
from torch.nn.functional import softplus

from engine.ratings import rating_events
from engine.seqdmf.anchors import Neighbors, NeighborShares
from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.network import Network
from engine.seqdmf.objective import Objective
from engine.seqdmf.popularity import Negatives, Popularity
from engine.seqdmf.timeline import LOOKBACK, RUN, Timeline, columns_of
from engine.seqdmf.tower import embed_user, scratch_size
from tests.engine.seqdmf.shelves import SCALE

CPU, ITEMS, LAMBDA = torch.device("cpu"), 90, 0.3
NEIGHBORS = Neighbors(
    np.array([[1, 2], [0, -1], [-1, -1], [-1, -1]], np.int32),
    np.array([[0.3, 0.1], [0.5, 0], [0, 0], [0, 0]], np.float32),
)


@pytest.fixture(scope="module")
def events():
    """Interleaved users with 80, 1, 30 and 0 ratings."""
    random, lengths = np.random.default_rng(0), [80, 1, 30]
    items = np.concatenate([random.permutation(ITEMS)[:length] for length in lengths])
    users, ratings = np.repeat([0, 1, 2], lengths), random.integers(1, 6, len(items))
    return random.permutation(rating_events(users, items, ratings, 0))


@pytest.fixture(scope="module")
def objective(events):
    config = SeqDMFConfig(neighbor_weight=LAMBDA)
    network = Network.fresh(ITEMS, config, torch.Generator().manual_seed(0))
    for layer in (*network.layers, network.item_vectors):
        layer += 0.1 * torch.randn(layer.shape, generator=torch.Generator().manual_seed(1))
    popularity = Popularity.of(torch.tensor(events["item"].astype(np.int64)), ITEMS)
    timeline = Timeline.of(*columns_of(events), SCALE)
    shares = NeighborShares.of(NEIGHBORS, CPU)
    return Objective(network, timeline, popularity, shares, config)


def served(objective, history):
    tower = objective.network.tower(objective.popularity.latest)
    scratch = np.empty(scratch_size(tower), np.float32)
    return embed_user(tower, history["item"].copy(), (history["rating"] - 1) / 4, scratch)


def every_example(objective, count):
    """A batch whose first `count` examples are all the ratings, user after user."""
    starts = torch.arange(0, count, RUN) + LOOKBACK + RUN
    objective.move_anchors(starts)
    batch = objective.batch(starts, torch.tensor([0, count]))
    bags = objective.bags(batch, objective.network.item_vectors[batch.inputs])
    return batch, objective.network.users(bags)


def test_the_numba_tower_equals_the_torch_one_and_sees_only_earlier_ratings(objective, events):
    _, users = every_example(objective, len(events))
    for example, event in enumerate(np.argsort(events["user"], kind="stable")):
        earlier = events[:event][events["user"][:event] == events["user"][event]]
        np.testing.assert_allclose(users[example], served(objective, earlier), atol=1e-5)


def test_anchors_read_each_user_as_serving_does(objective, events):
    expected = [served(objective, events[events["user"] == user]) for user in range(4)]
    np.testing.assert_allclose(objective.latest_vectors(torch.arange(4)), expected, atol=1e-5)


def test_the_written_gradient_is_that_of_the_plain_loss(objective, events):
    batch, users = every_example(objective, len(events))
    negatives = objective.negatives.draw(1, torch.Generator())[0]
    softmax = objective.softmax(batch, users, negatives)
    by_users, by_negatives, by_targets = objective.gradients(batch, users, softmax)
    by_items = torch.zeros_like(objective.network.item_vectors)
    by_items.index_add_(0, negatives, by_negatives).index_add_(0, batch.targets, by_targets)

    table, users = objective.network.item_vectors.clone().requires_grad_(), users.requires_grad_()
    latest = objective.latest_vectors(torch.arange(3))
    anchors = {0: 0.75 * latest[1] + 0.25 * latest[2], 1: latest[0]}
    misses, pulls = 0, 0
    for example, event in enumerate(np.argsort(events["user"], kind="stable")):
        user, weight = int(events["user"][event]), 1 if events["rating"][event] > 2 else 0.5
        logits = (
            table @ users[example]
            + objective.popularity.by_period[event // objective.popularity.period]
        )
        logits[events["item"][:event][events["user"][:event] == user]] = -torch.inf
        logits[objective.popularity.counts == 0] = -torch.inf
        misses -= weight * logits.log_softmax(0)[events["item"][event]]
        if user in anchors:
            pulls += weight * LAMBDA * (users[example] - anchors[user]).square().sum()
    (misses + pulls).backward()

    assert float(softplus(softmax.odds) @ batch.weights) == pytest.approx(misses.item(), rel=1e-4)
    torch.testing.assert_close(by_users, users.grad, atol=1e-4, rtol=1e-3)
    torch.testing.assert_close(by_items, table.grad, atol=1e-4, rtol=1e-3)


def test_runs_hold_each_wanted_event_once(objective):
    timeline, random = objective.timeline, torch.Generator().manual_seed(0)
    for _ in range(20):
        starts = timeline.runs(range(100, 111), 1000, 1, random)
        held = timeline.events[starts[:, None] + torch.arange(RUN)].flatten()
        assert sorted(held[held >= 100].tolist()) == list(range(100, 111))
    assert len(timeline.runs(range(111), 3, 1, random)) == 3


def test_negatives_are_distinct_and_drawn_with_their_stated_chances():
    counts = torch.tensor([5000.0, 900, 0, 40, 30, 20, 10, 5, 1, 1])
    negatives = Negatives(counts, 4)
    samples = negatives.draw(20_000, torch.Generator().manual_seed(0))
    assert (samples.sort().values.diff() > 0).all()
    seen = samples.flatten().bincount(minlength=10) / len(samples)
    torch.testing.assert_close(seen, negatives.log_chances.exp(), atol=0.015, rtol=0)


def test_popularity_follows_recent_events_at_each_time():
    popularity = Popularity.of(torch.tensor([0] * 400 + [1] * 80), 3)
    assert popularity.latest[1] > popularity.latest[0] > popularity.latest[2]
    assert popularity.by_period[0, 0] > popularity.by_period[0, 1] == popularity.by_period[0, 2]
