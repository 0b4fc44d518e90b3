"""Each user's ratings in time order, and the rules by which an event changes them."""

from collections.abc import Iterable

import numpy as np

from engine.arena import Arena, cut, list_of, new_arena, open_gap, reserve
from engine.arrays import Longs, Numbers, Record, Records, grown, int64
from engine.compiled import Struct, kernel
from engine.errors import SeqrecError
from engine.ordering import stable_order
from engine.ratings import EVENT, Events, Kind

ENTRY = np.dtype(
    [
        ("item", "<i4"),
        ("rating", "<f4"),
        ("time", "<i8"),
        ("hidden_until", "<u4"),
        ("kind", "u1"),
        ("level", "u1"),  # of the rating, once the index has taken the entry in
    ]
)
UNINDEXED = 255

_IMPLICIT, _UNRATE, _FORGET = int(Kind.IMPLICIT), int(Kind.UNRATE), int(Kind.FORGET)
_SLOW_TO_SCAN = 4096


class Sequences(Struct):
    entries: Arena
    markers: Arena  # the latest unrate of each item, which keeps earlier events out
    # What the inverted index has yet to catch up with:
    changed: Numbers
    changed_count: int
    changed_from: Numbers  # by user: one more than the first place that changed, or 0
    removed: Events
    removed_count: int
    # The items of one very long sequence, so that a bot's next event needs no scan:
    holder: int
    held_by: Numbers


@kernel
def new_sequences() -> Sequences:
    entries, markers = new_arena(np.empty(0, ENTRY)), new_arena(np.empty(0, ENTRY))
    none = np.zeros(0, np.int32)
    return Sequences(entries, markers, none, 0, none, np.zeros(0, EVENT), 0, -1, none)


def checked(events: Events) -> Events:
    """The events as the one array type that kernels are compiled for."""
    if events.dtype != EVENT:
        raise SeqrecError(f"Events must have the dtype engine.ratings.EVENT, not {events.dtype}.")
    return events if events.flags.c_contiguous and events.flags.writeable else events.copy()


def fold(events: Events) -> Events:
    """One user's log as their history: live entries and unrate markers, oldest first."""
    folded = history(of_one_user(events), 0)
    folded["user"] = events["user"][:1]
    return folded


def of_one_user(events: Events) -> Sequences:
    """The events as those of user 0."""
    events, sequences = checked(events).copy(), new_sequences()
    events["user"] = 0
    merge(sequences, events)
    return sequences


def fold_all(log: Events | Iterable[Events]) -> Events:
    """Everyone's live entries, in time order, from a log or from its chunks."""
    sequences = new_sequences()
    for events in [log] if isinstance(log, np.ndarray) else log:
        merge(sequences, checked(events))
    entries = _all_entries(sequences)
    del sequences
    return entries.take(stable_order(entries["time"]))


@kernel
def merge(sequences: Sequences, events: Events) -> None:
    """Apply events in their order of arrival."""
    for event in events:
        if event["user"] < 0 or (event["item"] < 0 and event["kind"] != _FORGET):
            raise ValueError("users and items are numbered from zero")
    begun = 0
    for place, event in enumerate(events):
        if begun <= place < len(events) - 1 and events[place + 1]["user"] == event["user"]:
            begun = place + _begin(sequences, events[place:])
        if place < begun:
            continue
        if event["kind"] == _FORGET:
            _forget(sequences, int64(event["user"]), event["time"])
        elif _passes_marker(sequences.markers, event):
            _merge_one(sequences, event)


@kernel
def _begin(sequences: Sequences, events: Events) -> int:
    """Copy in a new user's first events for as long as no rule applies. Returns how many.

    A stored log is nearly all such events: ratings of distinct items, in time order.
    """
    user, time, count = int64(events[0]["user"]), events[0]["time"], 0
    known = len(list_of(sequences.entries, user)) + len(list_of(sequences.markers, user))
    if known or user == sequences.holder:
        return 0
    for event in events[:_SLOW_TO_SCAN]:
        plain = event["user"] == user and event["kind"] <= _IMPLICIT and event["time"] >= time
        if not plain or _find(events[:count], event["item"]) >= 0:
            break
        time, count = event["time"], count + 1
    if count:
        reserve(sequences.entries, user, count)
        sequences.entries.spans[user]["length"] = count
        for place, entry in enumerate(list_of(sequences.entries, user)):
            _import(events[place], int64(events[place]["hidden_until"]), entry)
        _note_change(sequences, user, int64(0))
    return count


@kernel
def _passes_marker(markers: Arena, event: Record) -> bool:
    """Whether the event is later than its item's last unrate. A later unrate takes its place."""
    user = int64(event["user"])
    place = _find(list_of(markers, user), event["item"])
    if place >= 0 and event["time"] <= list_of(markers, user)[place]["time"]:
        return False
    if event["kind"] == _UNRATE:
        cut(markers, user, place, int(place >= 0))
        _insert(markers, event, int64(0))
    return True


