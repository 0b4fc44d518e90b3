import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.ratings import FOREVER, Kind
from engine.scale import RatingScale
from streams.config import EventConfig
from streams.decoding import BadRecordError, RatingCodec, decode_item
from streams.messages import Item, Rating

NOW, RECORD_TIME = 1_800_000_000_000, 1_750_000_000_000
SCALE = RatingScale(0, 5)
GOOD = {"user_id": "u", "item_id": "i", "rating": 4}


def decode(event, **config):
    value = json.dumps(event).encode() if isinstance(event, dict) else event
    return RatingCodec(EventConfig(**config), SCALE).decode(value, RECORD_TIME, NOW)


def test_a_plain_rating():
    assert decode(GOOD | {"other": [1]}) == ("u", "i", RECORD_TIME, 4, FOREVER, Kind.RATING)


@pytest.mark.parametrize(
    "timestamp",
    [
        1_700_000_000.5,
        1_700_000_000_500,
        "1700000000.5",
        "1700000000500",
        "2023-11-14T22:13:20.5Z",
        "2023-11-14t22:13:20.500z",
        "2023-11-14 23:13:20.5+01:00",
        "2023-11-14T22:13:20.500000001Z",
    ],
)
def test_each_way_to_write_a_time(timestamp):
    assert decode(GOOD | {"timestamp": timestamp})[2] == 1_700_000_000_500


def test_ids_are_text_and_a_rating_may_be():
    row = decode({"user_id": 2**70, "item_id": "007", "rating": "4.5"})
    assert (row[0], row[1], row[3]) == (str(2**70), "007", 4.5)


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (None, "null"),
        (b"", "truncated"),
        (b"{", "truncated"),
        (b"[1]", "Expected `object`"),
        (b"null", "Expected `object`"),
        (b'{"user_id": "\xff", "item_id": "i", "rating": 1}', "UTF-8"),
        (b'{"user_id": "\\ud800", "item_id": "i", "rating": 1}', "surrogate"),
        (b'{"x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested"),
        (GOOD | {"pad": "x" * 300_000}, "too large"),
        ({"item_id": "i", "rating": 4}, "user_id"),
        (GOOD | {"user_id": None}, "user_id"),
        (GOOD | {"user_id": ""}, "user_id"),
        (GOOD | {"user_id": True}, "user_id"),
        (GOOD | {"user_id": 1.5}, "user_id"),
        (GOOD | {"user_id": "x" * 257}, "user_id"),
        (GOOD | {"item_id": "é" * 129}, "item_id is longer than 256 bytes"),
        (GOOD | {"item_id": 10**300}, "item_id is longer than 256 bytes"),
        (GOOD | {"item_id": None}, "item_id is missing"),
        (GOOD | {"rating": None}, "rating is missing"),
        (GOOD | {"rating": True}, "rating"),
        (GOOD | {"rating": "good"}, "rating is not a number"),
        (GOOD | {"rating": float("nan")}, "NaN"),
        (GOOD | {"rating": float("inf")}, "Infinity"),
        (GOOD | {"rating": "NaN"}, "off the scale"),
        (GOOD | {"rating": 5.01}, "off the scale 0:5"),
        (GOOD | {"rating": -1}, "off the scale 0:5"),
        (GOOD | {"timestamp": "2999-01-01T00:00:00Z"}, "future"),
        (GOOD | {"timestamp": 1_700_000_000_000_000}, "future"),
        (GOOD | {"timestamp": 10**400}, "future"),
        (GOOD | {"timestamp": -5}, "1970"),
        (GOOD | {"timestamp": "nan"}, "1970"),
        (GOOD | {"timestamp": "2023-11-14T22:13:20"}, "no time zone"),
        (GOOD | {"timestamp": "yesterday"}, "timestamp"),
        (GOOD | {"type": "wink"}, "unknown type 'wink'"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_a_bad_record_names_its_cause(event, cause):
    with pytest.raises(BadRecordError, match=cause):
        decode(event)


def test_named_events():
    types = {
        "milk": {"strength": 1, "hide": "P7D"},
        "view": {"strength": 0.5},
        "review": "rating",
        "search": "ignore",
    }

    def row(name, **fields):
        event = {"user_id": "u", "item_id": "i", "timestamp": 1000, "type": name, **fields}
        return decode(event, event_types=types)[3:]

    assert row("view") == (2.5, 0, Kind.IMPLICIT)
    assert row("purchase") == (4.5, FOREVER, Kind.IMPLICIT)
    assert row("milk") == (5, 1000 + 7 * 86400, Kind.IMPLICIT)
    assert row("review", rating=2) == (2, FOREVER, Kind.RATING)
    assert row("unrate")[2] == Kind.UNRATE
    assert decode({"type": "search"}, event_types=types) is None
    assert decode({"user_id": "u", "type": "forget_user"})[5] == Kind.FORGET


def test_mapped_fields_are_read_and_written():
    fields = {"user_id": "customer.id", "item_id": "sku", "type": "action"}
    codec = RatingCodec(EventConfig(event_fields=fields), SCALE)
    theirs = {"customer": {"id": 7}, "sku": "s", "action": "view"}
    assert json.loads(codec.encode(Rating(7, "s", type="view"))) == theirs
    row = decode(theirs | {"type": "theirs"}, event_fields=fields)
    assert row == ("7", "s", RECORD_TIME, 3, 0, Kind.IMPLICIT)
    with pytest.raises(BadRecordError, match="user_id"):
        decode({"customer": 7, "sku": "s"}, event_fields=fields)


def test_catalog_records():
    assert decode_item(b"7", None) == ("7", Item(available=False))
    assert decode_item(b"7", b'{"title": "T"}') == ("7", Item(title="T"))
    assert decode_item(None, b'{"item_id": 7, "categories": ["a"]}') == (
        "7",
        Item(categories=["a"]),
    )
    for key, value in [(None, None), (b"\xff", None), (b"7", b'{"available": "no"}')]:
        with pytest.raises(BadRecordError):
            decode_item(key, value)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.sampled_from(["view"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=4,
)
CHANGED = st.dictionaries(st.sampled_from(Rating.__struct_fields__), ANY_JSON, max_size=2).map(
    lambda changes: json.dumps(GOOD | changes).encode()
)
SPLICED = st.builds(
    lambda text, at, junk: text[:at] + junk + text[at + 1 :],
    CHANGED,
    st.integers(0, 60),
    st.binary(max_size=3),
)


@pytest.mark.parametrize("config", [{}, {"event_types": {"x": "ignore"}}])
@given(value=CHANGED | SPLICED | st.binary())
def test_any_bytes_give_a_storable_row_or_a_reason(config, value):
    try:
        row = decode(value, **config)
    except BadRecordError as error:
        row = str(error)
    msgspec.msgpack.encode(row)
    if isinstance(row, tuple):
        user, item, time, rating, hidden_until = row[:5]
        assert all(0 < len(text.encode()) <= 256 for text in (user, item))
        assert 0 <= time <= NOW + 86_400_000
        assert 0 <= rating <= 5
        assert 0 <= hidden_until <= FOREVER


@given(key=st.none() | st.binary(), value=st.none() | CHANGED | SPLICED)
def test_any_bytes_give_a_catalog_entry_or_a_reason(key, value):
    try:
        item_id, _ = decode_item(key, value)
    except BadRecordError:
        return
    assert 0 < len(item_id.encode()) <= 256
