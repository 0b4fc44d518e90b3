"""Fetches the input topics in batches, each partition from the offset that Redis holds."""

import asyncio
import time
from dataclasses import dataclass, field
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
from streams.cursors import Cursor, Cursors
from streams.following import read_bare
from streams.kafka import KafkaUnavailableError, aiokafka_settings
from streams.store import Store
from streams.store.inbox import Span
from streams.store.keys import SHARDS
from streams.topics import Topics

# Redis serves nobody else while it writes a batch.
MAX_BATCH = 2000
AUDIT_SECONDS = 1.0
STALL_SECONDS = 30

Assignment: TypeAlias = frozenset[TopicPartition]

log = structlog.get_logger()


@dataclass
class Batch:
    """What one fetch brought of one topic. The last two are by partition."""

    topic: str
    records: list[ConsumerRecord] = field(default_factory=list)
    spans: dict[int, Span] = field(default_factory=dict)
    cursors: dict[int, Cursor] = field(default_factory=dict)

    @property
    def stale(self) -> bool:
        return any(cursor.stale for cursor in self.cursors.values())

    def drop(self) -> None:
        """Have its partitions read again, from the offsets that Redis holds."""
        for cursor in self.cursors.values():
            cursor.stale = True


class Reader:
    """Runs in Faust's consumer thread. Other threads only read it, or mark a cursor as stale."""

    def __init__(self, config: StreamConfig, store: Store, topics: Topics) -> None:
        self._config, self._store, self._topics = config, store, topics
        self._inputs = (config.ratings_topic, config.items_topic)
        self._assignment: Assignment | None = None
        self._detour = False
        self.partitions: list[int] = []
        self.shards: list[int] = []
        self._full_batch_at = 0.0
        # A rebalance may wait out a session twice: once for a member, once for the round.
        self._patience = STALL_SECONDS + 2 * config.session_timeout
        self._asked_at = self._kafka_down_at = time.monotonic()

    @property
    def reading(self) -> bool:
        return self._assignment is not None and time.monotonic() - self._asked_at < 5

    @property
    def behind(self) -> bool:
        """Whether records are arriving in full batches, as from a backlog."""
        return time.monotonic() - self._full_batch_at < 0.1

    def check_progress(self) -> None:
        """Faust can lose its fetcher and live on. Exiting lets a supervisor start afresh."""
        if self.reading:
            return
        try:
            self._topics.identities()
        except KafkaUnavailableError:
            self._kafka_down_at = time.monotonic()
        if time.monotonic() - max(self._asked_at, self._kafka_down_at) > self._patience:
            raise SeqrecError(
                "The consumer has stalled although Kafka answers. Restart the worker."
            )

    def on_asked(self) -> None:
        self._asked_at = time.monotonic()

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
        self._cursors = Cursors(self._config, self._store.inbox, self._topics, self._consumer)
        self._audit, self._audited_at = asyncio.create_task(asyncio.sleep(0)), 0.0
        return self._consumer

    def on_revoked(self) -> None:
        """aiokafka reports the old assignment until the new one, and then starts it elsewhere."""
        self._assignment, self.partitions, self.shards = None, [], []
        self._cursors.start_over()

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
        self._cursors.start_over()
        await asyncio.sleep(0.25)
        return []

    async def _fetch(self, inputs: list[TopicPartition]) -> list[Batch]:
        if self._detour:
            fetched, self._detour = {at: await self._read_around(at) for at in inputs}, False
        else:
            fetched = await self._consumer.getmany(*inputs, timeout_ms=250, max_records=MAX_BATCH)
        if sum(map(len, fetched.values())) >= MAX_BATCH:
            self._full_batch_at = time.monotonic()
        batches = {topic: Batch(topic) for topic in self._inputs}
        for partition in inputs:
            await self._add(batches[partition.topic], partition, fetched.get(partition, []))
        return [batch for batch in batches.values() if batch.spans]

    async def _read_around(self, partition: TopicPartition) -> list[ConsumerRecord]:
        start = await self._consumer.position(partition)
        records = await asyncio.to_thread(read_bare, self._config, partition, start, MAX_BATCH)
        if records:
            self._consumer.seek(partition, records[-1].offset + 1)
        return records

    async def _add(self, batch: Batch, at: TopicPartition, records: list[ConsumerRecord]) -> None:
        if (cursor := self._cursors.current(at)) is None:
            return
        # The position also passes transaction markers and aborted records.
        end = await self._consumer.position(at)
        if end != (cursor.stored or 0):
            batch.records += records
            batch.spans[at.partition] = Span(cursor.source, cursor.stored, end)
            batch.cursors[at.partition], cursor.stored = cursor, end

    async def _position(self, assigned: Assignment) -> list[TopicPartition]:
        """Seek where a cursor is missing or stale. Returns the input partitions of this worker."""
        inputs = [partition for partition in assigned if partition.topic in self._inputs]
        if not self.shards:
            self._take_shards(assigned - set(inputs))
        lost = [at for at in inputs if not self._cursors.current(at)]
        if lost:
            self.partitions = sorted(at.partition for at in inputs if at.topic == self._inputs[0])
            await asyncio.wait_for(self._cursors.seek(lost), 15)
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

    def _start_audit(self) -> None:
        if self._audit.done() and time.monotonic() > self._audited_at + AUDIT_SECONDS:
            self._audit.result()
            self._audit, self._audited_at = (
                asyncio.create_task(self._cursors.audit()),
                time.monotonic(),
            )
