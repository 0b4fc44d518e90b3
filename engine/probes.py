"""Views into the ranking function that training and evaluation need, and serving does not."""

import numpy as np

from engine.arena import list_of
from engine.arrays import Flags, Floats, Longs, Numbers, int64
from engine.ballots import CONTINUATION, RELATED
from engine.candidates import POPULAR
from engine.compiled import kernel
from engine.eligible import block_hidden, blocked_by, most_popular, unblock
from engine.index import Index
from engine.neighbors import NEIGHBORS, Search, nearest
from engine.opinion import user_vectors
from engine.ranking import Ranking, gather
from engine.selection import key_of, number_in, score_in, top
from engine.sequences import Sequences
from engine.taste import TOP, level_of
from engine.trending import clock_at
from engine.votes import cast_votes, clear


@kernel
def has_ratings(sequences: Sequences, user: int) -> bool:
    return len(list_of(sequences.entries, user)) > 0


@kernel
def example(ranking: Ranking, user: int, now: int, barred: Flags) -> tuple[Numbers, Floats, Floats]:
    """What the ranker would be shown for a user with some history, as `gather` gives it."""
    index, history = ranking.index, list_of(ranking.index.sequences.entries, user)
    blocked = blocked_by(index, barred)
    hidden = block_hidden(blocked, history, now)
    popular = most_popular(index, blocked, int64(POPULAR))
    neighbors = nearest(index, ranking.search, history, user, int64(NEIGHBORS))
    shown = gather(ranking, history, user, neighbors, blocked, popular, now)
    unblock(blocked, hidden)
    return shown


@kernel
def signals_alone(
    ranking: Ranking, user: int, n: int, now: int, barred: Flags
) -> tuple[Numbers, Floats, Numbers]:
    """The top `n` by each of two ballots; and for SeqDMF, the user's vector and hidden items."""
    index, tally = ranking.index, ranking.tally
    history = list_of(index.sequences.entries, user)
    neighbors = nearest(index, ranking.search, history, user, int64(NEIGHBORS))
    cast_votes(index, tally, history, user, neighbors, clock_at(index.trending, now))
    blocked = blocked_by(index, barred)
    hidden = block_hidden(blocked, history, now)
    lists, keys = np.full((2, n), -1, np.int32), np.empty(tally.used, np.int64)
    for signal, ballot in enumerate((int64(RELATED), int64(CONTINUATION))):
        found = 0
        for slot in range(1, tally.used):
            item, votes = int64(tally.items[slot]), tally.votes[slot, ballot]
            keys[found] = key_of(votes, item)
            found += (votes > 1e-9) & (not blocked[item])
        for place, key in enumerate(top(keys[:found], n)):
            lists[signal, place] = number_in(key)
    clear(tally)
    unblock(blocked, hidden)
    return lists, user_vectors(ranking.tower, ranking.rows, index.scale, history)[0], hidden


@kernel
def find_neighbors(
    index: Index, search: Search, users: Longs, count: int
) -> tuple[Numbers, Floats]:
    found = np.full((len(users), count), -1, np.int32)
    similarities = np.zeros((len(users), count), np.float32)
    for row, user in enumerate(users):
        history = list_of(index.sequences.entries, user)
        for place, key in enumerate(nearest(index, search, history, user, count)):
            found[row, place], similarities[row, place] = number_in(key), score_in(key)
    return found, similarities


@kernel
def expected_share(index: Index, user: int, item: int, overall: float) -> float:
    """The item's mean rating, plus how far above such means the user has lately rated."""
    offset, weight = 0.0, 2.0
    for age, entry in enumerate(list_of(index.sequences.entries, user)[::-1][:64]):
        mean = _mean_share(index, int64(entry["item"]), overall)
        offset += 0.96**age * (level_of(index.scale, entry["rating"]) / TOP - mean)
        weight += 0.96**age
    return min(max(_mean_share(index, item, overall) + offset / weight, 0), 1)


@kernel
def _mean_share(index: Index, item: int, overall: float) -> float:
    count = len(list_of(index.postings, item))
    total = index.trending.items[item]["levels"] / TOP if count else 0.0
    return (total + 5 * overall) / (count + 5)
