"""The reader on real servers, with the test in the place of Faust."""

import asyncio

import pytest

from engine.errors import SeqrecError
from streams.reader import Reader
from tests.service import rating


def test_nothing_is_fetched_between_a_revocation_and_the_next_assignment(deploy):
    service = deploy(partitions=1)
    service.send(*(rating("u", f"i{n}") for n in range(3)))
    settings = service.settings

    async def offsets(reader):
        for _ in range(100):
            if batches := await reader.fetch():
                return [record.offset for record in batches[0].records]
        return None

    async def rebalance():
        reader = Reader(settings, service.store, service.topics)
        async with reader.connect() as consumer:
            consumer.subscribe([settings.ratings_topic, settings.recommendations_topic])
            while not consumer.assignment():
                await asyncio.sleep(0.05)
            reader.on_assigned()
            assert await offsets(reader) == [0, 1, 2]
            reader.on_revoked()
            # aiokafka still reports the old assignment.
            assert (await reader.fetch(), reader.shards) == ([], [])
            reader.on_assigned()
            assert await offsets(reader) == [0, 1, 2]  # as none was stored
            assert reader.shards == list(range(32))

    asyncio.run(rebalance())


def test_a_reader_that_nobody_asks_for_records_gives_up(service, monkeypatch):
    monkeypatch.setattr("streams.reader.STALL_SECONDS", -2 * service.settings.session_timeout)
    with pytest.raises(SeqrecError, match="stalled"):
        Reader(service.settings, service.store, service.topics).check_progress()
