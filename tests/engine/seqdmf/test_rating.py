import numpy as np
import pytest
import torch

from engine.ratings import rating_events
from engine.seqdmf.config import RatingFormConfig
from engine.seqdmf.matrix import Matrix
from engine.seqdmf.rating import RatingModel
from engine.seqdmf.rating_towers import MaskedTower, PaperTower
from tests.engine.seqdmf.shelves import SCALE, no_neighbors

USERS, ITEMS, LAYERS = 60, 40, (16, 8)


def two_camps():
    """Even users love even items and hate odd ones, and odd users do the opposite."""
    users, items = np.divmod(np.random.default_rng(0).permutation(USERS * ITEMS)[:1200], ITEMS)
    events = rating_events(users, items, np.where((users + items) % 2, 1, 5), 0)
    return events[:1000], events[1000:]


def factors_of(events, neighbors, **settings):
    config = RatingFormConfig(layers=LAYERS, epochs=8, rate=0.01, table_rate=0.01, **settings)
    return list(RatingModel(events, SCALE, ITEMS, neighbors, config).epochs())[-1]


def by_user(events):
    users, items = (torch.tensor(events[name].astype(np.int64)) for name in ("user", "item"))
    return Matrix.by_user_and_item(users, items, (USERS, ITEMS))[0], torch.tensor(
        events["rating"].copy()
    )


def test_the_paper_tower_is_a_perceptron_on_the_dense_row():
    events, _ = two_camps()
    tower, dense = PaperTower(*by_user(events), LAYERS), torch.zeros(USERS, ITEMS)
    dense[events["user"].copy(), events["item"].copy()] = torch.tensor(events["rating"].copy())
    expected = tower.rest[1]((dense @ tower.table + tower.first_bias).relu()).relu()
    vectors, _ = tower(torch.arange(USERS), torch.arange(5))
    torch.testing.assert_close(vectors, expected)
    torch.testing.assert_close(
        *(torch.autograd.grad(x.sum(), tower.table) for x in (vectors, expected))
    )


def test_the_masked_tower_cannot_read_the_ratings_that_it_predicts():
    matrix, ratings = by_user(two_camps()[0])
    hidden, swapped = torch.arange(100), ratings.clone()
    swapped[hidden] = ratings[hidden].flip(0)
    tower, other = (MaskedTower(matrix, values, LAYERS, SCALE) for values in (ratings, swapped))
    other.load_state_dict(tower.state_dict())
    rows = torch.arange(USERS)
    torch.testing.assert_close(tower(rows, hidden), other(rows, hidden))
    assert not torch.allclose(tower(rows, hidden[:0])[0], other(rows, hidden[:0])[0])


@pytest.mark.parametrize(
    "settings", [{"form": "paper"}, {"form": "masked"}, {"form": "masked", "error": "absolute"}]
)
def test_each_form_predicts_unseen_ratings(settings):
    train, test = two_camps()
    factors = factors_of(train, no_neighbors(train), **settings)
    predicted = factors.rate(test["user"], test["item"])
    assert np.abs(predicted - test["rating"]).mean() < 0.7  # the mean is off by 2
    assert factors.scores(test["user"][0])[test["item"][0]] == pytest.approx(predicted[0], abs=1e-4)


def test_the_neighbor_term_draws_neighbors_together():
    train, _ = two_camps()
    neighbors = no_neighbors(train)
    neighbors.users[:, 0], neighbors.similarities[:, 0] = np.arange(USERS) ^ 1, 0.5
    loose, tight = (
        factors_of(train, neighbors, neighbor_weight=weight).users for weight in (0, 10)
    )
    assert np.linalg.norm(tight[::2] - tight[1::2]) < np.linalg.norm(loose[::2] - loose[1::2]) / 2
