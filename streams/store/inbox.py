"""Writes what arrives from Kafka, each batch atomically with its offsets."""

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
        self,
        spans: Sequence[Span],
        rows: Sequence[Row | RowAhead],
        dead: Sequence[DeadLetter],
        arrived: int,
    ) -> bool:
        """False, with nothing written, if a stored offset is not the one expected."""
        return self._write("write_events", spans, dead, pack(rows), arrived)

    def write_items(
        self, spans: Sequence[Span], rows: Sequence[tuple[str, Item]], dead: Sequence[DeadLetter]
    ) -> bool:
        entries = [(item_id, _json(item)) for item_id, item in rows]
        return self._write("write_items", spans, dead, pack(entries))

    def _write(
        self, script: str, spans: Sequence[Span], dead: Sequence[DeadLetter], *payload: bytes | int
    ) -> bool:
        moves = [(one.source, -1 if one.stored is None else one.stored, one.end) for one in spans]
        letters = pack([_json(letter) for letter in dead])
        token = secrets.token_hex(8)
        return bool(self._connection.run(script, pack(moves), letters, token, *payload))


def _json(value: msgspec.Struct) -> str:
    return msgspec.json.encode(value).decode()
