"""Who is due a list, and how publishers keep out of each other's way."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from streams.store import lists
from streams.store.entries import pack_log
from streams.store.lists import Ranked, list_dtype
from tests.service import eventually
from tests.streams.store.rows import new_store, row, write

ALL_SHARDS = list(range(32))


def take(store, passed=(), lease=60):
    return store.lists.take_due(store.sequences.head(), ALL_SHARDS, passed, lease, wait=False)


def ranked(store, revision, due=None, histories=None):
    due = take(store).due if due is None else due
    assert due
    records = np.zeros(len(due), list_dtype(1))
    records["revision"], records["length"] = revision, 1
    return Ranked(store.sequences.head(), due, records, histories or {})


def publish(store, revision, **options):
    batch = ranked(store, revision, **options)
    return lambda delivered=True: store.lists.confirm([(batch, delivered)])


def two_publishers(servers):
    prefix = uuid.uuid4().hex
    return [new_store(servers, key_prefix=prefix) for _ in range(2)]


def test_a_user_stays_due_if_an_event_came_during_publishing(store):
    write(store, row("a"))
    confirm = publish(store, 1)
    write(store, row("a", "j"))
    confirm()
    assert store.lists.read("a").due
    publish(store, 2)()
    assert not store.lists.read("a").due


def test_a_list_is_stored_only_once_kafka_has_it(store):
    write(store, row("a"))
    publish(store, 1)(delivered=False)
    assert store.lists.read("a")[1:3] == (True, None)
    confirm = publish(store, 2)
    for _ in range(2):  # as after a reply that was lost
        confirm()
        state = store.lists.read("a")
        assert (state.due, state.record["revision"]) == (False, 2)


@pytest.mark.parametrize("late_one_first", [True, False])
def test_two_publishers_leave_the_user_due(servers, late_one_first):
    old, new = two_publishers(servers)
    write(old, row("a"))
    late = publish(old, 1, due=take(old, lease=0.001).due)
    current = publish(new, 2, due=eventually(lambda: take(new).due))
    for confirm in (late, current) if late_one_first else (current, late):
        confirm()
    state = new.lists.read("a")
    assert (state.due, state.record["revision"]) == (True, 2)


def test_a_shard_waits_for_every_list_that_another_publisher_is_sending(servers):
    old, new = two_publishers(servers)
    write(old, *(row(f"u{n}") for n in range(32)))
    first = publish(old, 1)
    write(old, row("same shard as u0"), row("u0", "j"))
    later = take(old, passed=list(range(32))).due
    assert [one.user for one in later] == [32]
    second = publish(old, 1, due=later)
    first()
    assert take(new).due == []
    second()
    assert [one.user_id for one in take(new).due] == ["u0"]


def test_a_lapsed_lease_is_renewed_unless_another_publisher_came_between(servers):
    old, new = two_publishers(servers)
    write(old, row("a"))
    _, due, _, taken_at = take(old, lease=0.001)
    assert old.lists.renew(due, 60) > taken_at
    assert take(new).due == []
    assert old.lists.renew(due, 0.001)
    confirm = publish(new, 2, due=eventually(lambda: take(new).due))
    assert not old.lists.renew(due, 60)
    confirm()
    assert not old.lists.renew(due, 60)


def test_lists_whose_lease_has_lapsed_are_made_again(store):
    """Another publisher may have sent later ones, and died before it stored them."""
    write(store, row("a"))
    confirm = publish(store, 1, due=take(store, lease=0.001).due)
    time.sleep(0.005)
    confirm()
    assert store.lists.read("a")[1:3] == (True, None)


@pytest.mark.parametrize("later", [1, 4])
def test_a_repeated_confirmation_does_not_fold_the_log_again(store, later):
    write(store, row("a"), row("a"))
    confirm = publish(store, 1, histories={0: pack_log(store.sequences.log(0)[:1])})
    confirm()
    write(store, *(row("a", "j", 2 + n) for n in range(later)))  # with the same due time
    take(store)
    confirm()
    assert store.sequences.log(0)["time"].tolist() == list(range(1, later + 2))
    assert store.lists.read("a").due


def test_live_users_go_before_refreshed_ones(store, monkeypatch):
    write(store, *(row(f"u{n}") for n in range(64)))
    publish(store, 1)()
    store.lists.refresh(list(range(64)))
    write(store, row("u63", "j"))
    monkeypatch.setattr(lists, "BACKGROUND_BATCH", 0)
    taken = take(store)
    assert ([one.user_id for one in taken.due], taken.more) == (["u63"], True)


def test_a_take_says_whether_more_users_wait(store):
    write(store, *(row(f"u{n}") for n in range(lists.LIVE_BATCH + 1)))
    first = take(store)
    second = take(store, passed=[one.user for one in first.due])
    assert (len(first.due), first.more) == (lists.LIVE_BATCH, True)
    assert (len(second.due), second.more) == (1, False)


def test_a_take_that_waits_brings_the_change_that_ends_the_wait(servers, store, monkeypatch):
    monkeypatch.setattr(lists, "WAIT_SECONDS", 4)
    redis, start = Redis.from_url(servers.redis.url), store.sequences.head()
    with ThreadPoolExecutor() as aside:
        taking = aside.submit(store.lists.take_due, start, ALL_SHARDS, [], 60, wait=True)
        eventually(lambda: redis.info("clients")["blocked_clients"])
        write(store, row("a"))
        changes, due, *_ = taking.result()
    assert (changes.place, due[0].user_id) == (store.sequences.head(), "a")


def test_a_log_that_grows_during_publishing_is_still_folded(store):
    write(store, *[row("bot")] * 5)
    confirm = publish(store, 1, histories={0: pack_log(store.sequences.log(0)[:1])})
    write(store, row("bot", time=2))
    confirm()
    assert store.sequences.log(0)["time"].tolist() == [1, 2]
    assert take(store).due[0].user_id == "bot"


def test_a_user_whom_redis_lost_is_not_taken_for_forgotten(servers):
    store, emptied = new_store(servers), new_store(servers)
    write(store, row("a"))
    emptied.lists.confirm([(ranked(store, 1), True)])
    counts = emptied.activity.counts()
    assert (counts.users, counts.due, counts.lists) == (0, 0, 0)


@given(
    length=st.integers(1, 100),
    junk=st.binary(min_size=1, max_size=64),
    revision=st.integers(1, 2**53),
)
def test_a_list_of_any_length_and_bytes_comes_back_whole(servers, length, junk, revision):
    store, kind = new_store(servers), list_dtype(length)
    write(store, row("a"))
    records = np.frombuffer(bytearray(junk * kind.itemsize)[: kind.itemsize], kind)
    records["revision"], records["length"], records["active_at"] = revision, length, 7
    store.lists.confirm([(ranked(store, 1)._replace(records=records), True)])
    write(store, row("a", "j"))  # scores the list

    ((_, scanned),) = store.lists.scan()
    assert store.lists.read("a").record.tobytes() == scanned.tobytes() == records.tobytes()
    (due,) = take(store).due
    assert (due.revision, due.active_at) == (revision, 7)
