"""Sends records to Kafka, and returns only once Kafka has acknowledged every one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streams.config import KafkaConfig
from streams.kafka import KafkaUnavailableError, librdkafka_settings


class Record(NamedTuple):
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes | None]] = ()
    time: int = 0  # epoch milliseconds; 0 stands for now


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
        try:
            return _deliver(self._producer, topic, records)
        except KafkaException as failure:
            error = failure.args[0]
        if error.fatal() or error.code() == KafkaError._FATAL:
            self._producer = Producer(self._settings)  # an idempotent producer never recovers
        too_large = error.code() == KafkaError.MSG_SIZE_TOO_LARGE
        raise (RecordTooLargeError if too_large else KafkaUnavailableError)(
            f"Kafka at {self._address} did not take a record for {topic}: {error.str()}."
        )


def _deliver(producer: Producer, topic: str, records: Iterable[Record]) -> int:
    """Waits for its own records alone, where `flush` would wait for every thread's."""
    errors: list[KafkaError] = []
    sent, answered = 0, 0

    def on_delivery(error: KafkaError | None, _: Message) -> None:
        nonlocal answered
        if error:
            errors.append(error)
        answered += 1

    try:
        for key, value, headers, time in records:
            while not errors:
                try:
                    producer.produce(
                        topic, value, key, -1, on_delivery, timestamp=time, headers=[*headers]
                    )
                    sent += 1
                    break
                except BufferError:
                    producer.poll(0.01)
    finally:
        while answered < sent:
            producer.poll(0.005)
    if errors:
        raise KafkaException(errors[0])
    return sent
