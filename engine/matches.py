"""What a search for neighbors or voters notes about each user that it meets.

On large data each of those users is a wait for memory, so all that both searches need lies in one
record, which never straddles two cache lines. A search leaves `word` to `closeness` at zero.
"""

import numpy as np

from engine.arena import Arena
from engine.arrays import Records, int64, uint64
from engine.compiled import kernel
from engine.postings import user_of
from engine.prefetch import prefetch, prefetch_rows

MATCH = np.dtype(
    [
        ("word", "<u8"),  # a bit-parallel LCS with the user who is searched for
        ("link", "<u2"),  # the head of the voter's chain of links, or 0 if not met
        ("neighbor", "<u2"),
        ("mass", "<f4"),  # roughly, how much the voter's votes would weigh
        ("closeness", "<f4"),
        ("anchor", "<i4"),  # the voter's place for the user's latest item that they share
        ("length", "<i8"),  # of the sequence, or 0 for a bot's. The index keeps it.
    ]
)

_CACHED = 2**21
"""A table of up to this many bytes stays in the CPU's cache, so fetching ahead only costs time."""

_FIRST_ROWS = 12  # of a cached list, to set off the CPU's own prefetcher


@kernel
def latest_raters(spans: Records, item: int, count: int) -> tuple[int, int]:
    """The first row of the item's latest postings, and the row after them."""
    span = spans[item]
    stop = span["start"] + span["length"]
    return uint64(stop - min(span["length"], count)), uint64(stop)


@kernel
def fetch_raters(postings: Arena, matches: Records, history: Records, count: int) -> None:
    """Start loading each item's latest raters and their matches, so that the waits overlap."""
    rows, spans = postings.rows, postings.spans
    ahead = count if postings.used * rows.itemsize > _CACHED else _FIRST_ROWS
    for entry in history:
        first, stop = latest_raters(spans, entry["item"], count)
        prefetch_rows(rows, first, min(int64(stop - first), ahead))
    if matches.nbytes > _CACHED:
        for entry in history:
            first, stop = latest_raters(spans, entry["item"], count)
            for row in range(first, stop):
                prefetch(matches, user_of(rows[row]["key"]))
