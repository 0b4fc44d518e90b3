"""Reads a topic without joining a consumer group."""

from collections.abc import Iterator

from confluent_kafka import (
    OFFSET_BEGINNING,
    OFFSET_STORED,
    Consumer,
    KafkaError,
    KafkaException,
    Message,
    TopicPartition,
)

from streams.config import KafkaConfig
from streams.kafka import KafkaUnavailableError, librdkafka_settings
from streams.topics import Topics

PATIENCE_SECONDS = 15


class Follower:
    """Starts at the topic's present end or at its start; with a group, where that left off."""

    def __init__(
        self, config: KafkaConfig, topic: str, *, from_start: bool = False, group: str | None = None
    ) -> None:
        self._topic, self._ends = topic, Topics(config).ends(topic)
        self._consumer = Consumer(
            librdkafka_settings(config)
            | {
                "group.id": group or "seqrec-follower",  # librdkafka insists on a name
                "enable.auto.commit": False,
                "auto.offset.reset": "earliest",
                "enable.partition.eof": True,
                "fetch.wait.max.ms": 100,
            }
        )
        start = OFFSET_STORED if group else OFFSET_BEGINNING
        offsets = dict.fromkeys(self._ends, start) if from_start else self._ends
        self._consumer.assign([TopicPartition(topic, *start) for start in offsets.items()])

    def poll(self, seconds: float) -> Message | None:
        message = self._consumer.poll(seconds)
        return None if message is None or message.error() else message

    def to_end(self) -> Iterator[Message]:
        """The records that the topic held when this follower was made."""
        unfinished: dict[int | None, int] = dict(self._ends.items())
        while unfinished:
            message = self._consumer.poll(PATIENCE_SECONDS)
            if message is None:
                raise KafkaUnavailableError("Kafka stopped answering. Try again.")
            if error := message.error():
                if error.code() == KafkaError._PARTITION_EOF:
                    unfinished.pop(message.partition(), None)
            elif (message.offset() or 0) < unfinished.get(message.partition(), 0):
                yield message
            else:
                unfinished.pop(message.partition(), None)

    def remember(self) -> None:
        """Note in the group that all of `to_end` has been dealt with."""
        ends = [TopicPartition(self._topic, *end) for end in self._ends.items()]
        try:
            self._consumer.commit(offsets=ends, asynchronous=False)
        except KafkaException as error:
            raise KafkaUnavailableError(
                f"The progress was not noted, so another run repeats it: {error.args[0].str()}."
            ) from None

    def close(self) -> None:
        self._consumer.close()
