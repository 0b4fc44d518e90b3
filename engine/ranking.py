"""The one ranking function: signals, candidates, the ranker, then the list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arena import list_of
from engine.arrays import Flags, Floats, Longs, Numbers, Records, grown
from engine.candidates import POPULAR, choose, clear, describe
from engine.compiled import Struct, kernel
from engine.eligible import Filter, blocked_for, most_popular, unrated
from engine.index import Index
from engine.neighbors import NEIGHBORS, Search, nearest
from engine.postings import second_of
from engine.ranker import Ranker, score
from engine.reasons import BY_EXPLORATION, BY_NEIGHBORS, BY_RELATED, BY_SEQDMF, BY_TRENDING
from engine.selection import best, key_of, number_in, score_in, sort_descending
from engine.seqdmf.tower import Tower
from engine.sequences import Sequences
from engine.votes import MATCH, Tally, cast_votes


class Lists(NamedTuple):
    """One row for each user. Rows of numbers are padded at the end with -1."""

    items: Numbers
    scores: Floats
    reasons: NDArray[np.uint8]
    trending: Numbers  # what trending alone would have shown
    neighbors: Numbers
    similarities: Floats


class Ranking(Struct):
    index: Index
    search: Search
    exploration: float
    tally: Tally
    words: NDArray[np.uint64]
    ranker: Ranker
    tower: Tower
    rows: Numbers  # by item, its row in the tower or -1


@kernel
def new_ranking(
    index: Index, search: Search, exploration: float, table: Floats, ranker: Ranker, tower: Tower
) -> Ranking:
    none = np.zeros(0, np.int32)
    tally = Tally(np.zeros((0, 2, 16), np.float32), none, 0, none, table, np.zeros(0, MATCH))
    return Ranking(index, search, exploration, tally, np.zeros(0, np.uint64), ranker, tower, none)


@kernel
def use(ranking: Ranking, ranker: Ranker, tower: Tower, rows: Numbers) -> None:
    ranking.ranker, ranking.tower, ranking.rows = ranker, tower, rows


@kernel
def empty_lists(count: int, n: int) -> Lists:
    return Lists(
        np.full((count, n), -1, np.int32),
        np.zeros((count, n), np.float32),
        np.zeros((count, n), np.uint8),
        np.full((count, n), -1, np.int32),
        np.full((count, NEIGHBORS), -1, np.int32),
        np.zeros((count, NEIGHBORS), np.float32),
    )


@kernel
def rank(
    ranking: Ranking,
    sequences: Sequences,
    users: Longs,
    stored: bool,
    n: int,
    now: int,
    rules: Filter,
) -> Lists:
    lists, index = empty_lists(len(users), n), ranking.index
    for row, owner in enumerate(users):
        history, user = list_of(sequences.entries, owner), owner if stored else -1
        blocked = blocked_for(index, rules, history, now)
        popular = most_popular(index, blocked, max(n, POPULAR))
        neighbors, items, features, context = gather(ranking, history, user, now, blocked, popular)
        count = 0
        if len(history) and len(items):
            logits = score(ranking.ranker, features, context)[: len(items)]
            top, total = logits[0], np.float32(0)
            for logit in logits:
                top = max(top, logit)
            keys = np.empty(len(items), np.int64)
            for place in range(len(items)):
                chance = np.exp(logits[place] - top)
                keys[place] = key_of(chance, place)
                total += chance
            for key in sort_descending(best(keys, n)):
                place = number_in(key)
                lists.items[row, count], lists.scores[row, count] = (
                    items[place],
                    score_in(key) / total,
                )
                lists.reasons[row, count] = _reason(features[place])
                blocked[items[place]] = True
                count += 1
        for place, key in enumerate(popular[:n]):
            item = lists.trending[row, place] = number_in(key)
            if count < n and not blocked[item]:
                lists.items[row, count], lists.reasons[row, count] = item, BY_TRENDING
                lists.scores[row, count] = (
                    0 if len(history) else score_in(key) / (score_in(popular[0]) + 1e-9)
                )
                blocked[item] = True
                count += 1
        draw = (user * 2654435761 + len(history) * 1327217885) % 2**31
        slots = int(n * ranking.exploration + draw / 2**31)
        if slots and count == n:
            for place, item in enumerate(unrated(index, blocked, draw, slots)):
                lists.items[row, n - 1 - place], lists.reasons[row, n - 1 - place] = (
                    item,
                    BY_EXPLORATION,
                )
                lists.scores[row, n - 1 - place] = 0
        for place, key in enumerate(neighbors):
            lists.neighbors[row, place], lists.similarities[row, place] = (
                number_in(key),
                score_in(key),
            )
    return lists


@kernel
def _reason(features: Floats) -> int:
    if max(features[0], features[16]) < 2:
        return BY_SEQDMF if features[45] > 9 else BY_TRENDING
    if features[45] - 4 > max(features[0], features[16]):
        return BY_SEQDMF
    return BY_NEIGHBORS if features[16] >= features[0] else BY_RELATED


@kernel
def poll(ranking: Ranking, history: Records, user: int, clock: int) -> Longs:
    """Fill the tally, for the caller to clear. Returns the keys of the user's neighbors."""
    index, tally = ranking.index, ranking.tally
    users = len(index.sequences.entries.spans)
    ranking.words, tally.matches = grown(ranking.words, users), grown(tally.matches, users)
    if len(tally.seen) <= index.item_count:
        tally.seen = grown(tally.seen, index.item_count + 1)
        tally.voted = np.empty(len(tally.seen), np.int32)
        tally.votes = np.zeros((len(tally.seen), 2, 16), np.float32)
    neighbors = nearest(index, ranking.search, history, user, ranking.words, np.int64(NEIGHBORS))
    cast_votes(index, tally, history, user, clock, neighbors)
    return neighbors


@kernel
def clock_at(index: Index, now: int) -> int:
    timeline = list_of(index.trending.timeline, np.int64(0))
    return min(now, second_of(timeline[-1]["key"]) * 1000 + 999) if len(timeline) else now


@kernel
def gather(
    ranking: Ranking, history: Records, user: int, now: int, blocked: Flags, popular: Longs
) -> tuple[Longs, Numbers, Floats, Floats]:
    index, tally, clock = ranking.index, ranking.tally, clock_at(ranking.index, now)
    neighbors = poll(ranking, history, user, clock)
    items = choose(tally, popular, blocked)
    features, context = describe(index, tally, ranking.tower, ranking.rows, history, items, clock)
    clear(tally)
    return neighbors, items, features, context
