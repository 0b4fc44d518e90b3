"""Settings of the live path."""

from datetime import timedelta
from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, model_validator

LOCAL_KAFKA_PORT = 19092
LOCAL_REDIS_PORT = 16379

Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]


class RedisConfig(BaseModel, extra="forbid"):
    redis: SecretStr = Field(
        SecretStr(f"redis://127.0.0.1:{LOCAL_REDIS_PORT}"),
        description="Redis URL: redis://, rediss://, unix://, or "
        "redis+sentinel://HOST:PORT,HOST:PORT/SERVICE. By default the one that `up` starts.",
    )
    key_prefix: Name = Field(
        "seqrec", description="Starts every Redis key, and the consumer group's name."
    )
    feed_size: int = Field(
        1_000_000, ge=1, description="Changes kept for workers to catch up on without reloading."
    )


class KafkaConfig(BaseModel, extra="forbid"):
    kafka: str = Field(
        f"127.0.0.1:{LOCAL_KAFKA_PORT}",
        pattern=r"^[^,/\s]+:\d{1,5}(,[^,/\s]+:\d{1,5})*$",
        description="Kafka brokers, as HOST:PORT with commas between.",
    )
    kafka_tls: bool | None = Field(
        None, description="Encrypt Kafka traffic. On when a user name or a certificate is given."
    )
    kafka_ca: FilePath | None = Field(
        None, description="PEM file of the CA that signed the brokers."
    )
    kafka_certificate: FilePath | None = Field(
        None, description="PEM file with a client certificate and its key."
    )
    kafka_username: str | None = Field(None, description="SASL user name.")
    kafka_password: SecretStr | None = Field(None, description="SASL password.")
    kafka_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = Field(
        "SCRAM-SHA-512", description="SASL mechanism."
    )
    ratings_topic: Name = Field("ratings", description="The topic that ratings arrive on.")
    items_topic: Name = Field("items", description="The topic that holds the catalog.")
    recommendations_topic: Name = Field("recommendations", description="The topic for lists.")
    dead_letter_topic: Name | None = Field(
        None, description="The topic for bad records. By default RATINGS_TOPIC.dead-letter."
    )
    partitions: int = Field(
        8, ge=1, le=1000, description="Partitions of the ratings and list topics, when created."
    )

    @property
    def dead_letters(self) -> str:
        return self.dead_letter_topic or f"{self.ratings_topic}.dead-letter"

    @property
    def security_protocol(self) -> str:
        implied = bool(self.kafka_username or self.kafka_ca or self.kafka_certificate)
        encrypted = implied if self.kafka_tls is None else self.kafka_tls
        return ("SASL_" if self.kafka_username else "") + ("SSL" if encrypted else "PLAINTEXT")

    @model_validator(mode="after")
    def _check_kafka(self) -> Self:
        if (self.kafka_username is None) != (self.kafka_password is None):
            raise ValueError("give both --kafka-username and --kafka-password, or neither")
        topics = {self.ratings_topic, self.items_topic, self.recommendations_topic}
        if len(topics | {self.dead_letters}) < 4:
            raise ValueError("the four topics need four different names")
        return self


class NamedEvent(BaseModel):
    """An event, such as a view, that stands in for a rating."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    strength: float = Field(ge=0, le=1, description="Its place on the rating scale, from 0 to 1.")
    hide: Literal["never", "forever"] | Annotated[timedelta, Field(gt=timedelta())] = Field(
        "never", description="How long it keeps the item out of that user's lists."
    )


EventField = Literal["user_id", "item_id", "rating", "timestamp", "type"]
EventMeaning = NamedEvent | Literal["rating", "unrate", "forget_user", "ignore"]

BUILT_IN_EVENTS: dict[str, EventMeaning] = {
    "view": NamedEvent(strength=0.6),
    "purchase": NamedEvent(strength=0.9, hide="forever"),
}


class EventConfig(BaseModel, extra="forbid"):
    event_types: dict[str, EventMeaning] = Field(
        {},
        description="Event types beside view and purchase, or in their place, as JSON: "
        '{"cart": {"strength": 0.8, "hide": "P1D"}, "search": "ignore"}.',
    )
    event_fields: dict[EventField, str] = Field(
        {}, description='Where your events hold each field, as JSON: {"user_id": "customer.id"}.'
    )


class PublishConfig(BaseModel, extra="forbid"):
    top_n: int = Field(10, ge=1, le=100, description="Items in a published list.")
    max_list_age: float = Field(
        3600, gt=0, description="Seconds after which an active user's list is made again."
    )
    active_days: float = Field(
        30, ge=0, description="Days after a user's last event for which their list is refreshed."
    )
    refresh_rate: float = Field(
        200, gt=0, description="The most lists a second that a worker refreshes for their age."
    )


class StreamConfig(RedisConfig, KafkaConfig, EventConfig, PublishConfig):
    session_timeout: float = Field(
        6, ge=2, le=300, description="Seconds of silence after which a worker's share moves on."
    )
    accept_missing_events: bool = Field(
        False, description="Go on although Kafka has deleted events that Redis lacks."
    )


class MonitoringConfig(BaseModel, extra="forbid"):
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        "info", description="The least that is logged. Logs are JSON lines, except on a terminal."
    )
    metrics_host: str = Field(
        "127.0.0.1", description="The address of a worker's or trainer's metrics and probes."
    )
    metrics_port: int = Field(
        0, ge=0, le=65535, description="Their port. 0 takes a free one, which is logged."
    )
