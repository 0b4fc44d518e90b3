"""The users whose sequences run closest to a user's latest ratings."""

import numpy as np

from engine.arrays import Longs, Records, float32, int64, uint64
from engine.ballots import RATERS, SOURCES
from engine.compiled import kernel
from engine.index import Index
from engine.matches import fetch_raters, latest_raters
from engine.neighbors import extend_lcs
from engine.postings import user_of
from engine.selection import key_of, number_in
from engine.taste import AGREEMENT, level_of
from engine.words import either

STRONG_REACH = 32
"""The most places from a voter's anchor that their votes go."""

LINK = np.dtype(
    [
        ("agreement", "<f4"),
        ("next", "<u2"),
        ("behind", "i1"),  # how many places before the voter's anchor the shared item lies
        ("age", "u1"),  # how many ratings the user has made since
        ("later", "u1"),  # how many raters of the item came after the voter
        ("raters", "u1"),
    ]
)
MOST_LINKS = SOURCES * RATERS + 1

_AGES, _RATER_COUNTS = np.arange(SOURCES)[:, None], np.arange(RATERS + 1)
_WEIGHTS = (0.8**_AGES * (_RATER_COUNTS + 2) ** -0.3).astype(np.float32)
_NEARNESS = (1 / (1 + np.arange(256) / 24)).astype(np.float32)
_PROMINENCE = (1 / (1 + np.arange(RATERS) / 50)).astype(np.float32)


@kernel
def meet_raters(index: Index, history: Records, links: Records) -> Longs:
    """Walk the raters of the user's items, newest item first. Returns those that were met."""
    met, count, linked = np.empty(MOST_LINKS, np.int64), uint64(0), uint64(1)
    postings, spans, matches = index.postings.rows, index.postings.spans, index.matches
    sources, scale, recency = history[-SOURCES:], index.scale, float32(1)
    fetch_raters(index.postings, matches, sources, int64(RATERS))
    for age, entry in enumerate(sources[::-1]):
        mine = level_of(scale, entry["rating"])
        first, stop = latest_raters(spans, entry["item"], int64(RATERS))
        raters, last = stop - first, stop - uint64(1)
        weight = _WEIGHTS[age, raters]
        for later in range(raters):
            posting = postings[last - later]
            agreement = AGREEMENT[mine, level_of(scale, posting["rating"])]
            if agreement == 0:
                continue
            other, place = uint64(user_of(posting["key"])), posting["place"]
            match, link = matches[other], links[linked]
            new = match["link"] == 0
            anchor = either(new, place, match["anchor"])
            behind = anchor - place
            bit = uint64(uint64(behind) < uint64(64)) << uint64(behind & 63)
            match["anchor"], match["word"] = anchor, extend_lcs(match["word"], bit)
            near = agreement * _NEARNESS[uint64(min(abs(behind), 255))]
            match["closeness"] += near * recency
            match["mass"] += near * weight * _PROMINENCE[later]
            link["behind"], link["agreement"], link["next"] = behind, agreement, match["link"]
            link["age"], link["later"], link["raters"] = age, later, raters
            reached = abs(behind) <= STRONG_REACH  # else the link is dropped
            match["link"], met[count] = either(reached, linked, match["link"]), other
            count, linked = count + uint64(new), linked + uint64(reached)
        recency *= float32(0.85)
    return met[:count]


@kernel
def weigh(matches: Records, met: Longs, user: int, neighbors: Longs) -> Longs:
    """Keys for all who were met. The user and any bot weigh nothing."""
    for key in neighbors:
        match = matches[number_in(key)]
        match["neighbor"], match["mass"] = match["link"] > 0, 2 * match["mass"]
    keys = np.empty(len(met), np.int64)
    for place, other in enumerate(met):
        match = matches[uint64(other)]
        counts = (other != user) & (match["length"] > 0)
        keys[place] = either(counts, key_of(match["mass"], other), key_of(float32(0), other))
    return keys


@kernel
def dismiss(matches: Records, keys: Longs) -> None:
    for key in keys:
        match = matches[uint64(number_in(key))]
        match["word"] = match["link"] = match["neighbor"] = match["mass"] = match["closeness"] = 0
