from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine import model as models
from engine.errors import SeqrecError
from engine.features import CONTEXT, FEATURES
from engine.model import Model, starting_model
from engine.ranker import score


def with_ranker(**arrays):
    return replace(starting_model(), ranker=starting_model().ranker._replace(**arrays))


def test_the_ranker_kernel_is_the_plain_network():
    rng, ranker = np.random.default_rng(0), starting_model().ranker
    features, context = rng.random((24, FEATURES), np.float32), rng.random(CONTEXT, np.float32)
    hidden = (features @ ranker.first + context @ ranker.shift + ranker.first_bias).clip(0)
    expected = (hidden @ ranker.second + ranker.second_bias).clip(0) @ ranker.last
    assert score(ranker, features, context) == pytest.approx(expected, rel=1e-4, abs=1e-4)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (with_ranker(last=starting_model().ranker.last * np.nan), "not all finite"),
        (with_ranker(first=np.zeros((3, 32), np.float32)), "wrong shapes"),
        (with_ranker(second=np.zeros(3, np.float32)), "corrupt"),
        (replace(starting_model(), item_ids=["no vector"]), "wrong shapes"),
    ],
)
def test_unsafe_weights_are_refused(model, cause):
    with pytest.raises(SeqrecError, match=cause):
        Model.from_bytes(model.to_bytes())


def test_a_newer_format_is_refused_by_name(monkeypatch):
    model = starting_model()
    with monkeypatch.context() as patch:
        patch.setattr(models, "FORMAT", 99)
        newer = model.to_bytes()
    with pytest.raises(SeqrecError, match=r"format 99.*Upgrade"):
        Model.from_bytes(newer)


@given(st.data())
def test_any_cut_or_changed_byte_is_refused_or_harmless(data):
    whole = starting_model().to_bytes()
    place = data.draw(st.integers(0, 1200) | st.integers(0, len(whole) - 1))
    with pytest.raises(SeqrecError, match="corrupt"):
        Model.from_bytes(whole[:place])
    try:
        read = Model.from_bytes(
            whole[:place] + data.draw(st.binary(min_size=1, max_size=1)) + whole[place + 1 :]
        )
    except SeqrecError:
        return
    assert read.to_bytes() == whole
