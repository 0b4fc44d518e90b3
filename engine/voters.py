"""The users whose sequences run closest to a user's latest ratings."""

import numpy as np

from engine.arrays import Longs, Record, Records, float32, int64, uint64
from engine.ballots import RATERS, SOURCES
from engine.compiled import kernel
from engine.index import Index
from engine.neighbors import extend_lcs, latest_raters
from engine.postings import user_of
from engine.prefetch import prefetch
from engine.selection import key_of, number_in
from engine.taste import AGREEMENT, level_of

MATCH = np.dtype(
    [
        ("word", "<u8"),  # the bit-parallel LCS of the user's end and the stretch up to `anchor`
        ("anchor", "<i4"),  # the voter's place for the user's latest item that they share
        ("link", "<u2"),  # the head of the voter's chain of links, or 0 if not met
        ("neighbor", "<u2"),
        ("mass", "<f4"),  # roughly, how much the voter's votes would weigh
        ("closeness", "<f4"),
    ]
)

LINK = np.dtype(
    [
        ("place", "<i4"),  # of a shared item in the voter's sequence
        ("agreement", "<f4"),
        ("next", "<u2"),
        ("age", "<u2"),  # how many ratings the user has made since
        ("later", "<u2"),  # how many raters of the item came after the voter
        ("raters", "<u2"),
    ]
)
MOST_LINKS = SOURCES * RATERS + 1

_NEARNESS = (1 / (1 + np.arange(256) / 24)).astype(np.float32)
_PROMINENCE = (1 / (1 + np.arange(RATERS) / 50)).astype(np.float32)


@kernel
def meet_raters(index: Index, history: Records, matches: Records, links: Records) -> Longs:
    """Walk the raters of the user's items, newest item first. Returns those that were met."""
    met, count, linked = np.empty(MOST_LINKS, np.int64), uint64(0), uint64(1)
    scale, recency = index.scale, float32(1)
    for age, entry in enumerate(history[::-1][:SOURCES]):
        mine = level_of(scale, entry["rating"])
        raters = latest_raters(index, int64(entry["item"]), int64(RATERS))
        weight, last = float32(0.8**age * (len(raters) + 2) ** -0.3), uint64(len(raters) - 1)
        for posting in raters:
            prefetch(matches, user_of(posting["key"]))
        for later in range(uint64(len(raters))):
            posting = raters[last - later]
            agreement = AGREEMENT[mine, level_of(scale, posting["rating"])]
            if agreement == 0:
                continue
            other, place = uint64(user_of(posting["key"])), posting["place"]
            match, link = matches[other], links[linked]
            new = match["link"] == 0
            link["place"], link["agreement"], link["next"] = place, agreement, match["link"]
            link["age"], link["later"], link["raters"] = age, later, len(raters)
            near = agreement * _extend(match, place, new)
            match["closeness"] += near * recency
            match["mass"] += near * weight * _PROMINENCE[later]
            match["link"], met[count] = linked, other
            count, linked = count + uint64(new), linked + uint64(1)
        recency *= float32(0.85)
    return met[:count]


@kernel
def _extend(match: Record, place: int, new: bool) -> float:
    """Take in one more shared item. Returns how near to the anchor it lies, from 0 to 1."""
    anchor = match["anchor"] + new * (place - match["anchor"])  # a branch would be mispredicted
    behind = anchor - place
    bit = uint64(uint64(behind) < uint64(64)) << uint64(behind & 63)
    match["anchor"], match["word"] = anchor, extend_lcs(match["word"], bit)
    return _NEARNESS[uint64(min(abs(behind), 255))]  # type: ignore[no-any-return]


@kernel
def weigh(index: Index, matches: Records, met: Longs, user: int, neighbors: Longs) -> Longs:
    """Keys for all who were met. The user and any bot weigh nothing."""
    spans, longest = index.sequences.entries.spans, index.longest
    for key in neighbors:
        match = matches[number_in(key)]
        match["neighbor"], match["mass"] = match["link"] > 0, 2 * match["mass"]
    for place in range(len(met)):
        other = uint64(met[place])
        counts = (met[place] != user) & (spans[other]["length"] <= longest)
        met[place] = key_of(matches[other]["mass"] * float32(counts), met[place])
    return met


@kernel
def dismiss(matches: Records, keys: Longs) -> None:
    for key in keys:
        match = matches[uint64(number_in(key))]
        match["word"] = match["link"] = match["neighbor"] = match["mass"] = match["closeness"] = 0
