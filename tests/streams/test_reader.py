"""The reader on real servers, with the test in the place of Faust."""

import asyncio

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
