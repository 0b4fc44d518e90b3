"""The bytes of a stored sequence."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from engine.ratings import FOREVER
from streams.store.entries import pack_log, unpack_logs
from tests.streams.store.rows import new_store, write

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
