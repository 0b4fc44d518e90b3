"""Events as they are written, and read back whole or from the feed."""

import pytest
from redis import Redis

from engine.ratings import Kind
from engine.sequences import fold
from streams import upkeep
from streams.store import sequences
from streams.store.inbox import Span
from streams.store.sequences import FeedBrokenError
from tests.streams.store.rows import new_store, row, write


def test_a_batch_is_taken_only_at_the_stored_offset(store):
    assert store.inbox.write_events([Span("s", None, 10)], [row("a")], [], 0)
    head = store.sequences.head()
    for stale in (None, 5, 11):
        assert not store.inbox.write_events([Span("s", stale, 20)], [row("b")], [], 0)
    assert not store.inbox.write_events([Span("t", None, 1), Span("s", 5, 9)], [row("b")], [], 0)
    assert (store.inbox.offsets(), store.sequences.head()) == ({"s": 10}, head)
    assert store.activity.counts().users == 1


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
