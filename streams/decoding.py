"""Turns records into rows for the store, or says exactly why it cannot."""

from collections.abc import Callable
from datetime import datetime
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias, TypeVar

import msgspec

from engine.errors import SeqrecError
from engine.ratings import FOREVER, Kind
from engine.scale import RatingScale
from streams.config import BUILT_IN_EVENTS, EventConfig, EventMeaning, NamedEvent
from streams.messages import MAX_ID_BYTES, Item, Rating

MAX_RECORD_BYTES = 256 * 1024
MAX_CLOCK_SKEW_MS = 24 * 3600 * 1000
# As seconds this is the year 5138 and as milliseconds 1973, so the unit is never in doubt.
FIRST_EPOCH_MS = 10**11

# User id, item id, time, rating, hidden until, kind: the fields of engine.ratings.EVENT.
Row: TypeAlias = tuple[str, str, int, float, int, int]
# The same with the record's time, for an event that is dated after its own sending.
RowAhead: TypeAlias = tuple[str, str, int, float, int, int, int]
Message = TypeVar("Message")


class BadRecordError(SeqrecError):
    """The reasons name fields, never ids, as they are kept after a user is forgotten."""


class _Rule(NamedTuple):
    kind: int
    rating: float | None  # None: the event carries its own
    hide_seconds: int


