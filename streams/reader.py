"""Fetches the input topics in batches, each partition from the offset that Redis holds."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeAlias

import structlog
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.errors import (
    IllegalStateError,
    KafkaError,
    NoOffsetForPartitionError,
    OffsetOutOfRangeError,
)
from redis import RedisError

from engine.errors import SeqrecError
from streams.config import StreamConfig
from streams.following import read_bare
from streams.kafka import KafkaUnavailableError, aiokafka_settings
from streams.store import Store
from streams.store.inbox import Span, source_name
from streams.store.keys import SHARDS
from streams.topics import Topics

# Redis serves nobody else while it writes a batch.
MAX_BATCH = 2000
AUDIT_SECONDS = 1.0

Assignment: TypeAlias = frozenset[TopicPartition]

log = structlog.get_logger()


@dataclass
class Cursor:
    """How far one partition has been fetched. Once it is stale, the reader starts another."""

    source: str
    stored: int | None  # the offset that Redis holds once all fetched batches are written
    stale: bool = False
    doubt: tuple[int | None, int | None] | None = None


@dataclass(frozen=True)
class Batch:
    partition: TopicPartition
    records: list[ConsumerRecord]
    span: Span
    cursor: Cursor


class Reader:
    """Runs in Faust's consumer thread. Other threads only read it, or mark a cursor as stale."""

    def __init__(self, config: StreamConfig, store: Store, topics: Topics) -> None:
        self._config, self._store, self._topics = config, store, topics
        self._inputs = (config.ratings_topic, config.items_topic)
        self._cursors: dict[TopicPartition, Cursor] = {}
        self._assignment: Assignment | None = None
        self._detour = False
        self._audit: asyncio.Task[None] | None = None
        self.partitions: list[int] = []
        self.shards: list[int] = []
        self.backlog_at = 0.0
        # A rebalance may wait out a session twice: once for a member, once for the round.
        self.patience = 30 + 2 * config.session_timeout
        self._fetched_at = time.monotonic() - 5

    def silence(self) -> float:
        """Seconds since Faust last asked for records."""
        return time.monotonic() - self._fetched_at

    def identities(self) -> dict[str, str]:
        return self._topics.identities(*self._inputs)

    def on_asked(self) -> None:
        self._fetched_at = time.monotonic()

    def connect(self) -> AIOKafkaConsumer:
        session_ms = int(self._config.session_timeout * 1000)
        self._consumer = AIOKafkaConsumer(
            **aiokafka_settings(self._config),
            group_id=self._config.key_prefix,
            enable_auto_commit=False,
            auto_offset_reset="none",
            isolation_level="read_committed",
            session_timeout_ms=session_ms,
            rebalance_timeout_ms=session_ms,
            heartbeat_interval_ms=min(session_ms // 4, 1000),
            request_timeout_ms=session_ms + 5000,
            metadata_max_age_ms=5000,  # how soon added partitions are found
        )
        return self._consumer

    def on_revoked(self) -> None:
        """aiokafka reports the old assignment until the new one, and then starts it elsewhere."""
        self._assignment, self.partitions, self.shards = None, [], []
        self._start_over()

    def on_assigned(self) -> None:
        self._assignment = frozenset([*self._consumer.assignment()])  # a new object each time

    async def fetch(self) -> list[Batch]:
        self._start_audit()
        try:
            if self._assignment is not None:
                return await self._fetch(await self._position(self._assignment))
        except (OffsetOutOfRangeError, NoOffsetForPartitionError, IllegalStateError):
            pass  # a rebalance, or offsets that the next positioning looks into
        except UnicodeDecodeError:
            self._detour = True  # aiokafka cannot pass a header whose name is not UTF-8
        except (RedisError, KafkaUnavailableError, KafkaError, TimeoutError) as error:
            if isinstance(error, KafkaError) and not error.retriable:
                raise
            log.warning("cannot read yet", cause=str(error))
        self._start_over()
        await asyncio.sleep(0.25)
        return []

    def _start_over(self) -> None:
        for cursor in self._cursors.values():
            cursor.stale = True

    async def _fetch(self, inputs: list[TopicPartition]) -> list[Batch]:
        if self._detour:
            fetched, self._detour = {at: await self._read_around(at) for at in inputs}, False
        else:
            fetched = await self._consumer.getmany(*inputs, timeout_ms=250, max_records=MAX_BATCH)
        if sum(map(len, fetched.values())) >= MAX_BATCH:
            self.backlog_at = time.monotonic()
        return [batch for at in inputs if (batch := await self._batch(at, fetched.get(at, [])))]

    async def _read_around(self, partition: TopicPartition) -> list[ConsumerRecord]:
        start = await self._consumer.position(partition)
        records = await asyncio.to_thread(read_bare, self._config, partition, start, MAX_BATCH)
        if records:
            self._consumer.seek(partition, records[-1].offset + 1)
        return records

    async def _batch(
        self, partition: TopicPartition, records: list[ConsumerRecord]
    ) -> Batch | None:
        cursor = self._cursors[partition]
        if cursor.stale:
            return None
        # The position also passes transaction markers and aborted records.
        end = await self._consumer.position(partition)
        if end == (cursor.stored or 0):
            return None
        span = Span(cursor.source, cursor.stored, end)
        cursor.stored = end
        return Batch(partition, records, span, cursor)

    async def _position(self, assigned: Assignment) -> list[TopicPartition]:
        """Seek where a cursor is missing or stale. Returns the input partitions of this worker."""
        inputs = [partition for partition in assigned if partition.topic in self._inputs]
        if not self.shards:
            self._take_shards(assigned - set(inputs))
        lost = [at for at in inputs if at not in self._cursors or self._cursors[at].stale]
        if lost:
            self.partitions = sorted(at.partition for at in inputs if at.topic == self._inputs[0])
            await asyncio.wait_for(self._seek(lost), 15)
            if assigned is not self._assignment:
                raise IllegalStateError
        return inputs

    def _take_shards(self, outputs: Assignment) -> None:
        """The group shares out the output partitions too. They are not read, but name shards."""
        for partition in outputs:
            self._consumer.seek(partition, 0)
            self._consumer.pause(partition)
        count = len(self._consumer.partitions_for_topic(self._config.recommendations_topic) or ())
        mine = {partition.partition for partition in outputs}
        self.shards = [shard for shard in range(SHARDS) if count and shard % count in mine]

    async def _seek(self, partitions: list[TopicPartition]) -> None:
        offsets = await asyncio.to_thread(self._store.inbox.offsets)
        identities = await asyncio.to_thread(self.identities)
        firsts = await self._consumer.beginning_offsets(partitions)
        ends = await self._consumer.end_offsets(partitions)
        for partition in partitions:
            source = source_name(identities[partition.topic], partition.partition)
            stored, first = offsets.get(source), firsts[partition]
            if first > (stored or 0):
                await self._check_missing(partition, stored, first)
            # An offset past the end means that Kafka lost its tail. Reading twice does no harm.
            position = (
                stored if stored is not None and first <= stored <= ends[partition] else first
            )
            self._consumer.seek(partition, position)
            self._cursors[partition] = Cursor(source, stored)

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

    def _start_audit(self) -> None:
        if self._audit is None or self._audit.done():
            if self._audit:
                self._audit.result()
            self._audit = asyncio.create_task(self._compare_with_store())

    async def _compare_with_store(self) -> None:
        """Find what no write would: Redis or the topic changed while a partition was quiet."""
        await asyncio.sleep(AUDIT_SECONDS)
        with suppress(RedisError, KafkaUnavailableError, KafkaError):
            offsets = await asyncio.to_thread(self._store.inbox.offsets)
            identities = await asyncio.to_thread(self.identities)
            cursors = {at: cursor for at, cursor in self._cursors.items() if not cursor.stale}
            for partition, cursor in cursors.items():
                # Batches on their way make the two differ, but not in the same way twice.
                pair = (offsets.get(cursor.source), cursor.stored)
                replaced = cursor.source != source_name(identities[partition.topic], partition[1])
                if replaced or (pair[0] != pair[1] and pair == cursor.doubt):
                    cursor.stale = True
                cursor.doubt = pair
            # Only for Kafka's own lag tools, and to tell a first start from an emptied Redis.
            done = {
                at: offsets[c.source]
                for at, c in cursors.items()
                if not c.stale and c.source in offsets
            }
            if done:
                await self._consumer.commit(done)
