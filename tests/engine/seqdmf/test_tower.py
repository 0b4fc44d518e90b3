import subprocess
import sys

import numpy as np
import pytest
import torch

from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.network import Network
from engine.seqdmf.tower import WINDOW, Tower, item_logits
from tests.engine.seqdmf.shelves import vector


@pytest.fixture(scope="module")
def tower():
    network = Network.fresh(100, SeqDMFConfig(), torch.Generator().manual_seed(0))
    return network.tower(torch.linspace(-5, -1, 100))


def test_logits_are_inner_products_plus_the_bias(tower):
    user, logits = vector(tower, [3, 4]), np.empty(100, np.float32)
    item_logits(tower, user, logits)
    np.testing.assert_allclose(logits, tower.item_vectors @ user + tower.item_bias, atol=1e-5)


@pytest.mark.parametrize("share", [0, 0.25])
def test_a_disliked_item_pulls_in_nothing(tower, share):
    np.testing.assert_array_equal(vector(tower, [3, 4], share), vector(tower, []))


def test_an_unknown_item_only_ages_the_others(tower):
    np.testing.assert_array_equal(vector(tower, [-1, 3]), vector(tower, [3]))
    assert not np.allclose(vector(tower, [3, -1]), vector(tower, [3]))


def test_only_the_window_is_read(tower):
    np.testing.assert_array_equal(vector(tower, range(90)), vector(tower, range(90 - WINDOW, 90)))


def test_the_empty_tower_serves():
    assert Tower.empty().fits(0)
    assert len(vector(Tower.empty(), [-1])) == 0


@pytest.mark.parametrize("name", Tower._fields)
def test_a_weight_of_the_wrong_shape_does_not_fit(tower, name):
    assert tower.fits(100)
    assert not tower._replace(**{name: getattr(tower, name)[:-1]}).fits(100)


def test_serving_does_not_load_torch():
    check = (
        "import sys, engine.seqdmf.tower, engine.seqdmf.config; sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
