"""Views into the ranking function that training and evaluation need, and serving does not."""

import numpy as np

from engine.arena import list_of
from engine.arrays import Floats, Longs, Numbers, grown
from engine.candidates import POPULAR, clear, user_vector
from engine.compiled import kernel
from engine.eligible import Filter, blocked_for, most_popular
from engine.index import Index
from engine.neighbors import nearest
from engine.ranking import Ranking, clock_at, gather, poll
from engine.selection import best, key_of, number_in, score_in, sort_descending
from engine.seqdmf.tower import item_logit
from engine.taste import share_of
from engine.trending import UNIT

SIGNALS = ("related", "neighbors", "seqdmf")


@kernel
def example(ranking: Ranking, user: int, now: int, rules: Filter) -> tuple[Numbers, Floats, Floats]:
    """The candidates that the ranker would be shown, their features, and the list's context."""
    index = ranking.index
    history = list_of(index.sequences.entries, user)
    blocked = blocked_for(index, rules, history, now)
    popular = most_popular(index, blocked, np.int64(POPULAR))
    return gather(ranking, history, user, now, blocked, popular)[1:]


@kernel
def signals_alone(ranking: Ranking, user: int, n: int, now: int, rules: Filter) -> Numbers:
    """For each of `SIGNALS`, its own top `n` out of the whole catalog."""
    index, tower, rows = ranking.index, ranking.tower, ranking.rows
    history = list_of(index.sequences.entries, user)
    blocked, lists = blocked_for(index, rules, history, now), np.full((3, n), -1, np.int32)
    poll(ranking, history, user, clock_at(index, now))
    votes, keys = ranking.tally.votes, np.empty(len(blocked) + 1, np.int64)
    vector = user_vector(index, tower, rows, history)
    for signal in range(len(SIGNALS)):
        found = 0
        for item in range(len(blocked)):
            score = votes[item, signal, 0] if signal < 2 else np.float32(0)
            if signal == 2 and item < len(rows) and rows[item] >= 0:
                score = np.float32(item_logit(tower, vector, np.int64(rows[item])) + 100)
            keys[found] = key_of(score, item)
            found += (score > 0) & (not blocked[item])
        for place, key in enumerate(sort_descending(best(keys[:found], n))):
            lists[signal, place] = number_in(key)
    clear(ranking.tally)
    return lists


@kernel
def find_neighbors(ranking: Ranking, users: Longs, found: Numbers, similarities: Floats) -> None:
    """Fill each of these users' rows of `found` and `similarities`."""
    index, entries = ranking.index, ranking.index.sequences.entries
    words = ranking.words = grown(ranking.words, len(entries.spans))
    for user in users:
        keys = nearest(index, ranking.search, list_of(entries, user), user, words, found.shape[1])
        for place, key in enumerate(keys):
            found[user, place], similarities[user, place] = number_in(key), score_in(key)


@kernel
def expected_share(index: Index, user: int, item: int, overall: float) -> float:
    """The item's mean rating, plus how far above such means the user has lately rated."""
    offset, weight = 0.0, 2.0
    for age, entry in enumerate(list_of(index.sequences.entries, user)[::-1][:64]):
        mean = _mean_share(index, np.int64(entry["item"]), overall)
        offset += 0.96**age * (share_of(index.scale, entry["rating"]) - mean)
        weight += 0.96**age
    return min(max(_mean_share(index, item, overall) + offset / weight, 0), 1)


@kernel
def _mean_share(index: Index, item: int, overall: float) -> float:
    count = len(list_of(index.postings, item))
    total = index.trending.items[item]["shares"] / UNIT if count else 0.0
    return (total + 5 * overall) / (count + 5)
