"""A worker's place in the consumer group, which shares out the partitions."""

from contextlib import closing, suppress
from threading import Event

from confluent_kafka import Consumer, KafkaException, TopicPartition

from streams.config import StreamConfig
from streams.kafka import Partition, librdkafka_settings, raise_if_lasting


class Group:
    """Its consumer reads nothing, so a rebalance never waits for a batch, or moves an offset."""

    def __init__(self, config: StreamConfig) -> None:
        self._config = config
        # None during a rebalance, and a new list after each.
        self.assigned: list[Partition] | None = None
        # Copied to Kafka for its own lag tools, and to tell a first start from an emptied Redis.
        self.done: dict[Partition, int] = {}

    def run(self, stopping: Event) -> None:
        config, session_ms = self._config, int(self._config.session_timeout * 1000)
        settings = librdkafka_settings(config) | {
            "group.id": config.key_prefix,
            "enable.auto.commit": False,
            "partition.assignment.strategy": "roundrobin",
            "session.timeout.ms": session_ms,
            "max.poll.interval.ms": session_ms,  # also how long a rebalance waits for a member
            "heartbeat.interval.ms": min(session_ms // 4, 1000),
            "topic.metadata.refresh.interval.ms": 4000,  # how soon added partitions are found
        }
        with closing(Consumer(settings)) as member:
            # The output's partitions are not read, but name the shards of users.
            topics = [config.ratings_topic, config.items_topic, config.recommendations_topic]
            member.subscribe(topics, on_assign=self._on_assign, on_revoke=self._on_revoke)
            while not stopping.is_set():
                if (event := member.poll(0.1)) is not None:
                    raise_if_lasting(event.error())
                self._commit(member)

    def _on_assign(self, member: Consumer, partitions: list[TopicPartition]) -> None:
        member.assign([])
        self.assigned = [(one.topic, one.partition) for one in partitions]

    def _on_revoke(self, *_: object) -> None:
        self.assigned = None

    def _commit(self, member: Consumer) -> None:
        done, self.done = self.done, {}
        if done:
            with suppress(KafkaException):
                member.commit(offsets=[TopicPartition(*at, end) for at, end in done.items()])
