"""Each user's last list and neighbor set, and the users who are due a new one."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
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
from streams.store.sequences import Place, decode_entry

NEIGHBORS = 20
SCAN_CHUNK = 500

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

    def take_due(self, shards: Sequence[int], live: int, background: int) -> tuple[str, list[Due]]:
        """The token at the feed's end, and the users who have waited longest."""
        token, due = self._connection.run(
            "take_due", pack(shards), live, background, self._publisher
        )
        return token.decode(), _decode_due(due)

    def store(
        self, place: Place, due: Sequence[Due], records: ListRecords, lease_seconds: float
    ) -> list[int]:
        """For each list whether it was stored: it is not if another worker came first."""
        rows = pack([(one.user, one.user_id, one.revision) for one in due])
        lease_ms = int(lease_seconds * 1000)
        packed, size = records.tobytes(), records.itemsize
        lists = (packed[at : at + size] for at in range(0, len(packed), size))
        return list(
            self._connection.run("store_lists", *place, self._publisher, lease_ms, rows, *lists)
        )

    def confirm(
        self,
        place: Place,
        due: Sequence[Due],
        revisions: Sequence[int],
        histories: Mapping[int, bytes],
    ) -> None:
        """Note that Kafka has these lists. A history replaces a log; an empty one erases a user."""
        rows = [
            (one.user, one.user_id, one.since, one.log_size, revision, one.user in histories)
            for one, revision in zip(due, revisions, strict=True)
        ]
        folded = (histories[one.user] for one in due if one.user in histories)
        self._connection.run(
            "confirm_lists", *place, self._publisher, now_ms(), pack(rows), *folded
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
