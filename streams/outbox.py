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
    """Several threads may send at once."""

    def __init__(self, config: KafkaConfig, linger_ms: int = 0) -> None:
        self._address = config.kafka
        self._producer = Producer(
            librdkafka_settings(config)
            | {
                "enable.idempotence": True,
                "partitioner": "murmur2_random",  # as the Java client partitions
                "linger.ms": linger_ms,
                "compression.type": "lz4",
                "delivery.timeout.ms": 15_000,
                "socket.nagle.disable": True,
            }
        )

    def send(self, topic: str, records: Iterable[Record]) -> int:
        """Returns how many there were."""
        errors: list[KafkaError] = []
        sent, answered = 0, 0

        def on_delivery(error: KafkaError | None, _: Message) -> None:
            nonlocal answered
            if error:
                errors.append(error)
            answered += 1

        produce = self._producer.produce
        for key, value, headers, time in records:
            while not errors:
                try:
                    produce(topic, value, key, -1, on_delivery, timestamp=time, headers=[*headers])
                    sent += 1
                    break
                except BufferError:
                    self._producer.poll(0.01)
                except KafkaException as error:
                    errors.append(error.args[0])
            if errors:
                break
        while answered < sent:
            self._producer.poll(0.005)
        if errors:
            too_large = errors[0].code() == KafkaError.MSG_SIZE_TOO_LARGE
            raise (RecordTooLargeError if too_large else KafkaUnavailableError)(
                f"Kafka at {self._address} did not take a record for {topic}: {errors[0].str()}."
            )
        return sent
