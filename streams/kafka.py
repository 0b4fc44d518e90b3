"""Connection settings for the two Kafka clients: librdkafka, and aiokafka under Faust."""

import logging
import ssl
from typing import Any

from engine.errors import SeqrecError
from streams.config import KafkaConfig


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


def aiokafka_settings(config: KafkaConfig) -> dict[str, Any]:
    settings: dict[str, Any] = {
        "bootstrap_servers": config.kafka,
        "security_protocol": config.security_protocol,
        "client_id": "seqrec",
    }
    if config.security_protocol.endswith("SSL"):
        settings["ssl_context"] = context = ssl.create_default_context(cafile=config.kafka_ca)
        if config.kafka_certificate:
            context.load_cert_chain(config.kafka_certificate)
    if config.kafka_password:
        settings["sasl_mechanism"] = config.kafka_mechanism
        settings["sasl_plain_username"] = config.kafka_username
        settings["sasl_plain_password"] = config.kafka_password.get_secret_value()
    return settings
