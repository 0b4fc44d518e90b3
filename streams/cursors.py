"""Keeps each input partition's place in Kafka in step with the offset that Redis holds."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

import structlog
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.errors import KafkaError
from redis import RedisError

from engine.errors import SeqrecError
from streams.config import StreamConfig
from streams.kafka import KafkaUnavailableError
from streams.store.inbox import Inbox, source_name
from streams.topics import Topics

log = structlog.get_logger()


@dataclass
class Cursor:
    """How far one partition has been fetched. Once it is stale, another is started."""

    source: str
    stored: int | None  # the offset that Redis holds once all fetched batches are written
    stale: bool = False
    doubt: tuple[int | None, int | None] | None = None


class Cursors:
    def __init__(
        self, config: StreamConfig, inbox: Inbox, topics: Topics, consumer: AIOKafkaConsumer
    ) -> None:
        self._config, self._inbox, self._topics, self._consumer = config, inbox, topics, consumer
        self._cursors: dict[TopicPartition, Cursor] = {}

    def current(self, partition: TopicPartition) -> Cursor | None:
        cursor = self._cursors.get(partition)
        return None if cursor is None or cursor.stale else cursor

    def start_over(self) -> None:
        for cursor in self._cursors.values():
            cursor.stale = True

    async def seek(self, partitions: list[TopicPartition]) -> None:
        offsets, identities = await asyncio.to_thread(self._look_up)
        firsts = await self._consumer.beginning_offsets(partitions)
        ends = await self._consumer.end_offsets(partitions)
        for partition in partitions:
            source = source_name(identities[partition.topic], partition.partition)
            stored, first = offsets.get(source), firsts[partition]
            if first > (stored or 0):
                await self._check_missing(partition, stored, first)
            # An offset past the end means that Kafka lost its tail. Reading twice does no harm.
            valid = stored is not None and first <= stored <= ends[partition]
            self._consumer.seek(partition, stored if valid else first)
            self._cursors[partition] = Cursor(source, stored)

    async def audit(self) -> None:
        """Find what no write would: Redis or the topic changed while a partition was quiet."""
        with suppress(RedisError, KafkaUnavailableError, KafkaError):
            offsets, identities = await asyncio.to_thread(self._look_up)
            done = {}
            for (topic, number), cursor in self._cursors.items():
                # Batches on their way make the two differ, but not in the same way twice.
                pair = (offsets.get(cursor.source), cursor.stored)
                replaced = cursor.source != source_name(identities[topic], number)
                if replaced or (pair[0] != pair[1] and pair == cursor.doubt):
                    cursor.stale = True
                cursor.doubt = pair
                if not cursor.stale and cursor.source in offsets:
                    done[TopicPartition(topic, number)] = offsets[cursor.source]
            # Only for Kafka's own lag tools, and to tell a first start from an emptied Redis.
            if done:
                await self._consumer.commit(done)

    def _look_up(self) -> tuple[dict[str, int], dict[str, str]]:
        return self._inbox.offsets(), self._topics.identities()

    async def _check_missing(
        self, partition: TopicPartition, stored: int | None, first: int
    ) -> None:
        # With no offset in Redis or in the group, this is a first start on an older topic.
        if stored is None and await self._consumer.committed(partition) is None:
            return
        problem = (
            f"Redis lacks offsets {stored or 0} to {first - 1} of {partition.topic} partition "
            f"{partition.partition}, and Kafka no longer has them."
        )
        if not self._config.accept_missing_events:
            raise SeqrecError(
                f"{problem} Restore a newer Redis backup, or start once with "
                "--accept-missing-events to go on without them."
            )
        log.warning(problem)
