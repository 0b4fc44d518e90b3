"""Votes for what a user will want next, cast by those who rated the same items.

A voter votes for the items around the shared one in their own sequence. Each vote is counted
sixteen ways at once (see `engine.ballots`), and the ranker learns which counts to trust.
"""

import numpy as np

from engine.arena import list_of
from engine.arrays import Floats, Longs, Numbers, Records
import engine.ballots as B
from engine.ballots import TABLE  # noqa: F401
from engine.compiled import Struct, kernel
from engine.index import Index
from engine.lanes import leading_zeros, load, ones_in, spread, store
from engine.neighbors import extend_lcs, latest_raters
from engine.postings import second_of, user_of
from engine.selection import best, key_of, number_in, score_in
from engine.taste import agreement, liking, share_of

MATCH = np.dtype(
    [
        ("word", "<u8"),  # the LCS of the stretches that end at the anchor
        ("anchor", "<i4"),  # the voter's place of the user's latest item that they share
        ("age", "<i4"),  # one more than the user's ratings since that item; 0 if not met
        ("overlap", "<f4"),
        ("closeness", "<f4"),
    ]
)


class Tally(Struct):
    votes: Floats  # [items, 2, 16]: related, continued
    voted: Numbers
    voted_count: int
    seen: Numbers
    table: Floats
    matches: Records  # by user


@kernel
def cast_votes(
    index: Index, tally: Tally, history: Records, user: int, now: int, neighbors: Longs
) -> None:
    table = tally.table
    met = _meet_raters(index, tally.matches, history, user)
    for age in range(min(len(history), B.SOURCES)):
        _vote_related(index, tally, history[-1 - age], age, now)
    _vote_continued(index, tally, met, now)
    for key in neighbors:
        entries = list_of(index.sequences.entries, number_in(key))
        _vote(
            index,
            tally,
            entries,
            len(entries) - 1,
            np.int64(B.REACH),
            load(table, B.PLAIN) * spread(score_in(key)),
            np.int64(B.CONTINUED_OFFSET),
            np.int64(B.CONTINUED_GAP),
            np.int64(1),
        )
    for key in met:
        match = tally.matches[number_in(key)]
        match["word"], match["age"], match["overlap"], match["closeness"] = 0, 0, 0, 0


@kernel
def _meet_raters(index: Index, matches: Records, history: Records, user: int) -> Longs:
    spans, scale, longest = index.sequences.entries.spans, index.scale, index.longest
    met, count = np.empty(B.MATCHED * B.MATCH_RATERS + 1, np.int64), np.uint64(0)
    for age in range(min(len(history), B.MATCHED)):
        mine = share_of(scale, history[-1 - age]["rating"])
        slow, fast = B.SLOW[age], B.FAST[age]
        for posting in latest_raters(
            index, np.int64(history[-1 - age]["item"]), np.int64(B.MATCH_RATERS)
        ):
            other = np.uint64(user_of(posting["key"]))
            match = matches[other]
            agreed = agreement(mine, share_of(scale, posting["rating"]))
            if agreed == 0:
                continue
            new = match["age"] == 0
            anchor = match["anchor"] = posting["place"] if new else match["anchor"]
            match["age"] = age + 1 if new else match["age"]
            behind = anchor - posting["place"]
            bit = np.uint64(np.uint64(behind) < 64) << np.uint64(behind & 63)
            match["word"] = extend_lcs(match["word"], bit)
            match["overlap"] += agreed * slow
            match["closeness"] += agreed * fast * B.NEARNESS[np.uint64(min(abs(behind), 255))]
            met[count] = other
            count += np.uint64(new)
    for place in range(count):
        other = met[place]
        match, length = matches[other], spans[other]["length"]
        if other == user or length > longest:
            match["closeness"] = match["overlap"] = 0
            match["word"] = 0
        strength = (
            match["closeness"]
            * match["closeness"]
            * match["overlap"]
            / np.sqrt(np.float32(length + 10))
        )
        met[place] = key_of(np.float32(strength), other)
    return met[:count]


@kernel
def _vote_related(index: Index, tally: Tally, source: Records, age: int, now: int) -> None:
    table = tally.table
    mine = share_of(index.scale, source["rating"])
    raters = latest_raters(index, np.int64(source["item"]), B.RATERS[age])
    lanes = (
        load(table, B.RELATED_AGE + age)
        * load(table, B.RELATED_RATERS + len(raters))
        * load(table, B.RELATED_MINE + int(mine * 8))
    )
    for rank in range(len(raters)):
        posting = raters[-1 - rank]
        other = user_of(posting["key"])
        closeness = tally.matches[other]["closeness"]
        agreed = agreement(mine, share_of(index.scale, posting["rating"]))
        if closeness and agreed:
            voter = lanes * load(table, B.RELATED_RANK + rank) * spread(agreed)
            voter = voter * load(table, B.RELATED_CLOSENESS + min(int(closeness * 8), 63))
            voter = voter * load(
                table, B.RELATED_STALENESS + octave(now // 1000 - second_of(posting["key"]))
            )
            entries = list_of(index.sequences.entries, other)
            _vote(
                index,
                tally,
                entries,
                np.int64(posting["place"]),
                np.int64(B.NEAR),
                voter,
                np.int64(B.RELATED_OFFSET),
                np.int64(B.RELATED_GAP),
                np.int64(0),
            )


@kernel
def _vote_continued(index: Index, tally: Tally, met: Longs, now: int) -> None:
    table = tally.table
    weights = np.ones(16, np.float32)
    for key in best(met, np.int64(B.VOTERS)):
        strength = score_in(key)
        if strength == 0:
            continue
        match = tally.matches[number_in(key)]
        entries, anchor = (
            list_of(index.sequences.entries, number_in(key)),
            np.int64(match["anchor"]),
        )
        common = ones_in(match["word"])
        for lane in range(16):
            weights[lane] = strength
        weights[3] = weights[4] = (
            common * common / np.sqrt(len(entries)) * 0.75 ** (match["age"] - 1)
        )
        weights[5] = match["overlap"] ** 2 / len(entries)
        weights[6] = strength * strength
        weights[7] = 1
        voter = load(weights, 0) * load(
            table, B.CONTINUED_STALENESS + octave((now - entries[anchor]["time"]) // 1000)
        )
        _vote(
            index,
            tally,
            entries,
            anchor,
            np.int64(B.REACH),
            voter,
            np.int64(B.CONTINUED_OFFSET),
            np.int64(B.CONTINUED_GAP),
            np.int64(1),
        )


@kernel
def octave(seconds: int) -> int:
    """The row for a span of time in a table: how many bits it takes."""
    return 64 - leading_zeros(abs(seconds))  # type: ignore[no-any-return]


@kernel
def _vote(index, tally, entries, place, reach, voter, by_offset, by_gap, column) -> None:
    votes, voted, count, scale = tally.votes, tally.voted, np.uint64(tally.voted_count), index.scale
    table = tally.table
    time = entries[place]["time"]
    for near in range(max(place - reach, 0), min(place + reach + 1, len(entries))):
        entry = entries[np.uint64(near)]
        item = np.uint64(entry["item"])
        vote = (
            voter
            * load(table, by_offset + near - place + reach)
            * load(table, by_gap + octave((entry["time"] - time) >> 9))
        )
        vote = vote * load(table, B.BY_RATING + int(share_of(scale, entry["rating"]) * 16))
        row = 2 * np.int64(item) + column
        voted[count] = item
        count += np.uint64(tally.seen[item] == 0)
        tally.seen[item] = 1
        store(votes, row, load(votes, row) + vote)
    tally.voted_count = count
