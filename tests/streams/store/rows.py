"""A store of its own for each test, and rows to write to it."""

import uuid

from engine.ratings import FOREVER
from streams.config import RedisConfig
from streams.store import Store
from streams.store.inbox import Span


def new_store(servers, **settings):
    return Store(
        RedisConfig(redis=servers.redis.url, **{"key_prefix": uuid.uuid4().hex} | settings)
    )


def write(store, *rows):
    stored = store.inbox.offsets().get("s")
    assert store.inbox.write_events([Span("s", stored, (stored or 0) + 1)], rows, [], 0)


def row(user, item="i", time=1):
    return (user, item, time, 4.0, FOREVER, 0)
