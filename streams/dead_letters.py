"""Moves records that cannot be used to the dead-letter topic, and back."""

from collections.abc import Iterator
from contextlib import closing
from typing import Any

from confluent_kafka import Message

from streams.config import KafkaConfig
from streams.following import Follower
from streams.outbox import Outbox, Record, RecordTooLargeError

CUT_TO_BYTES = 1024
FACTS = ("reason", "topic", "partition", "offset", "timestamp")


def send_dead_letters(outbox: Outbox, topic: str, bad: list[tuple[Message, str]]) -> None:
    """A record that is too large for the topic goes there cut short, and marked as such."""
    try:
        outbox.send(topic, (_letter(record, reason, cut=False) for record, reason in bad))
    except RecordTooLargeError:
        if len(bad) == 1:
            outbox.send(topic, [_letter(*bad[0], cut=True)])
        else:
            for one in bad:
                send_dead_letters(outbox, topic, [one])


def resend(config: KafkaConfig, group: str) -> tuple[int, int]:
    """Send the ratings that `group` has not sent yet. Returns how many were sent and left out."""
    follower = Follower(config, config.dead_letters, from_start=True, group=group)
    left = 0

    def originals() -> Iterator[Record]:
        nonlocal left
        for letter in follower.to_end():
            headers: Any = letter.headers() or []
            facts = dict(headers[-len(FACTS) :])
            if facts.keys() == set(FACTS) and facts["topic"] == config.ratings_topic.encode():
                time = max(int(facts["timestamp"]), 0)
                yield Record(letter.key(), letter.value(), headers[: -len(FACTS)], time)
            else:
                left += 1

    with closing(follower):
        sent = Outbox(config, linger_ms=2).send(config.ratings_topic, originals())
        follower.remember()
    return sent, left


def _letter(record: Message, reason: str, *, cut: bool) -> Record:
    facts = (reason, record.topic(), record.partition(), record.offset(), record.timestamp()[1])
    headers = [(name, str(fact).encode()) for name, fact in zip(FACTS, facts, strict=True)]
    if cut:
        key, value = (part and part[:CUT_TO_BYTES] for part in (record.key(), record.value()))
        return Record(key, value, [*headers, ("truncated", b"true")])
    # Ours come last, where Kafka's clients look for a header that occurs twice.
    return Record(record.key(), record.value(), [*_headers(record), *headers])


def _headers(record: Message) -> Any:
    try:
        return record.headers() or []
    except (UnicodeDecodeError, SystemError):
        return []  # the client cannot pass a header whose name is not UTF-8