@kernel
def _merge_one(sequences: Sequences, event: Record) -> None:
    user, hidden_until = int64(event["user"]), int64(event["hidden_until"])
    entries = list_of(sequences.entries, user)
    place = _find(entries, event["item"]) if _may_hold(sequences, entries, event) else -1
    if place >= 0:
        held = entries[place]
        if event["kind"] != _UNRATE:
            hidden_until = held["hidden_until"] = max(hidden_until, held["hidden_until"])
        if not _replaces(event, held):
            return
        _remove(sequences, user, place, int64(1))
    if event["kind"] != _UNRATE:
        _note_change(sequences, user, _insert(sequences.entries, event, hidden_until))


@kernel
def _replaces(event: Record, held: Record) -> bool:
    if event["kind"] == _UNRATE:
        return bool(event["time"] >= held["time"])
    if event["kind"] != held["kind"]:
        return bool(held["kind"] == _IMPLICIT)
    if event["rating"] == held["rating"]:
        return bool(event["time"] > held["time"])
    if event["kind"] == _IMPLICIT:
        return bool(event["rating"] > held["rating"])
    return bool(event["time"] >= held["time"])


@kernel
def _forget(sequences: Sequences, user: int, time: int) -> None:
    first = int64(0)
    cut(sequences.markers, user, first, _count_until(list_of(sequences.markers, user), time))
    count = _count_until(list_of(sequences.entries, user), time)
    if count:
        _remove(sequences, user, first, count)


@kernel
def _insert(arena: Arena, event: Record, hidden_until: int) -> int:
    user = int64(event["user"])
    place = _count_until(list_of(arena, user), event["time"])
    _import(event, hidden_until, open_gap(arena, user, place)[place])
    return place


@kernel
def _import(event: Record, hidden_until: int, entry: Record) -> None:
    entry["item"], entry["time"], entry["kind"] = event["item"], event["time"], event["kind"]
    entry["rating"] = 0 if event["kind"] == _UNRATE else event["rating"]
    entry["hidden_until"], entry["level"] = hidden_until, UNINDEXED


@kernel
def _remove(sequences: Sequences, user: int, place: int, count: int) -> None:
    for entry in list_of(sequences.entries, user)[place : place + count]:
        if entry["level"] != UNINDEXED:
            sequences.removed = grown(sequences.removed, sequences.removed_count + 1)
            _export(entry, user, sequences.removed[sequences.removed_count])
            sequences.removed_count += 1
    cut(sequences.entries, user, place, count)
    _note_change(sequences, user, place)


@kernel
def _note_change(sequences: Sequences, user: int, place: int) -> None:
    changed_from = sequences.changed_from = grown(sequences.changed_from, user + 1)
    if changed_from[user] == 0:
        sequences.changed = grown(sequences.changed, sequences.changed_count + 1)
        sequences.changed[sequences.changed_count] = user
        sequences.changed_count += 1
    if changed_from[user] == 0 or place < changed_from[user]:
        changed_from[user] = place + 1


@kernel
def _may_hold(sequences: Sequences, entries: Records, event: Record) -> bool:
    user, item = event["user"], event["item"]
    if len(entries) < _SLOW_TO_SCAN and user != sequences.holder:
        return True
    if user != sequences.holder:
        sequences.holder = user
        for entry in entries:
            sequences.held_by = grown(sequences.held_by, entry["item"] + 1)
            sequences.held_by[entry["item"]] = user + 1
    held_by = sequences.held_by = grown(sequences.held_by, item + 1)
    seen, held_by[item] = held_by[item] == user + 1, user + 1
    return bool(seen)


@kernel
def _find(entries: Records, item: int) -> int:
    for place in range(len(entries) - 1, -1, -1):
        if entries[place]["item"] == item:
            return place
    return -1


@kernel
def _count_until(entries: Records, time: int) -> int:
    count = len(entries)
    while count and entries[count - 1]["time"] > time:
        count -= 1
    return count


@kernel
def history(sequences: Sequences, user: int) -> Events:
    """The user's entries and markers, oldest first."""
    entries, markers = list_of(sequences.entries, user), list_of(sequences.markers, user)
    events = np.empty(len(entries) + len(markers), EVENT)
    taken = 0
    for place in range(len(events)):
        marker = place - taken
        if taken < len(entries) and (
            marker == len(markers) or entries[taken]["time"] < markers[marker]["time"]
        ):
            _export(entries[taken], user, events[place])
            taken += 1
        else:
            _export(markers[marker], user, events[place])
    return events


@kernel
def history_sizes(sequences: Sequences, users: Longs) -> Longs:
    sizes = np.empty(len(users), np.int64)
    for row, user in enumerate(users):
        sizes[row] = len(list_of(sequences.entries, user)) + len(list_of(sequences.markers, user))
    return sizes


@kernel
def _all_entries(sequences: Sequences) -> Events:
    events, count = np.empty(sequences.entries.used, EVENT), 0
    for user in range(len(sequences.entries.spans)):
        for entry in list_of(sequences.entries, user):
            _export(entry, user, events[count])
            count += 1
    return events[:count]


@kernel
def _export(entry: Record, user: int, event: Record) -> None:
    event["user"], event["item"], event["time"] = user, entry["item"], entry["time"]
    event["rating"], event["kind"] = entry["rating"], entry["kind"]
    event["hidden_until"] = entry["hidden_until"]