class RatingCodec:
    """Reads and writes the ratings topic, in the field names and event types of the settings."""

    def __init__(self, config: EventConfig, scale: RatingScale) -> None:
        self._scale = scale
        meanings: dict[str | None, EventMeaning] = {None: "rating", "rating": "rating"}
        meanings |= {"unrate": "unrate", "forget_user": "forget_user"}
        meanings.update([*BUILT_IN_EVENTS.items(), *config.event_types.items()])
        self._rules = {name: _rule(meaning, scale) for name, meaning in meanings.items()}
        self._paths: dict[str, list[str]] = {}
        self._parse: Callable[[bytes], Rating | None] = msgspec.json.Decoder(Rating).decode
        self.encode: Callable[[Rating], bytes] = msgspec.json.Encoder().encode
        if config.event_fields or "ignore" in meanings.values():
            self._paths = {field: [field] for field in Rating.__struct_fields__}
            self._paths |= {field: path.split(".") for field, path in config.event_fields.items()}
            self._parse, self.encode = self._parse_mapped, self._encode_mapped

    def decode(self, value: bytes | None, record_time: int, now: int) -> Row | RowAhead | None:
        """The row for a record, or None for a type that the settings ignore."""
        event = _read(self._parse, value)
        row = None if event is None else self.row(event, record_time, now)
        return (*row, record_time) if row and 0 <= record_time < row[2] else row

    def row(self, event: Rating, record_time: int, now: int) -> Row | None:
        try:
            rule = self._rules[event.type]
        except KeyError:
            raise BadRecordError(
                f"unknown type {event.type!r:.60}: add it to --event-types"
            ) from None
        if rule is None:
            return None
        kind, rating, hide_seconds = rule
        user = _id("user_id", event.user_id)
        item = "" if kind == Kind.FORGET else _id("item_id", event.item_id)
        time = _time(event.timestamp, record_time if record_time >= 0 else now, now)
        if rating is None:
            rating = self._rating(event.rating)
        hidden_until = hide_seconds and min(time // 1000 + hide_seconds, FOREVER)
        return user, item, time, rating, hidden_until, kind

    def _encode_mapped(self, event: Rating) -> bytes:
        record: dict[str, Any] = {}
        for field, value in msgspec.to_builtins(event).items():
            *parents, name = self._paths[field]
            reduce(lambda node, key: node.setdefault(key, {}), parents, record)[name] = value
        return msgspec.json.encode(record)

    def _parse_mapped(self, value: bytes) -> Rating | None:
        record = msgspec.json.decode(value, type=dict)
        fields = {field: reduce(_child, path, record) for field, path in self._paths.items()}
        # An ignored event, such as a visitor's search, may well have no user.
        if isinstance(fields["type"], str) and self._rules.get(fields["type"], True) is None:
            return None
        return msgspec.convert(fields, Rating)

    def _rating(self, value: float | str | None) -> float:
        if value is None:
            raise BadRecordError("rating is missing")
        if isinstance(value, str):
            value = _from_text(value, float, "rating is not a number")
        low, high = self._scale
        if not low <= value <= high:
            raise BadRecordError(
                f"rating {value:g} is off the scale {self._scale}: see --rating-scale"
            )
        return value


def decode_item(key: bytes | None, value: bytes | None) -> tuple[str, Item]:
    """An item's id and entry. A removed item stays out of lists, like an unavailable one."""
    item = Item(available=False) if value is None else _read(_parse_item, value)
    item_id = _read(bytes.decode, key) if item.item_id is None and key else item.item_id
    return _id("item_id", item_id), msgspec.structs.replace(item, item_id=None)


_parse_item = partial(msgspec.json.decode, type=Item)


def _read(parse: Callable[[bytes], Message], value: bytes | None) -> Message:
    if value is None:
        raise BadRecordError("the value is null")
    if len(value) > MAX_RECORD_BYTES:
        raise BadRecordError(f"the record is too large: {len(value)} bytes of {MAX_RECORD_BYTES}")
    try:
        return parse(value)
    except msgspec.DecodeError as error:
        # Python's json writes these two, though JSON has no such numbers.
        hint = "; JSON has no NaN or Infinity" if b"NaN" in value or b"Infinity" in value else ""
        raise BadRecordError(f"{error}{hint}") from None
    except UnicodeDecodeError:
        raise BadRecordError("the record is not valid UTF-8") from None
    except RecursionError:
        raise BadRecordError("the JSON is nested too deeply") from None


def _child(node: Any, key: str) -> Any:
    return node.get(key) if isinstance(node, dict) else None


def _rule(meaning: EventMeaning, scale: RatingScale) -> _Rule | None:
    if not isinstance(meaning, NamedEvent):
        return {
            "rating": _Rule(int(Kind.RATING), None, FOREVER),
            "unrate": _Rule(int(Kind.UNRATE), 0.0, 0),
            "forget_user": _Rule(int(Kind.FORGET), 0.0, 0),
            "ignore": None,
        }[meaning]
    if isinstance(meaning.hide, str):
        seconds = FOREVER if meaning.hide == "forever" else 0
    else:
        seconds = round(meaning.hide.total_seconds())
    return _Rule(int(Kind.IMPLICIT), scale.at(meaning.strength), seconds)


def _id(field: str, value: str | int | None) -> str:
    if value is None:
        raise BadRecordError(f"{field} is missing")
    text = str(value)
    # A character takes at most four bytes, so most ids need no encoding to be measured.
    if len(text) * 4 > MAX_ID_BYTES and len(text.encode()) > MAX_ID_BYTES:
        raise BadRecordError(f"{field} is longer than {MAX_ID_BYTES} bytes")
    return text


def _time(value: float | str | None, record_time: int, now: int) -> int:
    time: float
    if value is None:
        time = record_time
    elif isinstance(value, str) and ":" in value:
        moment = _from_text(value, datetime, "timestamp is not RFC 3339")
        if moment.tzinfo is None:
            raise BadRecordError("timestamp has no time zone: end it with Z or an offset")
        time = moment.timestamp() * 1000
    else:
        if isinstance(value, str):
            value = _from_text(value, float, "timestamp is neither RFC 3339 nor a number")
        time = value * 1000 if value < FIRST_EPOCH_MS else value
    if time > now + MAX_CLOCK_SKEW_MS:
        raise BadRecordError("timestamp is more than a day in the future")
    if not time >= 0:
        raise BadRecordError("timestamp is not a time since 1970")
    return round(time)


def _from_text(text: str, target: type[Message], problem: str) -> Message:
    try:
        return msgspec.convert(text, target, strict=False)
    except msgspec.ValidationError:
        raise BadRecordError(f"{problem}: {text!r:.60}") from None
