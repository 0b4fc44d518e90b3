"""The items that the ranker chooses among."""

import numpy as np

from engine.arrays import Flags, Longs, Numbers, int64, uint64
from engine.ballots import GENERAL
from engine.compiled import kernel
from engine.selection import best, key_of, number_in
from engine.votes import Tally

VOTED, POPULAR = 96, 40


@kernel
def choose_candidates(tally: Tally, popular: Longs, blocked: Flags) -> Numbers:
    """The items with the most votes, and the most popular, whatever the list's length."""
    votes, keys, found = tally.votes, np.empty(tally.voted_count + 1, np.int64), uint64(0)
    for item in tally.voted[: tally.voted_count]:
        keys[found] = key_of(votes[uint64(item), GENERAL], int64(item))
        found += uint64(not blocked[uint64(item)])
    chosen, count, least = np.empty(VOTED + POPULAR, np.int32), 0, 2**63 - 1
    for key in best(keys[:found], int64(VOTED)):
        chosen[count], least = number_in(key), min(least, key)
        count += 1
    for key in popular[:POPULAR]:
        item = chosen[count] = number_in(key)
        count += tally.marks[item] == 0 or key_of(votes[item, GENERAL], item) < least
    return chosen[:count]
