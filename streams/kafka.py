"""How Kafka is reached, and which of its errors are worth waiting out."""

import logging
from typing import Any, TypeAlias

from confluent_kafka import KafkaError

from engine.errors import SeqrecError
from streams.config import KafkaConfig

Partition: TypeAlias = tuple[str, int]

_REFUSALS = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.INCONSISTENT_GROUP_PROTOCOL,
    KafkaError.INVALID_GROUP_ID,
    KafkaError.INVALID_SESSION_TIMEOUT,
}
_UNREADABLE = {
    KafkaError._FATAL,
    KafkaError._BAD_MSG,
    KafkaError._BAD_COMPRESSION,
    KafkaError._NOT_IMPLEMENTED,
    KafkaError.INVALID_MSG,
    KafkaError.MSG_SIZE_TOO_LARGE,
    KafkaError.UNSUPPORTED_VERSION,
}


class KafkaUnavailableError(SeqrecError):
    """Kafka did not answer, or did not take a record."""


def librdkafka_settings(config: KafkaConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "bootstrap.servers": config.kafka,
        "security.protocol": config.security_protocol,
        "client.id": "seqrec",
        "allow.auto.create.topics": False,
        "reconnect.backoff.max.ms": 1000,
        "logger": logging.getLogger("librdkafka"),
    }
    if config.kafka_ca:
        settings["ssl.ca.location"] = str(config.kafka_ca)
    if config.kafka_certificate:
        settings["ssl.certificate.location"] = str(config.kafka_certificate)
        settings["ssl.key.location"] = str(config.kafka_certificate)
    if config.kafka_password:
        settings["sasl.mechanism"] = config.kafka_mechanism
        settings["sasl.username"] = config.kafka_username
        settings["sasl.password"] = config.kafka_password.get_secret_value()
    return settings


def raise_if_lasting(error: KafkaError | None) -> None:
    """For a consumer's errors. It gets over the others by itself, or by starting over."""
    if error and (error.fatal() or error.code() in _UNREADABLE):
        raise SeqrecError(f"Kafka's answer cannot be read: {error.str()}. Check the broker's log.")
    if error and error.code() in _REFUSALS:
        raise SeqrecError(
            f"Kafka refuses this worker: {error.str()}. Check its ACLs, --key-prefix and "
            "--session-timeout."
        )
