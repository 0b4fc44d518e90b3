"""The store's own guarantees, on real Redis and with no worker."""

import socket
import uuid
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from engine.errors import SeqrecError
from engine.ratings import FOREVER, Kind
from engine.sequences import fold
from streams import upkeep
from streams.config import RedisConfig
from streams.store import Store, lists, sequences
from streams.store.entries import pack_log, unpack_logs
from streams.store.inbox import Span
from streams.store.lists import Ranked, list_dtype
from streams.store.sequences import FeedBrokenError
from tests.service import eventually

ALL_SHARDS = list(range(32))


def new_store(servers, **settings):
    return Store(
        RedisConfig(redis=servers.redis.url, **{"key_prefix": uuid.uuid4().hex} | settings)
    )


@pytest.fixture
def store(servers):
    return new_store(servers)


def write(store, *rows):
    stored = store.inbox.offsets().get("s")
    assert store.inbox.write_events([Span("s", stored, (stored or 0) + 1)], rows, [], 0)


def row(user, item="i", time=1):
    return (user, item, time, 4.0, FOREVER, 0)


def test_a_batch_is_taken_only_at_the_stored_offset(store):
    assert store.inbox.write_events([Span("s", None, 10)], [row("a")], [], 0)
    head = store.sequences.head()
    for stale in (None, 5, 11):
        assert not store.inbox.write_events([Span("s", stale, 20)], [row("b")], [], 0)
    assert not store.inbox.write_events([Span("t", None, 1), Span("s", 5, 9)], [row("b")], [], 0)
    assert (store.inbox.offsets(), store.sequences.head()) == ({"s": 10}, head)
    assert store.activity.counts().users == 1


ROWS = st.tuples(
    st.just("u"),
    st.text(min_size=1),
    st.integers(0, 2**42) | st.integers(2**45 - 2, 2**45 + 2),
    st.floats(width=32, allow_nan=False, allow_infinity=False)
    | st.integers(-2, 130).map(lambda tenths: float(np.float32(tenths / 10))),
    st.integers(0, FOREVER) | st.sampled_from([0, FOREVER]),
    st.integers(0, 2),
)


@given(rows=st.lists(ROWS, min_size=1, max_size=5))
def test_what_lua_packs_numpy_reads(servers, rows):
    store = new_store(servers)
    start = store.sequences.head()
    write(store, *rows)
    log = store.sequences.log(0)
    assert log.tolist() == store.sequences.changes(start).events.tolist()
    ids = store.sequences.item_ids(log["item"].tolist())
    assert [
        ("u", item, *rest) for item, (_, _, *rest) in zip(ids, log.tolist(), strict=True)
    ] == rows
    assert pack_log(log) == stored_log(servers, store)


def stored_log(servers, store):
    return Redis.from_url(servers.redis.url).get(f"{store.lists._keys.sequence}0")


@pytest.mark.parametrize(("item", "size"), [(2**24 - 1, 10), (2**24, 21), (2**31 - 1, 21)])
def test_a_usual_rating_takes_ten_bytes_unless_its_item_needs_more(servers, store, item, size):
    Redis.from_url(servers.redis.url).hset(store.lists._keys.meta, "items", item)
    write(store, ("u", "i", 1_800_000_000_123, 4.1, FOREVER, 0))
    log = store.sequences.log(0)
    assert log.tolist() == [(0, item, 1_800_000_000_123, np.float32(4.1), FOREVER, 0)]
    assert pack_log(log) == stored_log(servers, store)
    assert len(pack_log(log)) == size


def test_a_log_that_is_cut_short_is_not_read_past_its_end():
    with pytest.raises(ValueError, match="middle of an entry"):
        unpack_logs(0, [bytes(20), bytes(22)])


def test_a_snapshot_holds_each_event_once_while_writes_go_on(store, monkeypatch):
    monkeypatch.setattr(sequences, "CHUNK", 2)
    write(store, *(row(f"u{n}", time=n) for n in range(5)))
    times = iter(range(5, 100))

    def load(chunks):
        loaded = []
        for count, chunk in enumerate(chunks):
            loaded += chunk["time"].tolist()
            if count < 4:
                write(store, *(row(user, time=next(times)) for user in ("u0", "u4", f"new{count}")))
        return loaded

    loaded, end = store.sequences.snapshot(load)
    assert sorted(loaded) == list(range(17))
    assert end.place == store.sequences.head()


def test_the_feed_knows_another_timeline_at_the_same_position(servers):
    one, other = new_store(servers), new_store(servers)
    write(one, row("a"))
    write(other, row("a"))
    for _ in range(2):
        with pytest.raises(FeedBrokenError):
            other.sequences.changes(one.sequences.head())
        write(other, row("b"))


def test_the_feed_is_bounded(servers):
    store = new_store(servers, feed_size=3)
    places = []
    for n in range(10):
        write(store, row("a", time=n))
        places.append(store.sequences.head())
    assert len(store.sequences.changes(places[6]).events) == 3
    with pytest.raises(FeedBrokenError):
        store.sequences.changes(places[3])
    store.sequences.trim_feed(places[-1].position)
    assert len(store.sequences.changes(places[-1]).events) == 0
    with pytest.raises(FeedBrokenError):
        store.sequences.changes(places[-2])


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
    due = take(old, lease=0.001).due
    assert old.lists.renew(due, 60)
    assert take(new).due == []
    assert old.lists.renew(due, 0.001)
    confirm = publish(new, 2, due=eventually(lambda: take(new).due))
    assert not old.lists.renew(due, 60)
    confirm()
    assert not old.lists.renew(due, 60)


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


def test_scripts_run_on_after_redis_has_dropped_them_and_their_connection(servers, store):
    write(store, row("a"))
    Redis.from_url(servers.redis.url).script_flush()
    store.lists._connection._line._connection._sock.shutdown(socket.SHUT_RDWR)
    write(store, row("a", "j"))
    assert len(store.sequences.log(0)) == 2


def test_a_newer_format_is_refused(servers):
    Redis.from_url(servers.redis.url).hset("future:meta", "format", 3)
    with pytest.raises(SeqrecError, match=r"format 3.*Upgrade"):
        new_store(servers, key_prefix="future")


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


@pytest.mark.parametrize("order", [1, -1])
def test_a_rating_dated_ahead_is_forgotten_whenever_it_is_read(store, order):
    sent_at_100, forget_at_200 = (*row("a", time=5000), 100), ("a", "", 200, 0.0, 0, Kind.FORGET)
    for one in [sent_at_100, forget_at_200][::order]:
        write(store, one)
    assert len(fold(store.sequences.log(0))) == 0
    write(store, row("a", time=6000))
    assert len(fold(store.sequences.log(0))) == 1


def test_the_feed_is_trimmed_by_age_but_not_by_a_lost_timeline(servers, monkeypatch):
    monkeypatch.setattr(upkeep, "FEED_SECONDS", 2)
    store = new_store(servers, key_prefix="aging")
    keeper, start = upkeep.FeedTrimmer(store.sequences), store.sequences.head()
    write(store, *[row("a")] * 10)
    keeper.trim(), keeper.trim()
    with pytest.raises(FeedBrokenError):
        store.sequences.changes(start)

    redis = Redis.from_url(servers.redis.url)
    redis.delete(*redis.keys("aging:*"))
    write(store, row("a"))
    keeper.trim()
    assert len(store.sequences.changes(start).events) == 1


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
