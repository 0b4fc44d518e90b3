"""Reads users' sequences and the catalog: whole, or as the feed of changes to them."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import msgspec
import numpy as np

from engine.ratings import EVENT, Events
from streams.messages import Item
from streams.store.connection import Connection
from streams.store.keys import Keys
from streams.store.line import Command

CHUNK = 1000

Loaded = TypeVar("Loaded")

decode_entry = msgspec.json.Decoder(Item).decode


class Place(NamedTuple):
    """A point in the feed. The token tells it from the same position after a restore."""

    position: int
    token: str


class FeedBrokenError(Exception):
    """The feed does not go on from the reader's place: it was trimmed, or Redis went back."""


class Changes(NamedTuple):
    place: Place
    events: Events
    items: list[int]  # those whose catalog entry changed
    user_count: int
    item_count: int


class Sequences:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis, self._keys = connection.redis, connection.keys

    def head(self) -> Place:
        position, token = self._redis.hmget(self._keys.meta, "position", "token")
        return Place(int(position or 0), (token or b"").decode())

    def wait(self, place: Place, seconds: float) -> None:
        """Return as soon as there is a change after `place`."""
        self._redis.execute_command(*waiting_for_change(self._keys, place, seconds))

    def changes(self, place: Place) -> Changes:
        return self._read(place, 0, 0)[0]

    def snapshot(self, load: Callable[[Iterator[Events]], Loaded]) -> tuple[Loaded, Changes]:
        """Give `load` every event up to one place in the feed, while writes go on.

        Users are read a chunk at a time. With each chunk come the feed's events since the last,
        which are passed on for the users who were read before. Returns the last of those reads.
        """
        last = self.changes(self.head())

        def chunks() -> Iterator[Events]:
            nonlocal last
            first = 0
            while first < last.user_count:
                last, logs = self._read(last.place, first, CHUNK)
                yield last.events[last.events["user"] < first]
                yield _unpack_logs(first, logs)
                first += CHUNK

        return load(chunks()), last

    def log(self, user: int) -> Events:
        """A user's events as stored, which `engine` folds into their history."""
        return _unpack_logs(user, [self._redis.get(f"{self._keys.sequence}{user}") or b""])

    def trim_feed(self, position: int) -> None:
        self._redis.xtrim(self._keys.feed, minid=position + 1, approximate=False)

    def user_ids(self, users: Sequence[int]) -> list[str | None]:
        """None stands for a user who has been forgotten."""
        found = self._fields(self._keys.user_ids, users)
        return [user_id.decode() if user_id else None for user_id in found]

    def item_ids(self, items: Sequence[int]) -> list[str]:
        found = self._fields(self._keys.item_ids, items)
        if None in found:
            raise FeedBrokenError
        return [item_id.decode() for item_id in found]

    def catalog(self, items: Sequence[int]) -> dict[int, Item]:
        """The entries of those items that have one."""
        entries = zip(items, self._fields(self._keys.catalog, items), strict=True)
        return {item: decode_entry(entry) for item, entry in entries if entry}

    def titles(self, item_ids: Sequence[str]) -> dict[str, str]:
        """The titles of those items that have one."""
        numbers = zip(self._fields(self._keys.item_numbers, item_ids), item_ids, strict=True)
        known = {int(number): item_id for number, item_id in numbers if number}
        entries = self.catalog(list(known))
        return {known[item]: entry.title for item, entry in entries.items() if entry.title}

    def _fields(self, key: str, names: Sequence[int | str]) -> list[bytes]:
        chunks = (names[at : at + 10 * CHUNK] for at in range(0, len(names), 10 * CHUNK))
        return [value for chunk in chunks for value in self._redis.hmget(key, list(chunk))]

    def _read(self, place: Place, first_user: int, users: int) -> tuple[Changes, list[bytes]]:
        reply, logs = self._connection.run("read_feed", *place, first_user, users)
        if (changes := read_changes(place, reply)) is None:
            raise FeedBrokenError
        return changes, logs


def waiting_for_change(keys: Keys, place: Place, seconds: float) -> Command:
    return "XREAD", "COUNT", 1, "BLOCK", int(seconds * 1000), "STREAMS", keys.feed, place.position


def read_changes(place: Place, reply: Any) -> Changes | None:
    """What the scripts' `changes_after` gave for `place`. None if the feed is broken."""
    if reply is None:
        return None
    entries, user_count, item_count = reply
    packed = {b"events": bytearray(), b"items": bytearray()}
    for entry_id, (_, _, _, token, _, kind, _, changes) in entries:
        packed[kind] += changes
        place = Place(int(entry_id.partition(b"-")[0]), token.decode())
    events = np.frombuffer(packed[b"events"], EVENT)
    items = np.frombuffer(packed[b"items"], "<i4").tolist()
    return Changes(place, events, items, user_count, item_count)


def _unpack_logs(first_user: int, logs: list[bytes]) -> Events:
    from streams.store.entries import unpack_logs  # most commands need not wait for Numba

    return unpack_logs(first_user, logs)
