"""Creates the topics, checks their settings, and reports their extent."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from confluent_kafka import (
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, OffsetSpec, ResourceType
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from engine.errors import SeqrecError
from streams.config import KafkaConfig
from streams.kafka import KafkaUnavailableError, Partition, librdkafka_settings

TIMEOUT = 10.0
DAY_MS = 24 * 3600 * 1000
# Without a bound on the lag, a quiet topic would keep a forgotten user's lists for ever.
COMPACTED = {"cleanup.policy": "compact", "max.compaction.lag.ms": str(DAY_MS)}


class Topics:
    def __init__(self, config: KafkaConfig) -> None:
        self._config = config
        self._last_error: KafkaError | None = None
        self._admin = self._connect()

    def ensure(self) -> None:
        """Create the topics that are missing, and refuse those that would lose data."""
        config = self._config
        wanted = {
            config.ratings_topic: (config.partitions, {}),
            config.items_topic: (1, COMPACTED),
            config.recommendations_topic: (config.partitions, COMPACTED),
            config.dead_letters: (1, {"retention.ms": str(30 * DAY_MS)}),
        }
        with self._asking():
            cluster = self._admin.list_topics(timeout=TIMEOUT)
            replicas = min(3, len(cluster.brokers))
            in_sync = {"min.insync.replicas": str(max(1, replicas - 1))}
            for name, (partitions, settings) in wanted.items():
                if name not in cluster.topics:
                    self._create(NewTopic(name, partitions, replicas, config=settings | in_sync))
        self._check_settings()

    def identities(self) -> dict[str, str]:
        """Kafka's own id of each input topic, which changes when it is deleted and made again."""
        found = self._describe(self._config.ratings_topic, self._config.items_topic)
        return {name: str(topic.topic_id) for name, topic in found.items()}

    def partitions(self, topic: str) -> list[int]:
        return [partition.id for partition in self._describe(topic)[topic].partitions]

    def ends(self, topic: str) -> dict[int, int]:
        """For each partition, the offset after its last committed record."""
        found = self.offsets([(topic, number) for number in self.partitions(topic)], oldest=False)
        return {number: offset for (_, number), offset in found.items()}

    def offsets(self, partitions: list[Partition], *, oldest: bool) -> dict[Partition, int]:
        """The oldest that Kafka still has, or the one after the last committed record."""
        if not partitions:
            return {}
        which = OffsetSpec.earliest() if oldest else OffsetSpec.latest()  # type: ignore[no-untyped-call]
        wanted = {TopicPartition(*partition): which for partition in partitions}
        with self._asking():
            answers = self._admin.list_offsets(
                wanted, isolation_level=IsolationLevel.READ_COMMITTED, request_timeout=TIMEOUT
            )
            return {(at.topic, at.partition): got.result().offset for at, got in answers.items()}

    def _describe(self, *topics: str) -> dict[str, Any]:
        with self._asking():
            answers = self._admin.describe_topics(
                TopicCollection(list(topics)), request_timeout=TIMEOUT
            )
            return {name: answer.result() for name, answer in answers.items()}

    def _create(self, topic: NewTopic) -> None:
        try:
            self._admin.create_topics([topic], request_timeout=TIMEOUT)[topic.topic].result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise

    # A new topic takes a moment to reach every broker.
    @retry(
        retry=retry_if_exception_type(KafkaUnavailableError),
        stop=stop_after_delay(TIMEOUT),
        wait=wait_fixed(0.1),
        reraise=True,
    )
    def _check_settings(self) -> None:
        config = self._config
        policies = {
            config.ratings_topic: "delete",
            config.items_topic: "compact",
            config.recommendations_topic: "compact",
        }
        resources = [ConfigResource(ResourceType.TOPIC, name) for name in policies]
        with self._asking():
            answers = self._admin.describe_configs(resources, request_timeout=TIMEOUT)
            found = {key.name: got.result()["cleanup.policy"].value for key, got in answers.items()}
        for name, policy in policies.items():
            if found[name] != policy:
                raise SeqrecError(
                    f"Topic {name} has cleanup.policy={found[name]}, under which Kafka drops "
                    f"records that are still needed. Set cleanup.policy={policy}, or name "
                    "another topic."
                )
            self.ends(name)

    def _connect(self) -> AdminClient:
        try:
            return AdminClient(librdkafka_settings(self._config), error_cb=self._note)
        except KafkaException as error:
            raise SeqrecError(
                f"Check --kafka-ca and --kafka-certificate: {error.args[0].str()}"
            ) from None

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._last_error = error

    @contextmanager
    def _asking(self) -> Iterator[None]:
        admin = self._admin  # kept alive while it is asked, should another thread replace it
        try:
            yield
        except KafkaException as error:
            # A refused password or certificate is told only to the error callback.
            admin.poll(0)
            if error.args[0].code() == KafkaError._TIMED_OUT:
                # A client that has once seen no controller may wait for one for ever.
                self._admin = self._connect()
            cause, self._last_error = self._last_error or error.args[0], None
            raise KafkaUnavailableError(
                f"Kafka at {self._config.kafka}: {cause.str()}. Check --kafka and its "
                "credentials, or start the servers with `seqrec up`."
            ) from None
