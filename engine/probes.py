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
from engine.seqdmf.tower import item_logit
from engine.sequences import Sequences
from engine.taste import TOP, level_of
from engine.trending import clock_at
from engine.votes import cast_votes, clear

SIGNALS = ("related", "neighbors", "seqdmf")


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
def signals_alone(ranking: Ranking, user: int, n: int, now: int, barred: Flags) -> Numbers:
    """For each of `SIGNALS`, its own top `n` out of the whole catalog."""
    index, tally, tower, rows = ranking.index, ranking.tally, ranking.tower, ranking.rows
    history = list_of(index.sequences.entries, user)
    neighbors = nearest(index, ranking.search, history, user, int64(NEIGHBORS))
    cast_votes(index, tally, history, user, neighbors, clock_at(index.trending, now))
    blocked = blocked_by(index, barred).copy()
    block_hidden(blocked, history, now)
    vector = user_vectors(tower, rows, index.scale, history)[0]
    scores = np.zeros((len(SIGNALS), len(blocked)), np.float32)
    for slot in range(1, tally.used):
        item, votes = tally.items[slot], tally.votes[slot]
        scores[0, item], scores[1, item] = votes[RELATED], votes[CONTINUATION]
    clear(tally)
    for item, row in enumerate(rows[: len(blocked)]):
        if row >= 0:  # keys take no negative score
            scores[2, item] = item_logit(tower, vector, int64(row)) + 100
    lists, keys = np.full((len(SIGNALS), n), -1, np.int32), np.empty(len(blocked), np.int64)
    for signal in range(len(SIGNALS)):
        found = 0
        for item in range(len(blocked)):
            keys[found] = key_of(scores[signal, item], item)
            found += (scores[signal, item] > 1e-9) & (not blocked[item])
        for place, key in enumerate(top(keys[:found], n)):
            lists[signal, place] = number_in(key)
    return lists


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
