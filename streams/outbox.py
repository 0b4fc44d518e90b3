"""Sends records to Kafka, and counts them as sent only once Kafka has acknowledged every one."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer
from msgspec import Struct

from streams.clock import now_ms
from streams.config import KafkaConfig
from streams.kafka import KafkaUnavailableError, librdkafka_settings


class Record(Struct, gc=False):
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()
    time: int = 0  # epoch milliseconds; 0 stands for now


class Receipt(NamedTuple):
    records: int
    time: int  # about when Kafka had acknowledged all, in epoch milliseconds


class RecordTooLargeError(KafkaUnavailableError):
    """The topic takes no record of this size."""


class Outbox:
    """Several threads may send at once. A record is given up after `patience` seconds."""

    def __init__(self, config: KafkaConfig, linger_ms: int = 0, patience: float = 15) -> None:
        self._address = config.kafka
        self._settings = librdkafka_settings(config) | {
            "enable.idempotence": True,
            "partitioner": "murmur2_random",  # as the Java client partitions
            "linger.ms": linger_ms,
            "compression.type": "lz4",
            "delivery.timeout.ms": int(patience * 1000),
            "socket.nagle.disable": True,
        }
        self._producer = Producer(self._settings)

    def send(self, topic: str, records: Iterable[Record]) -> int:
        """Returns how many there were."""
        return self.post(topic, records)().records

    def post(self, topic: str, records: Iterable[Record]) -> Callable[[], Receipt]:
        """Start sending. The result, called in any thread, waits and ends as `send` does."""
        delivery = _Delivery(self._producer)
        delivery.start(topic, records)
        return partial(self._finish, topic, delivery)

    def _finish(self, topic: str, delivery: "_Delivery") -> Receipt:
        if (error := delivery.wait()) is None:
            return Receipt(delivery.sent, delivery.last_answer_at)
        fatal = error.fatal() or error.code() == KafkaError._FATAL
        if fatal and self._producer is delivery.producer:
            self._producer = Producer(self._settings)  # an idempotent producer never recovers
        too_large = error.code() == KafkaError.MSG_SIZE_TOO_LARGE
        raise (RecordTooLargeError if too_large else KafkaUnavailableError)(
            f"Kafka at {self._address} did not take a record for {topic}: {error.str()}."
        )


class _Delivery:
    """Waits for its own records alone, where `flush` would wait for every thread's."""

    def __init__(self, producer: Producer) -> None:
        self.producer, self.sent = producer, 0
        self._answers: list[KafkaError | None] = []
        self._started = now_ms()
        self._last: Message | None = None

    @property
    def last_answer_at(self) -> int:
        return self._started + round(
            1000 * ((self._last is not None and self._last.latency()) or 0)
        )

    def start(self, topic: str, records: Iterable[Record]) -> None:
        produce, note = self.producer.produce, self._answers.append

        def on_delivery(error: KafkaError | None, message: Message) -> None:
            self._last = message
            note(error)

        for record in records:
            headers: Any = [*record.headers] if record.headers else None
            while True:
                try:
                    produce(
                        topic, record.value, record.key, -1, on_delivery, None, record.time, headers
                    )
                    self.sent += 1
                    break
                except BufferError:
                    self.producer.poll(0.01)
                    if any(self._answers):
                        return
                except KafkaException as failure:
                    self.sent += 1
                    note(failure.args[0])
                    return

    def wait(self) -> KafkaError | None:
        """The first error, once every record has its answer."""
        while len(self._answers) < self.sent:
            self.producer.poll(0.005)
        return next(filter(None, self._answers), None)
