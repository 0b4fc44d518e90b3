from dataclasses import replace

import numpy as np
import pytest

from engine.model import starting_model
from engine.whole_catalog import SeqDMFAlone


@pytest.mark.parametrize(("count", "n"), [(500, 3), (500, 100), (8, 10)])
def test_lists_are_those_of_a_plain_sort(count, n):
    rng, model = np.random.default_rng(0), starting_model()
    # Whole numbers, so that sums are exact and many scores tie.
    vectors, bias = rng.integers(-2, 3, (count, 16)), rng.integers(-5, 1, count)
    tower = model.tower._replace(item_vectors=np.float32(vectors), item_bias=np.float32(bias))
    items = rng.permutation(count + 4)[:count]  # of which the model does not know four
    model = replace(model, tower=tower, item_ids=[f"i{item}" for item in items])
    users = [
        (np.float32(rng.integers(-2, 3, 16)), np.int32(rng.choice(count + 4, 5))) for _ in range(7)
    ]
    alone = SeqDMFAlone(model, {f"i{item}": item for item in range(count + 4)})
    for (vector, hidden), found in zip(users, alone.lists(users, n), strict=True):
        ranked = sorted(zip(-(vectors @ vector + bias), items, strict=True))
        expected = [item for _, item in ranked if item not in hidden][:n]
        assert found.tolist() == expected + [-1] * (n - len(expected))
