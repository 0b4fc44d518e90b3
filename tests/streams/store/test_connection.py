"""What the store asks of Redis."""

import socket

import pytest
from redis import Redis

from engine.errors import SeqrecError
from tests.streams.store.rows import new_store, row, write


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
