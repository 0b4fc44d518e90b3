"""Votes for what a user will want next, cast by the users whose sequences run closest."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Longs, Numbers, Record, Records, grown, int64, uint64
from engine.ballots import (
    BY_AGE,
    BY_CLOSENESS,
    BY_GAP,
    BY_GAP_AHEAD,
    BY_GAP_BEHIND,
    BY_LCS,
    BY_LENGTH,
    BY_LEVEL,
    BY_NEIGHBOR,
    BY_RANK,
    BY_RATERS,
    BY_STALENESS,
    CLOSENESS_STEPS,
)
from engine.compiled import Struct, kernel
from engine.index import Index
from engine.lanes import WIDTH, load, spread, store
from engine.prefetch import prefetch_rows
from engine.selection import best, number_in, score_in
from engine.voters import LINK, MOST_LINKS, STRONG_REACH, dismiss, meet_raters, weigh
from engine.words import either, leading_zeros, ones_in

VOTERS, STRONG_VOTERS = 192, 40
REACH = 10
"""How many places from their anchor the votes of all but the strong voters go."""

_NEARLY_ZERO = 1e-15  # keeps fading votes out of the subnormal range, where some CPUs crawl
_MOST_VOTED = STRONG_VOTERS * (2 * STRONG_REACH + 1) + (VOTERS - STRONG_VOTERS) * (2 * REACH + 1)
_UNREAD = 2 * STRONG_REACH + 1  # the row for seeds that fall outside a stretch
_LOOK_AHEAD = 8  # voters whose stretches are on their way from memory

_STRETCH = np.dtype(
    [
        ("row", "<u8"),  # of its first entry, in the arena
        ("size", "<u8"),
        ("anchor", "<i4"),  # counted from that entry
        ("voter", "<u4"),
    ]
)


class Tally(Struct):
    """Working memory for one list at a time. It stays in the CPU's cache, whatever the catalog.

    An item gets a slot with its first vote. Slot 0 is that of all others, and stays empty.
    """

    slots: NDArray[np.uint16]  # by item
    items: Numbers  # by slot
    votes: Floats  # [slots, ballots]
    used: int  # slots
    links: Records
    seeds: Floats  # [places, ballots]: the votes that start at each place of one voter's stretch
    flows: Floats  # and those that have flowed there from earlier places


@kernel
def new_tally() -> Tally:
    seeds, flows = _lines(int64(_UNREAD + 1)), _lines(int64(_UNREAD))
    for place in range(len(seeds)):
        store(seeds, place, spread(_NEARLY_ZERO))
    slots, items = np.zeros(0, np.uint16), np.zeros(_MOST_VOTED + 2, np.int32)
    votes, links = _lines(len(items)), np.zeros(MOST_LINKS, LINK)
    return Tally(slots, items, votes, 1, links, seeds, flows)


@kernel
def _lines(count: int) -> Floats:
    """Rows of zeros that each fill one cache line."""
    floats = np.zeros((count + 1) * WIDTH, np.float32)
    start = -int64(floats.ctypes.data) % 64 // 4
    return floats[start : start + count * WIDTH].reshape(count, WIDTH)


@kernel
def cast_votes(
    index: Index, tally: Tally, history: Records, user: int, neighbors: Longs, now: int
) -> None:
    """Fill the tally. `clear` it before the next list."""
    tally.slots, matches = grown(tally.slots, index.item_count), index.matches
    met = weigh(matches, meet_raters(index, history, tally.links), user, neighbors)
    voters = best(met, int64(VOTERS))
    best(voters, int64(STRONG_VOTERS))
    _count(tally, index.sequences.entries.rows, matches, _stretches(index, voters), now)
    dismiss(matches, met)


@kernel
def _stretches(index: Index, voters: Longs) -> Records:
    """For each voter with any weight, the part of their sequence that their votes reach."""
    spans, matches = index.sequences.entries.spans, index.matches
    stretches, count = np.empty(len(voters), _STRETCH), 0
    for rank, key in enumerate(voters):
        stretch, voter = stretches[count], uint64(number_in(key))
        match, reach = matches[voter], STRONG_REACH if rank < STRONG_VOTERS else REACH
        first = max(match["anchor"] - reach, 0)
        stretch["voter"], stretch["anchor"] = voter, match["anchor"] - first
        stretch["size"] = min(match["anchor"] + reach + 1, match["length"]) - first
        stretch["row"] = spans[voter]["start"] + first
        count += score_in(key) > 0
    return stretches[:count]


@kernel
def _count(tally: Tally, entries: Records, matches: Records, stretches: Records, now: int) -> None:
    seeds, links, fetched = tally.seeds, tally.links, 0
    for rank, stretch in enumerate(stretches):
        while fetched < min(rank + _LOOK_AHEAD, len(stretches)):
            ahead, fetched = stretches[fetched], fetched + 1
            prefetch_rows(entries, ahead["row"], ahead["size"])
        _sow(seeds, links, matches[stretch["voter"]], stretch)
        _flow(tally, entries, stretch, now)


@kernel
def _sow(seeds: Floats, links: Records, match: Record, stretch: Record) -> None:
    voter = BY_LCS(ones_in(match["word"])) * BY_LENGTH(leading_zeros(match["length"]))
    voter *= BY_CLOSENESS(int(match["closeness"] * CLOSENESS_STEPS))
    voter *= BY_NEIGHBOR(match["neighbor"])
    at, anchor, size = match["link"], stretch["anchor"], stretch["size"]
    while at:
        link = links[at]
        place, at = uint64(anchor - link["behind"]), link["next"]
        vote = BY_AGE(link["age"]) * BY_RATERS(link["raters"])
        vote *= BY_RANK(link["later"]) * spread(link["agreement"])
        store(seeds, either(place < size, place, _UNREAD), voter * vote + spread(_NEARLY_ZERO))


@kernel
def _flow(tally: Tally, entries: Records, stretch: Record, now: int) -> None:
    """Two running sums carry all of one voter's votes, so the cost is the stretch's length."""
    seeds, flows = tally.seeds, tally.flows
    slots, items, votes = tally.slots, tally.items, tally.votes
    row, size, free = stretch["row"], stretch["size"], uint64(tally.used)
    flow, time = spread(0), entries[row]["time"]
    for place in range(size):
        entry = entries[row + place]
        gap, time = leading_zeros(entry["time"] - time), entry["time"]
        store(flows, place, flow * BY_GAP_AHEAD(gap))
        flow = flow * BY_GAP(gap) + load(seeds, place)
    flow = spread(0)
    for place in range(int64(size) - 1, -1, -1):
        entry = entries[row + uint64(place)]
        gap, time, item = leading_zeros(time - entry["time"]), entry["time"], uint64(entry["item"])
        new = slots[item] == 0
        slot = either(new, free, slots[item])
        slots[item], items[free], free = slot, item, free + uint64(new)
        vote = load(flows, place) + flow * BY_GAP_BEHIND(gap)
        weight = BY_STALENESS(leading_zeros(now - time)) * BY_LEVEL(entry["level"])
        store(votes, slot, load(votes, slot) + vote * weight)
        flow = flow * BY_GAP(gap) + load(seeds, place)
        store(seeds, place, spread(_NEARLY_ZERO))
    tally.used = int64(free)


@kernel
def clear(tally: Tally) -> None:
    slots, items, votes = tally.slots, tally.items, tally.votes
    for slot in range(uint64(1), uint64(tally.used)):
        slots[uint64(items[slot])] = 0
        store(votes, slot, spread(0))
    tally.used = 1
