"""What can be known of the CUDA path with no GPU."""

import gc
import weakref
from contextlib import nullcontext
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from engine.config import TrainingConfig
from engine.seqdmf import learner
from engine.seqdmf.device import Graphed
from engine.seqdmf.training import WarmStart
from tests.engine.seqdmf.shelves import ITEMS, fitted, no_neighbors, readers

WAITS_FOR_THE_HOST = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh", "bincount"}


class HostGraph(TorchDispatchMode):
    """As in a CUDA graph, capture changes no state, and a replay reuses its memory and scalars."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        assert operation.overloadpacket.__name__ not in WAITS_FOR_THE_HOST
        in_place, kwargs = operation._schema.is_mutable, kwargs or {}
        if in_place and torch.Tag.inplace_view not in operation.tags:
            self.calls.append((operation, args, kwargs, None))
            return args[0]
        result = operation(*args, **kwargs)
        if not (in_place or operation.is_view):
            self.calls.append((operation, args, kwargs, result))
        return result

    @torch.no_grad()
    def replay(self):
        for operation, args, kwargs, held in self.calls:
            result = operation(*args, **kwargs)
            if held is not None:
                held.copy_(result)


@pytest.fixture
def graphs(monkeypatch):
    """Sends every step through `Graphed`. Holds a weak reference to each one made."""
    made = []

    def step_runner(_):
        graphed = Graphed()
        made.append(weakref.ref(graphed))
        return graphed

    monkeypatch.setattr(learner, "step_runner", step_runner)
    monkeypatch.setattr(torch.cuda, "Stream", Mock)
    monkeypatch.setattr(torch.cuda, "current_stream", Mock)
    monkeypatch.setattr(torch.cuda, "stream", nullcontext)
    monkeypatch.setattr(torch.cuda, "CUDAGraph", HostGraph)
    monkeypatch.setattr(torch.cuda, "graph", lambda graph, stream: graph)
    return made


def cold_then_warm():
    events, training = readers(12), TrainingConfig(device="cpu", max_epochs=2)
    neighbors = no_neighbors(events)
    neighbors.users[:, 0], neighbors.similarities[:, 0] = np.arange(12) ^ 1, 0.5
    cold = fitted(events[:60], neighbors=neighbors, training=training)
    start = WarmStart(cold.tower, np.arange(ITEMS, dtype=np.int32), 60)
    warm = fitted(events, neighbors=neighbors, training=training, start=start)
    return cold.curve + warm.curve, [array.tolist() for array in warm.tower]


@pytest.fixture(scope="module")
def eager():
    return cold_then_warm()


def test_one_recorded_step_replayed_learns_what_eager_steps_do(eager, graphs):
    assert cold_then_warm() == eager
    assert len(graphs) == 2


def test_no_graph_is_left_for_the_garbage_collector_to_free_during_a_capture(graphs):
    gc.disable()
    try:
        cold_then_warm()
        assert [graph() for graph in graphs] == [None, None]
    finally:
        gc.enable()


def test_every_tensor_is_made_on_the_chosen_device_and_not_the_default_one(eager):
    with torch.device("meta"):
        assert cold_then_warm() == eager
