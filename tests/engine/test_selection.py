import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from engine.selection import best, top


@given(st.integers(0, 3000), st.integers(0, 400), st.sampled_from([1, -1, 0]), st.integers(0, 99))
def test_the_largest_keys_come_first_and_none_is_lost(size, count, direction, seed):
    keys = np.random.default_rng(seed).permutation(size) if direction == 0 else np.arange(size)
    keys, descending = keys[:: direction or 1].copy(), list(reversed(range(size)))
    assert top(keys.copy(), count).tolist() == descending[:count]
    assert sorted(best(keys, count).tolist(), reverse=True) == descending[:count]
    assert sorted(keys.tolist(), reverse=True) == descending
