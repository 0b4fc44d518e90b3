"""Votes for what a user will want next, cast by the users whose sequences run closest."""

import numpy as np
from numpy.typing import NDArray

from engine.arrays import Floats, Longs, Numbers, Record, Records, grown, int64, uint64
from engine.ballots import (
    BY_AGE,
    BY_CLOSENESS,
    BY_DIRECTION,
    BY_GAP,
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
from engine.lanes import WIDTH, bits_in, load, ones_in, spread, store
from engine.prefetch import prefetch
from engine.selection import best, number_in, score_in
from engine.taste import Scale, level_of
from engine.voters import LINK, MATCH, MOST_LINKS, dismiss, meet_raters, weigh

VOTERS, STRONG_VOTERS = 192, 40
REACH, STRONG_REACH = 10, 32
"""How many places from a voter's anchor their votes go."""

_NEARLY_ZERO = 1e-15  # keeps fading votes out of the subnormal range, where some CPUs crawl


class Tally(Struct):
    """Working memory for one list at a time."""

    votes: Floats  # [items, ballots]
    marks: NDArray[np.uint8]  # by item: whether it has votes
    voted: Numbers
    voted_count: int
    matches: Records  # by user
    links: Records
    seeds: Floats  # [places, ballots]: the votes that start at each place of one voter's stretch
    flows: Floats  # and those that have flowed there from earlier places


@kernel
def new_tally() -> Tally:
    seeds, flows = _lines(int64(2 * STRONG_REACH + 1)), _lines(int64(2 * STRONG_REACH + 1))
    marks, voted = np.zeros(0, np.uint8), np.zeros(0, np.int32)
    matches, links = np.zeros(0, MATCH), np.zeros(MOST_LINKS, LINK)
    for place in range(len(seeds)):
        store(seeds, place, spread(_NEARLY_ZERO))
    return Tally(_lines(int64(0)), marks, voted, 0, matches, links, seeds, flows)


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
    rows, spans = index.sequences.entries.rows, index.sequences.entries.spans
    matches = tally.matches = grown(tally.matches, len(spans))
    if len(tally.marks) <= index.item_count:
        tally.marks = grown(tally.marks, index.item_count + 1)
        tally.voted, tally.votes = np.empty(len(tally.marks), np.int32), _lines(len(tally.marks))
    met = weigh(index, matches, meet_raters(index, history, matches, tally.links), user, neighbors)
    voters = best(met, int64(VOTERS))
    best(voters, int64(STRONG_VOTERS))
    for key in voters:
        anchor = spans[number_in(key)]["start"] + matches[number_in(key)]["anchor"]
        for row in range(anchor - REACH, anchor + REACH + 1, 3):
            prefetch(rows, row)
    for place, key in enumerate(voters):
        reach = STRONG_REACH if place < STRONG_VOTERS else REACH
        if score_in(key):
            match, span = matches[number_in(key)], spans[number_in(key)]
            first = max(match["anchor"] - reach, 0)
            stop = min(match["anchor"] + reach + 1, span["length"])
            _sow(tally.seeds, tally.links, match, first, stop, int64(span["length"]))
            _flow(tally, rows[span["start"] + first : span["start"] + stop], index.scale, now)
    dismiss(matches, met)


@kernel
def _sow(seeds: Floats, links: Records, match: Record, first: int, stop: int, length: int) -> None:
    voter = load(BY_LCS, ones_in(match["word"])) * load(BY_LENGTH, bits_in(length))
    voter *= load(BY_CLOSENESS, int(match["closeness"] * CLOSENESS_STEPS))
    voter *= load(BY_NEIGHBOR, match["neighbor"])
    at = match["link"]
    while at:
        link = links[at]
        place, at = link["place"], link["next"]
        if first <= place < stop:
            vote = load(BY_AGE, link["age"]) * load(BY_RATERS, link["raters"])
            vote *= load(BY_RANK, link["later"]) * spread(link["agreement"])
            store(seeds, place - first, voter * vote + spread(_NEARLY_ZERO))


@kernel
def _flow(tally: Tally, stretch: Records, scale: Scale, now: int) -> None:
    """Two running sums carry all of one voter's votes, so the cost is the stretch's length."""
    seeds, flows, votes, marks, voted = (
        tally.seeds,
        tally.flows,
        tally.votes,
        tally.marks,
        tally.voted,
    )
    flow, time, count = spread(0), stretch[0]["time"], uint64(tally.voted_count)
    for place in range(len(stretch)):
        gap, time = stretch[place]["time"] - time, stretch[place]["time"]
        prefetch(votes, stretch[place]["item"])
        step = load(BY_GAP, bits_in(gap >> 9))
        store(flows, place, flow * step)
        flow = flow * step + load(seeds, place)
    flow = spread(0)
    for place in range(len(stretch) - 1, -1, -1):
        entry = stretch[uint64(place)]
        gap, time, item = time - entry["time"], entry["time"], uint64(entry["item"])
        flow *= load(BY_GAP, bits_in(gap >> 9))
        vote = load(flows, place) * load(BY_DIRECTION, 0) + flow * load(BY_DIRECTION, 1)
        weight = load(BY_STALENESS, bits_in(max(now - time, 0) >> 10))
        weight *= load(BY_LEVEL, level_of(scale, entry["rating"]))
        store(votes, item, load(votes, item) + vote * weight)
        flow += load(seeds, place)
        store(seeds, place, spread(_NEARLY_ZERO))
        voted[count] = item
        count += uint64(marks[item] == 0)
        marks[item] = 1
    tally.voted_count = int(count)


@kernel
def clear(tally: Tally) -> None:
    votes, marks = tally.votes, tally.marks
    for item in tally.voted[: tally.voted_count]:
        marks[uint64(item)] = 0
        store(votes, item, spread(0))
    tally.voted_count = 0
