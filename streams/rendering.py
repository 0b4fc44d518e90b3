"""Lists as the engine gives them, as Redis stores them, and as their readers see them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.reasons import REASONS
from streams.clock import to_datetime
from streams.messages import Pick, Recommendations
from streams.store.lists import ListRecords, UserState, list_dtype

if TYPE_CHECKING:
    from engine.recommender import Lists
    from streams.replica import Replica


def as_sent(ratings: NDArray[np.float32]) -> list[float]:
    """float32 holds 4.1 as 4.0999999. Its shortest text gives 4.1 back."""
    values, places = np.unique(ratings, return_inverse=True)
    return list(values.astype(str).astype(float)[places].tolist())


def to_records(
    lists: "Lists", model_version: int, previous_revisions: ArrayLike, now_us: int | None = None
) -> ListRecords:
    count, length = lists.items.shape
    records = np.zeros(count, list_dtype(length))
    for name in ("items", "trending", "scores", "reasons", "neighbors", "similarities"):
        records[name] = getattr(lists, name)
    # With the clock in it, a revision grows even if the one before was lost or never stored.
    records["revision"] = np.maximum(
        np.add(previous_revisions, 1), now_us or time.time_ns() // 1000
    )
    records["model_version"], records["length"] = model_version, length
    return records


def current_list(user_id: str, state: UserState, n: int) -> Recommendations | None:
    """The user's stored list cut to `n`, unless it is outdated or too short."""
    if state.record is None or state.due or state.withdrawn or len(state.item_ids) < n:
        return None
    message = next(to_messages(state.record, [user_id], state.item_ids))
    del message.items[n:]
    return message


def ranked_now(
    replica: "Replica", user_id: str, state: UserState, lists: "Lists"
) -> Recommendations:
    """A list that was ranked on request, to follow the user's stored one."""
    previous = 0 if state.record is None else state.record["revision"]
    records = to_records(lists, replica.model_version, previous)
    return next(to_messages(records, [user_id], replica.catalog.ids))


def to_messages(
    records: ListRecords, user_ids: Sequence[str], item_ids: Sequence[str] | Mapping[int, str]
) -> Iterator[Recommendations]:
    names = ("items", "reasons", "revision", "model_version")
    scores = records["scores"].astype(float).round(6).tolist()
    rows = zip(user_ids, scores, *(records[name].tolist() for name in names), strict=True)
    for user_id, scores, items, reasons, revision, version in rows:
        picks = [
            Pick(item_ids[item], score, REASONS[reason])
            for item, score, reason in zip(items, scores, reasons, strict=True)
            if item >= 0
        ]
        yield Recommendations(
            user_id, picks, revision, version or None, to_datetime(revision // 1000)
        )
