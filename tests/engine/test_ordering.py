import numpy as np
import pytest

from engine.ordering import stable_order


@pytest.mark.parametrize("bits", [0, 1, 31, 53, 54, 55, 64])
def test_it_is_a_stable_argsort_however_far_apart_the_keys_lie(bits):
    """A thousand places take ten bits, so keys of 54 are the widest that are packed."""
    low = -(2**bits // 2)
    high, random = low + 2**bits - 1, np.random.default_rng(0)
    keys = random.choice([low, high, *random.integers(low, high, 50, endpoint=True)], 1000)
    assert np.array_equal(stable_order(keys), np.argsort(keys, kind="stable"))


@pytest.mark.parametrize("keys", [[], [3], [2**31 - 1, -(2**31), 0]])
def test_narrow_keys_do_not_overflow(keys):
    assert stable_order(np.array(keys, np.int32)).tolist() == np.argsort(keys).tolist()
