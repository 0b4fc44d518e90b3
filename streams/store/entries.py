"""A stored sequence is a log of entries, each an event without its user.

    long, 21 bytes    item i32, epoch ms i64, rating f32, hidden until epoch second u32, kind u8
    short, 10 bytes   item u24, 128 + the rating in tenths u8, 8·ms + 2·kind + hidden for ever u48

An entry is short wherever that loses nothing. An item is never negative, so the top bit of the
fourth byte tells the two apart. write_events.lua packs the same bytes.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Longs, float32, int64
from engine.compiled import kernel
from engine.ratings import EVENT, FOREVER, Events

SHORT, LONG = 10, 21

Bytes: TypeAlias = NDArray[np.uint8]


def pack_log(events: Events) -> bytes:
    return _pack(np.array(events)).tobytes()


def unpack_logs(first_user: int, logs: list[bytes]) -> Events:
    """The events in the logs of consecutive users."""
    data = np.frombuffer(b"".join(logs), np.uint8)
    events = np.empty(len(data) // SHORT, EVENT)
    ends = np.cumsum(np.fromiter(map(len, logs), np.int64, len(logs)))
    return events[: _unpack(data, ends, first_user, events)]


@kernel
def _pack(events: Events) -> Bytes:
    data, at = np.empty(len(events) * LONG, np.uint8), int64(0)
    for event in events:
        item, time, hidden = int64(event["item"]), event["time"], int64(event["hidden_until"])
        rating, kind = event["rating"], int64(event["kind"])
        tenths = int64(min(max(rating * 10 + 0.5, 0), 127))
        fits = item < 2**24 and 0 <= time < 2**45 and hidden in (int64(0), int64(FOREVER))
        if fits and float32(tenths / 10) == rating:
            at = _write(data, at, item | (128 + tenths) << 24, int64(4))
            at = _write(data, at, 8 * time + 2 * kind + (hidden > 0), int64(6))
        else:
            at = _write(data, _write(data, at, item, int64(4)), time, int64(8))
            at = _write(data, at, int64(np.float32(rating).view(np.uint32)), int64(4))
            at = _write(data, at, hidden | kind << 32, int64(5))
    return data[:at]


@kernel
def _unpack(data: Bytes, ends: Longs, first_user: int, events: Events) -> int:
    at, count = int64(0), 0
    for user, end in enumerate(ends):
        while at < end:
            short = at + SHORT <= end and data[at + 3] >= 128
            if not short and at + LONG > end:
                raise ValueError("a sequence in Redis ends in the middle of an entry")
            event, head = events[count], _read(data, at, int64(4))
            event["user"], count = first_user + user, count + 1
            if short:
                tail = _read(data, at + 4, int64(6))
                event["item"], event["rating"] = head & 2**24 - 1, ((head >> 24) - 128) / 10
                event["time"], event["kind"] = tail >> 3, tail >> 1 & 3
                event["hidden_until"] = FOREVER * (tail & 1)
            else:
                event["item"], event["time"] = head, _read(data, at + 4, int64(8))
                event["rating"] = np.uint32(_read(data, at + 12, int64(4))).view(np.float32)
                event["hidden_until"], event["kind"] = _read(data, at + 16, int64(4)), data[at + 20]
            at += SHORT if short else LONG
    return count


@kernel
def _write(data: Bytes, at: int, number: int, size: int) -> int:
    for place in range(size):
        data[at + place] = number >> 8 * place & 255
    return at + size


@kernel
def _read(data: Bytes, at: int, size: int) -> int:
    number = 0
    for place in range(size):
        number |= int64(data[at + place]) << 8 * place
    return number
