"""Reads a worker's input partitions, each from the offset that Redis holds."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

import structlog
from confluent_kafka import Consumer, KafkaError, KafkaException, Message, TopicPartition

from engine.errors import SeqrecError
from streams.config import StreamConfig
from streams.kafka import KafkaUnavailableError, Partition, librdkafka_settings, raise_if_lasting
from streams.store.inbox import Inbox, Span, source_name
from streams.topics import TIMEOUT, Topics

# Redis serves nobody else while it writes a batch.
MAX_BATCH = 2000
WAIT_SECONDS = 0.1
# librdkafka goes on silently into a new topic of the same name, but only after this pause. So a
# record is of the topic that was seen less than this long before it arrived.
BACKOFF_SECONDS = 0.5

FETCHING = {
    "enable.auto.commit": False,
    "enable.auto.offset.store": False,
    "auto.offset.reset": "error",
    "check.crcs": True,
    "isolation.level": "read_committed",
    # The end of a partition may lie past transaction markers, or aborted or compacted records.
    "enable.partition.eof": True,
    "fetch.wait.max.ms": 100,
    "fetch.error.backoff.ms": int(BACKOFF_SECONDS * 1000),
    # A short read-ahead bounds the memory under a backlog, and is soon topped up.
    "queued.max.messages.kbytes": 1024,
    "max.partition.fetch.bytes": 128 * 1024,
    "fetch.queue.backoff.ms": 5,
}

log = structlog.get_logger()


@dataclass
class Cursor:
    source: str
    stored: int | None  # the offset that Redis holds once all fetched batches are written
    doubt: tuple[int | None, int | None] | None = None


class Batch(NamedTuple):
    """What one fetch brought of one topic."""

    topic: str
    records: list[Message]
    spans: dict[int, Span]  # by partition
    cursors: "Cursors"


class Cursors:
    """Once they are stale they are replaced, with their consumer and all that it read ahead."""

    def __init__(self, config: StreamConfig, inbox: Inbox, topics: Topics) -> None:
        self._config, self._inbox, self._topics = config, inbox, topics
        group = {"group.id": config.key_prefix}  # which it does not join
        self._consumer = Consumer(librdkafka_settings(config) | FETCHING | group)
        self._cursors: dict[Partition, Cursor] = {}
        self._identities: dict[str, str] = {}
        self._topics_seen_at, self.stale = 0.0, False

    def seek(self, partitions: list[Partition]) -> None:
        offsets = self._inbox.offsets()
        identities = self._identities = self._topics.identities()
        firsts, ends = (self._topics.offsets(partitions, oldest=which) for which in (True, False))
        starts = []
        for topic, number in partitions:
            source = source_name(identities[topic], number)
            stored, first = offsets.get(source), firsts[topic, number]
            if first > (stored or 0):
                self._check_missing(topic, number, stored, first)
            # An offset past the end means that Kafka lost its tail. Reading twice does no harm.
            start = max(stored, first) if stored and stored <= ends[topic, number] else first
            starts.append(TopicPartition(topic, number, start))
            self._cursors[topic, number] = Cursor(source, stored)
        self._consumer.assign(starts)

    def fetch(self) -> list[Batch]:
        """All that has arrived, as soon as there is anything. It is void if they are then stale."""
        if (first := self._consumer.poll(WAIT_SECONDS)) is None:
            return []
        events = [first, *self._consumer.consume(MAX_BATCH - 1, 0)]
        if time.monotonic() > self._topics_seen_at + BACKOFF_SECONDS:
            self.check_topics()
        return self._batches(events)

    def _batches(self, events: list[Any]) -> list[Batch]:
        records: dict[str, list[Message]] = {}
        ends: dict[Partition, int] = {}
        for event in events:
            topic, error = event.topic(), event.error()
            if error is None:
                records.setdefault(topic, []).append(event)
            elif error.code() != KafkaError._PARTITION_EOF:
                raise_if_lasting(error)
                raise KafkaUnavailableError(error.str())
            ends[topic, event.partition()] = event.offset() + (error is None)
        spans: dict[str, dict[int, Span]] = {}
        for (topic, number), end in ends.items():
            cursor = self._cursors[topic, number]
            if topic in records or end != (cursor.stored or 0):
                spans.setdefault(topic, {})[number] = Span(cursor.source, cursor.stored, end)
                cursor.stored = end
        return [Batch(topic, records.get(topic, []), spans[topic], self) for topic in spans]

    def check_topics(self) -> None:
        """Go stale if a topic was deleted and made again. This may run beside `fetch`."""
        asked_at = time.monotonic()
        if self._topics.identities() == self._identities:
            self._topics_seen_at = asked_at
        else:
            self.stale = True

    def check_offsets(self) -> dict[Partition, int]:
        """Likewise if Redis changed while a partition was quiet. Returns Redis' offsets."""
        offsets, done = self._inbox.offsets(), {}
        for partition, cursor in self._cursors.items():
            # A batch on its way makes the two differ, but not in the same way twice.
            pair = (offsets.get(cursor.source), cursor.stored)
            if pair[0] != pair[1] and pair == cursor.doubt:
                self.stale = True
            cursor.doubt = pair
            if cursor.source in offsets:
                done[partition] = offsets[cursor.source]
        return {} if self.stale else done

    def close(self) -> None:
        self.stale = True
        self._consumer.close()

    def _check_missing(self, topic: str, number: int, stored: int | None, first: int) -> None:
        # With no offset in Redis or in the group, this is a first start on an older topic.
        if stored is None and not self._committed(TopicPartition(topic, number)):
            return
        problem = (
            f"Redis lacks offsets {stored or 0} to {first - 1} of {topic} partition "
            f"{number}, and Kafka no longer has them."
        )
        if not self._config.accept_missing_events:
            raise SeqrecError(
                f"{problem} Restore a newer Redis backup, or start once with "
                "--accept-missing-events to go on without them."
            )
        log.warning(problem)

    def _committed(self, partition: TopicPartition) -> bool:
        try:
            (found,) = self._consumer.committed([partition], TIMEOUT)
        except KafkaException as failure:
            raise KafkaUnavailableError(failure.args[0].str()) from None
        if found.error:
            raise KafkaUnavailableError(found.error.str())
        return found.offset >= 0
