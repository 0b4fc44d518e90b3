"""Makes Faust hand an agent one event for each fetched batch, starting where Redis says.

Faust spends four tasks on a record, and acknowledges events that failed. Here it acknowledges
nothing: a batch names the offsets that it spans, and Redis takes only the spans that come next.
Whatever Faust drops, in a rebalance or otherwise, is therefore read again.

This is the one module that touches Faust's private parts.
"""

import asyncio
import logging
from typing import Any

import faust
import uvloop
from aiokafka import AIOKafkaConsumer
from faust.app import BootStrategy
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from streams.reader import Reader

# Faust's services log each step of their lives under the module that defines their class.
logging.getLogger(__name__).setLevel(logging.WARNING)


class _WithoutProducer(BootStrategy):
    enable_kafka_producer = False  # Faust's producer ignores failed deliveries


class BatchingApp(faust.App):
    reader: Reader

    BootStrategy = _WithoutProducer

    def _new_transport(self) -> driver.Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        """There are no tables to keep on disk."""


class _ConsumerThread(driver.AIOKafkaConsumerThread):
    app: BatchingApp

    def _create_worker_consumer(self, transport: driver.Transport) -> AIOKafkaConsumer:
        return self.app.reader.connect()

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        self.app.reader.on_revoked()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        self.app.reader.on_assigned()
        await super().on_partitions_assigned(assigned, generation_id)

    async def seek_to_committed(self) -> dict[TP, int]:
        return {}  # the reader seeks to the offsets in Redis

    async def _fetch_records(
        self,
        consumer: AIOKafkaConsumer,
        active_partitions: set[TP],
        timeout: float | None = None,
        max_records: int | None = None,
    ) -> dict[TP, list[Any]]:
        if not self.consumer.flow_active:
            await asyncio.sleep(0.01)
            return {}
        # Faust routes by partition, so a batch travels under the name of one of its own.
        return {TP(one.topic, min(one.spans)): [one] for one in await self.app.reader.fetch()}

    def highwater(self, tp: TP) -> int:
        return 0  # Faust asks from another thread, which fails in mid-rebalance

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check of progress reads its acknowledgements. The reader has its own."""


class _Consumer(driver.Consumer):
    app: BatchingApp

    def _new_consumer_thread(self) -> _ConsumerThread:
        return _ConsumerThread(
            self, loop=self.loop, thread_loop=uvloop.new_event_loop(), beacon=self.beacon
        )

    async def _wait_next_records(self, timeout: float) -> Any:
        self.app.reader.on_asked()  # also in a worker that has no partition
        return await super()._wait_next_records(timeout)

    def _to_message(self, tp: TP, record: Any) -> ConsumerMessage:
        # Faust drops a message whose offset is below the last, as after a rewind: all have 0.
        generation = self.app.consumer_generation_id
        return ConsumerMessage(
            *tp, 0, 0.0, 0, None, None, record, None, 0, 0, tp, generation_id=generation
        )

    def on_buffer_full(self, tp: TP) -> None:
        """Wait for room in the agent's queue. Faust would pause, and then sleep for a second."""


class _Transport(driver.Transport):
    Consumer = _Consumer
