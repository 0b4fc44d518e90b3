"""The publisher a round at a time, on real servers, so that a test decides what overlaps."""

import time
from threading import Event
from types import SimpleNamespace

import numpy as np
import pytest

from engine.ratings import FOREVER
from streams.confirmer import Confirmer, Sent
from streams.kafka import KafkaUnavailableError
from streams.messages import Item
from streams.publisher import Publisher
from streams.reader import Share
from streams.replica import Replica
from streams.store import Store
from streams.store.inbox import Span
from streams.store.lists import LIVE_BATCH, Ranked, list_dtype
from tests.service import item_ids
from tests.streams.store.rows import row, write


class Rig:
    def __init__(self, service):
        self.service, self.store, settings = service, service.store, service.settings
        write(self.store, *(("other", f"i{n}", n, 4.0, FOREVER, 0) for n in range(15)))
        self.replica, self._confirmer = Replica(settings, self.store), Confirmer(self.store.lists)
        reader = SimpleNamespace(share=Share([], [], list(range(32))), behind=False)
        self.publisher = Publisher(settings, self.store, self.replica, reader, self._confirmer)
        # Only events and removals make users due here.
        self.publisher._refresher._resume_at = float("inf")
        self.finish()

    def publish(self):
        for _ in range(5):
            self.publisher._round()

    def confirm(self):
        self._confirmer.close()
        self._confirmer.run()

    def finish(self):
        for _ in range(2):
            self.confirm()
            self.publish()
        self.confirm()
        assert self.store.activity.counts().due == 0


@pytest.fixture
def rig(deploy):
    return Rig(deploy(session_timeout=2, exploration=0))


def rate_it(store):
    write(store, row("u", "i1", 2))


def withdraw_it(store):
    store.inbox.write_items([Span("items", None, 1)], [("i1", Item(available=False))], [])


@pytest.mark.parametrize("outdate", [rate_it, withdraw_it])
def test_a_list_that_is_outdated_on_its_way_is_followed_by_one_more(rig, outdate):
    write(rig.store, row("u", "i0"))
    rig.publish()
    outdate(rig.store)
    rig.publish()
    rig.finish()
    first, second = rig.service.all_lists()["u"]
    assert "i1" in item_ids(first)
    assert "i1" not in item_ids(second)


def test_a_backlog_of_users_gets_one_list_each(rig):
    users = [f"u{n}" for n in range(3 * LIVE_BATCH + 7)]
    write(rig.store, *(row(user, "i0") for user in users))
    rig.finish()
    published = rig.service.all_lists()
    assert [len(published[user]) for user in users] == [1] * len(users)


def test_a_publisher_that_stops_under_a_backlog_leaves_no_lease(rig):
    write(rig.store, *(row(f"u{n}", "i0") for n in range(3 * LIVE_BATCH)))
    rig.publisher._round()
    stopped = Event()
    stopped.set()
    rig.publisher.run(stopped)
    rig.confirm()
    successor, head = Store(rig.service.settings).lists, rig.store.sequences.head()
    assert len(successor.take_due(head, list(range(32)), [], 1, wait=False).due) == LIVE_BATCH


def test_ranking_that_outlasts_the_time_to_send_still_publishes(rig, monkeypatch):
    rank = rig.replica.recommender.rank

    def slow(users, n, now, *filters):
        time.sleep(1.1 * (users[0] >= 0))
        return rank(users, n, now, *filters)

    monkeypatch.setattr(rig.replica.recommender, "rank", slow)
    write(rig.store, row("u", "i0"))
    rig.finish()
    assert len(rig.service.all_lists()["u"]) == 1


def test_a_renewal_does_not_cost_the_batch_that_was_taken_ahead(rig, monkeypatch):
    rank, delays = rig.replica.recommender.rank, [1.1]

    def slow_once(*arguments):
        time.sleep(delays.pop() if delays else 0)
        return rank(*arguments)

    users = [f"u{n}" for n in range(2 * LIVE_BATCH)]
    write(rig.store, *(row(user, "i0") for user in users))
    monkeypatch.setattr(rig.replica.recommender, "rank", slow_once)
    rig.publisher._round()
    rig.finish()
    published = rig.service.all_lists()
    assert [len(published[user]) for user in users] == [1] * len(users)


def test_many_failed_batches_cost_one_pause(service, monkeypatch):
    def fail():
        raise KafkaUnavailableError("no leader")

    write(service.store, *(row(f"u{n}") for n in range(20)))
    lists, head, pauses = service.store.lists, service.store.sequences.head(), []
    confirmer = Confirmer(lists)
    for one in lists.take_due(head, list(range(32)), [], 60, wait=False).due:
        confirmer.add(Sent(Ranked(head, [one], np.zeros(1, list_dtype(1)), {}), fail, 0))
    monkeypatch.setattr("streams.confirmer.time", SimpleNamespace(sleep=pauses.append))
    confirmer.close()
    confirmer.run()
    assert sum(pauses) < 1
    assert service.store.activity.counts().due == 20


def test_a_revision_does_not_follow_a_workers_clock(rig, monkeypatch):
    """A successor could not follow one that was far ahead, had its list never been stored."""
    monkeypatch.setattr(time, "time_ns", lambda: int(time.time() + 3600) * 10**9)
    write(rig.store, row("u", "i0"))
    rig.finish()
    assert rig.service.lists()["u"]["revision"] < time.time() * 10**6
