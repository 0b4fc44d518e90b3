"""The agent that takes batches from Kafka into Redis."""

import asyncio
from collections.abc import AsyncIterable, Callable
from typing import Any, TypeVar

import structlog
from confluent_kafka import Message
from prometheus_client import Counter
from redis import RedisError

from streams.clock import now_ms
from streams.config import StreamConfig
from streams.cursors import Batch
from streams.dead_letters import send_dead_letters
from streams.decoding import BadRecordError, RatingCodec, decode_item
from streams.kafka import KafkaUnavailableError
from streams.outbox import Outbox
from streams.store import Store
from streams.store.activity import DeadLetter

Row = TypeVar("Row")

RECORDS = Counter("seqrec_records", "Records stored.", ["topic"])
DEAD_LETTERS = Counter("seqrec_dead_letters", "Records sent to the dead-letter topic.")

log = structlog.get_logger()


class Ingest:
    def __init__(self, config: StreamConfig, codec: RatingCodec, store: Store) -> None:
        self._config, self._codec, self._inbox = config, codec, store.inbox
        self._outbox = Outbox(config)
        self._lettered: set[tuple[str, int]] = set()

    async def agent(self, batches: AsyncIterable[Batch]) -> None:
        """A batch that is not stored is not retried here: the reader goes back to Redis' offset."""
        async for batch in batches:
            try:
                stored = not batch.cursors.stale and await self._store(batch)
            except (RedisError, KafkaUnavailableError) as error:
                log.warning("batch not stored", topic=batch.topic, cause=str(error))
                await asyncio.sleep(0.5)
                stored = False
            if not stored:
                batch.cursors.stale = True

    async def _store(self, batch: Batch) -> bool:
        """Decode; have Kafka acknowledge the dead letters; then write rows and offsets as one."""
        now, spans = now_ms(), list(batch.spans.values())
        if batch.topic == self._config.items_topic:
            items, dead = await self._decode(batch, lambda r: decode_item(r.key(), r.value()))
            stored, count = self._inbox.write_items(spans, items, dead), len(items)
        else:
            decode = self._codec.decode
            rows, dead = await self._decode(
                batch, lambda r: decode(r.value(), r.timestamp()[1], now)
            )
            arrived = min([now, *(record.timestamp()[1] for record in batch.records)])
            stored, count = self._inbox.write_events(spans, rows, dead, arrived), len(rows)
        if stored:
            RECORDS.labels(batch.topic).inc(count)
            done = {span.source for span in spans}
            self._lettered = {place for place in self._lettered if place[0] not in done}
        return stored

    async def _decode(
        self, batch: Batch, decode: Callable[[Message], Row | None]
    ) -> tuple[list[Row], list[DeadLetter]]:
        rows: list[Row] = []
        bad: list[tuple[Any, str]] = []
        for record in batch.records:
            try:
                if row := decode(record):
                    rows.append(row)
            except BadRecordError as error:
                bad.append((record, str(error)))
        return rows, await self._send_dead_letters(batch, bad) if bad else []

    async def _send_dead_letters(
        self, batch: Batch, bad: list[tuple[Any, str]]
    ) -> list[DeadLetter]:
        # While Redis refuses writes a batch comes again and again, but its letters go once.
        letters = {(batch.spans[at.partition()].source, at.offset()): (at, why) for at, why in bad}
        if unsent := [letter for place, letter in letters.items() if place not in self._lettered]:
            topic = self._config.dead_letters
            await asyncio.to_thread(send_dead_letters, self._outbox, topic, unsent)
            self._lettered.update(letters)
            DEAD_LETTERS.inc(len(unsent))
            log.warning("dead letters", count=len(unsent), first_reason=unsent[0][1])
        now = now_ms()
        return [DeadLetter(at.topic(), at.partition(), at.offset(), why, now) for at, why in bad]
