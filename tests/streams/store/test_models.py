"""Model versions, and who may publish one."""

import pytest

from engine.errors import SeqrecError


def record(store, weights):
    with (lock := store.models.lock()):
        return store.models.record(lock, weights, "why", {}, events=1, keep=2)


def test_versions_are_bounded_and_a_rollback_holds(store):
    weights = bytes(range(256)) * 9000
    record(store, b"first"), record(store, weights), record(store, None)
    assert store.models.weights(*store.models.live()) == weights
    assert store.models.hold(1)
    for _ in range(60):
        record(store, b"later")
    states = {version.number: version.state for version in store.models.versions()}
    assert len(states) == 51
    assert [states[n] for n in (1, 61, 62, 63)] == ["live", "pruned", "kept", "kept"]
    assert not store.models.hold(2)
    store.models.release()
    assert record(store, b"new") == store.models.live()[0]


def test_a_trainer_that_lost_its_lock_publishes_nothing(store):
    lost = store.models.lock()
    lost.acquire()
    lost.redis.delete(lost.name)
    with store.models.lock(), pytest.raises(SeqrecError, match="another trainer"):
        store.models.record(lost, b"weights", "why", {}, events=1, keep=2)
    assert store.models.versions() == []
