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
    votes, items, slots = tally.votes, tally.items, tally.slots
    keys, found = np.empty(tally.used, np.int64), uint64(0)
    for slot in range(uint64(1), uint64(tally.used)):
        keys[found] = key_of(votes[slot, GENERAL], int64(items[slot]))
        found += uint64(not blocked[uint64(items[slot])])
    chosen, count, least = np.empty(VOTED + POPULAR, np.int32), 0, 2**63 - 1
    for key in best(keys[:found], int64(VOTED)):
        chosen[count], least = number_in(key), min(least, key)
        count += 1
    for key in popular[:POPULAR]:
        item = chosen[count] = number_in(key)
        count += slots[item] == 0 or key_of(votes[slots[item], GENERAL], item) < least
    return chosen[:count]
