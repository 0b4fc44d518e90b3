"""Writes what arrives from Kafka, each batch atomically with its offset."""

import secrets
from collections.abc import Sequence
from typing import NamedTuple

import msgspec
from msgspec.msgpack import encode as pack

from streams.decoding import Row, RowAhead
from streams.messages import Item
from streams.store.activity import DeadLetter
from streams.store.connection import Connection


class Span(NamedTuple):
    """The stretch of a partition that a batch covers."""

    source: str
    stored: int | None  # the offset that Redis must hold for the write to be taken
    end: int


def source_name(topic_identity: str, partition: int) -> str:
    """Offsets go by a topic's id, as they mean nothing in a new topic of the same name."""
    return f"{topic_identity}:{partition}"


class Inbox:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def offsets(self) -> dict[str, int]:
        """The next offset to read from each source."""
        stored = self._connection.redis.hgetall(self._connection.keys.offsets)
        return {source.decode(): int(offset) for source, offset in stored.items()}

    def write_events(
        self, span: Span, rows: Sequence[Row | RowAhead], dead: Sequence[DeadLetter], arrived: int
    ) -> bool:
        """False, with nothing written, if the stored offset is not the one expected."""
        return self._write("write_events", span, dead, pack(rows), arrived)

    def write_items(
        self, span: Span, rows: Sequence[tuple[str, Item]], dead: Sequence[DeadLetter]
    ) -> bool:
        entries = [(item_id, _json(item)) for item_id, item in rows]
        return self._write("write_items", span, dead, pack(entries))

    def _write(
        self, script: str, span: Span, dead: Sequence[DeadLetter], *payload: bytes | int
    ) -> bool:
        stored = "" if span.stored is None else span.stored
        letters = pack([_json(letter) for letter in dead])
        token = secrets.token_hex(8)
        return bool(
            self._connection.run(script, span.source, stored, span.end, letters, token, *payload)
        )


def _json(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()
