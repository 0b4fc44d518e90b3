"""Each user's last list and neighbor set, and the users who are due a new one."""

import secrets
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeAlias

import msgspec
import numpy as np
from msgspec.msgpack import encode as pack
from numpy.typing import NDArray

from streams.clock import now_ms
from streams.messages import Recommendations
from streams.store.connection import Connection
from streams.store.keys import SHARDS
from streams.store.sequences import Changes, Place, decode_entry, read_changes, waiting_for_change

NEIGHBORS = 20
SCAN_CHUNK = 500
LIVE_BATCH = 256
# Few, as an event that arrives meanwhile waits for them.
BACKGROUND_BATCH = 16
WAIT_SECONDS = 0.1

ListRecords: TypeAlias = NDArray[np.void]


@cache
def list_dtype(length: int) -> np.dtype[np.void]:
    """A stored list. Numbers are padded with -1. The scripts read the fields up to `trending`."""
    return np.dtype(
        [
            ("revision", "<i8"),  # also when it was made, in epoch microseconds
            ("active_at", "<i8"),  # when an event last made the user due
            ("model_version", "<i4"),  # 0 before the first model
            ("length", "<u2"),
            ("items", "<i4", (length,)),
            ("trending", "<i4", (length,)),  # what trending would have shown, for live quality
            ("scores", "<f4", (length,)),
            ("reasons", "u1", (length,)),
            ("neighbors", "<i4", (NEIGHBORS,)),
            ("similarities", "<f4", (NEIGHBORS,)),
        ]
    )


class Due(msgspec.Struct, array_like=True, gc=False):
    user: int
    user_id: str
    since: int
    live: bool  # because of an event, as opposed to a refresh
    log_size: int
    revision: int
    active_at: int


class Taken(NamedTuple):
    changes: Changes | None  # None if the feed is broken
    due: list[Due]  # those who have waited longest
    more: bool  # whether others may wait behind them
    now_us: int  # by Redis' clock, which all publishers share


class Ranked(NamedTuple):
    place: Place
    due: list[Due]
    records: ListRecords
    histories: dict[int, bytes]  # each replaces a user's log; an empty one erases the user


class UserState(NamedTuple):
    user: int  # -1 if unknown
    due: bool
    record: ListRecords | None  # of one row
    item_ids: dict[int, str]  # of the listed items
    withdrawn: bool  # whether one of them is


NOBODY = UserState(-1, False, None, {}, False)

_decode_due = msgspec.msgpack.Decoder(list[Due]).decode


class Lists:
    def __init__(self, connection: Connection) -> None:
        self._connection, self._publisher = connection, secrets.token_hex(8)
        self._redis, self._keys = connection.redis, connection.keys

    def read(self, user_id: str) -> UserState:
        user, due, packed, ids, entries = self._connection.run("read_user", user_id)
        if packed is None:
            return UserState(user, bool(due), None, {}, False)
        record = _unpack([packed])
        listed = zip(record["items"][0].tolist(), ids, strict=True)
        item_ids = {item: item_id.decode() for item, item_id in listed if item_id}
        withdrawn = not all(decode_entry(entry).available for entry in entries if entry)
        return UserState(user, bool(due), record, item_ids, withdrawn)

    def take_due(
        self,
        place: Place,
        shards: Sequence[int],
        on_their_way: Sequence[int],
        lease_seconds: float,
        *,
        wait: bool,
    ) -> Taken:
        """With `wait`, only once the feed has moved past `place`, or after a moment."""
        request = pack((shards, on_their_way, LIVE_BATCH, BACKGROUND_BATCH))
        moved = waiting_for_change(self._keys, place, WAIT_SECONDS) if wait else None
        changes, due, more, now_us = self._connection.run(
            "take_due", *place, self._publisher, int(lease_seconds * 1000), request, after=moved
        )
        return Taken(read_changes(place, changes), _decode_due(due), bool(more), now_us)

    def renew(self, due: Sequence[Due], lease_seconds: float) -> int | None:
        """Lease a batch again and return Redis' time, unless another publisher has come between."""
        rows, lease_ms = pack([(one.user, one.revision) for one in due]), int(lease_seconds * 1000)
        now_us: int | None = self._connection.run("renew_leases", self._publisher, lease_ms, rows)
        return now_us

    def confirm(self, batches: Sequence[tuple[Ranked, bool]]) -> None:
        """End their leases, and store each batch that Kafka has acknowledged."""
        packed = [
            (*ranked.place, delivered, ranked.due, list(ranked.histories))
            for ranked, delivered in batches
        ]
        lists = b"".join(ranked.records.tobytes() for ranked, _ in batches)
        histories = (log for ranked, _ in batches for log in ranked.histories.values())
        size = batches[0][0].records.itemsize
        self._connection.run(
            "confirm_lists", self._publisher, now_ms(), pack(packed), lists, size, *histories
        )

    def offer_trending(self, message: Recommendations, seconds: float) -> None:
        """Leave the list for strangers, which lapses unless it is renewed."""
        self._redis.set(self._keys.trending, msgspec.json.encode(message), px=int(seconds * 1000))

    def trending(self) -> Recommendations | None:
        offered = self._redis.get(self._keys.trending)
        return msgspec.json.decode(offered, type=Recommendations) if offered else None

    def refresh(self, users: Sequence[int]) -> None:
        self._connection.run("refresh_lists", now_ms(), pack(users))

    def scan(
        self, shards: Sequence[int] = range(SHARDS)
    ) -> Iterator[tuple[NDArray[np.int64], ListRecords]]:
        """Users and their lists, a few hundred at a time."""
        for shard in shards:
            found = self._redis.hscan_iter(f"{self._keys.lists}{shard}", count=SCAN_CHUNK)
            while chunk := list(islice(found, SCAN_CHUNK)):
                # Lists differ in length for a while after --top-n is changed.
                for size in {len(packed) for _, packed in chunk}:
                    same = {int(user): packed for user, packed in chunk if len(packed) == size}
                    yield np.fromiter(same, np.int64), _unpack(list(same.values()))


def _unpack(lists: list[bytes]) -> ListRecords:
    fixed = list_dtype(0).itemsize
    length = (len(lists[0]) - fixed) // (list_dtype(1).itemsize - fixed)
    return np.frombuffer(b"".join(lists), list_dtype(length))
