"""The one ranking function: neighbors and votes, candidates, the ranker, and then the list."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.arena import list_of
from engine.arrays import (
    Flags,
    Floats,
    Longs,
    Numbers,
    Records,
    float32,
    int64,
)
from engine.ballots import CONTINUATION, RELATED
from engine.candidates import POPULAR, choose_candidates
from engine.compiled import Struct, kernel
from engine.eligible import block_hidden, blocked_by, most_popular, unblock, unrated
from engine.features import FULL_VOTE, describe
from engine.index import Index
from engine.neighbors import NEIGHBORS, Search, nearest
from engine.opinion import BEST_LOGIT, LOGIT, add_opinion, fetch_vectors, user_vectors
from engine.ranker import Ranker, score
from engine.reasons import BY_EXPLORATION, BY_NEIGHBORS, BY_RELATED, BY_SEQDMF, BY_TRENDING
from engine.selection import key_of, number_in, score_in, top
from engine.seqdmf.tower import Tower
from engine.sequences import Sequences
from engine.trending import approval_of, clock_at
from engine.votes import Tally, cast_votes, clear, new_tally


class Lists(NamedTuple):
    """One row for each user. Rows of numbers are padded at the end with -1."""

    items: Numbers
    scores: Floats
    reasons: NDArray[np.uint8]  # places in `engine.reasons.REASONS`
    trending: Numbers  # what trending alone would have shown
    neighbors: Numbers
    similarities: Floats


class Ranking(Struct):
    index: Index
    search: Search
    exploration: float
    tally: Tally
    ranker: Ranker
    tower: Tower
    rows: Numbers  # by item, its row in the tower or -1


@kernel
def new_ranking(
    index: Index, search: Search, exploration: float, ranker: Ranker, tower: Tower
) -> Ranking:
    rows = np.zeros(0, np.int32)
    return Ranking(index, search, exploration, new_tally(), ranker, tower, rows)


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
    owners: Longs,
    stored: bool,
    n: int,
    now: int,
    barred: Flags,
) -> Lists:
    """A list for each owner of one of `sequences`, which are the index's own if `stored`."""
    lists, index = empty_lists(len(owners), n), ranking.index
    blocked = blocked_by(index, barred)
    for row, owner in enumerate(owners):
        history, user = list_of(sequences.entries, owner), owner if stored else -1
        hidden = block_hidden(blocked, history, now)
        popular, count = most_popular(index, blocked, max(n, POPULAR)), 0
        if len(history):
            neighbors = nearest(index, ranking.search, history, user, int64(NEIGHBORS))
            for place, key in enumerate(neighbors):
                lists.neighbors[row, place] = number_in(key)
                lists.similarities[row, place] = score_in(key)
            items, features, context = gather(
                ranking, history, user, neighbors, blocked, popular, now
            )
            logits = score(ranking.ranker, features, context)
            count = _list_best(lists, row, index, items, features, logits)
        _fill_up(lists, row, count, popular, blocked)
        listed = lists.items[row].copy()  # exploration may replace some
        if len(history) and len(popular) >= n:
            _explore(lists, row, ranking, blocked, user * 2654435761 + len(history) * 1327217885)
        unblock(blocked, hidden)
        unblock(blocked, listed)
    return lists


@kernel
def gather(
    ranking: Ranking,
    history: Records,
    user: int,
    neighbors: Longs,
    blocked: Flags,
    popular: Longs,
    now: int,
) -> tuple[Numbers, Floats, Floats]:
    """The candidates for a user with some history, their features, and the list's context."""
    index, tally, tower, rows = ranking.index, ranking.tally, ranking.tower, ranking.rows
    clock = clock_at(index.trending, now)
    cast_votes(index, tally, history, user, neighbors, clock)
    items = choose_candidates(tally, popular, blocked)
    fetch_vectors(tower, rows, items)
    features, context = describe(index, tally, history, items, clock)
    clear(tally)
    vectors = user_vectors(tower, rows, index.scale, history)
    add_opinion(tower, rows, vectors, items, features, context)
    return items, features, context


@kernel
def _list_best(
    lists: Lists, row: int, index: Index, items: Numbers, features: Floats, logits: Floats
) -> int:
    """A score is the candidate's chance of being rated next. Returns how many were listed."""
    keys, highest, total = np.empty(len(items), np.int64), float32(-np.inf), float32(0)
    popularities, count = index.trending.items, 0
    for place in range(len(items)):
        highest = max(highest, logits[place])
    for place, item in enumerate(items):
        chance = float32(np.exp(logits[place] - highest) * approval_of(popularities[item]))
        if chance > 0:
            keys[count], total = key_of(chance, place), total + chance
            count += 1
    chosen = top(keys[:count], lists.items.shape[1])
    for slot, key in enumerate(chosen):
        lists.items[row, slot], lists.scores[row, slot] = (
            items[number_in(key)],
            score_in(key) / total,
        )
        lists.reasons[row, slot] = _reason(features[number_in(key)])
    return len(chosen)


@kernel
def _reason(features: Floats) -> int:
    """The signal that puts the item nearest to its own favorite, if any puts it near."""
    continuation, related = features[CONTINUATION], features[RELATED]
    seqdmf = features[LOGIT] - BEST_LOGIT + FULL_VOTE - 1
    if max(continuation, related, seqdmf - 2) < 1:
        return BY_TRENDING
    if seqdmf > max(continuation, related):
        return BY_SEQDMF
    return BY_NEIGHBORS if continuation >= related else BY_RELATED


@kernel
def _fill_up(lists: Lists, row: int, count: int, popular: Longs, blocked: Flags) -> None:
    """Complete the list with popular items, and block all that it then holds."""
    n, personal = lists.items.shape[1], count > 0
    for slot in range(count):
        blocked[lists.items[row, slot]] = True
    for place, key in enumerate(popular[:n]):
        item = lists.trending[row, place] = number_in(key)
        if count < n and not blocked[item]:
            lists.items[row, count], lists.reasons[row, count], blocked[item] = (
                item,
                BY_TRENDING,
                True,
            )
            if not personal and score_in(key):
                lists.scores[row, count] = score_in(key) / score_in(popular[0])
            count += 1


@kernel
def _explore(lists: Lists, row: int, ranking: Ranking, blocked: Flags, seed: int) -> None:
    """Give the last slots of a full list to unrated items. The share holds on average."""
    n, draw = lists.items.shape[1], seed % 2**31
    slots = int(n * ranking.exploration + draw / 2**31)
    if slots:
        for place, item in enumerate(unrated(ranking.index, blocked, draw, slots)):
            lists.items[row, -1 - place], lists.scores[row, -1 - place] = item, 0
            lists.reasons[row, -1 - place] = BY_EXPLORATION
