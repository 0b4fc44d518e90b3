"""The items that the ranker chooses among, and what it knows about each."""

import numpy as np

from engine.arena import list_of
from engine.arrays import Flags, Floats, Longs, Numbers, Records
from engine.compiled import Struct, kernel, vector_kernel
from engine.index import Index
from engine.lanes import larger, load, rough_log2, spread, store
from engine.postings import second_of
from engine.ranker import BLOCK
from engine.selection import best, key_of, number_in
from engine.seqdmf.tower import WINDOW, Tower, embed_user, item_logit, scratch_size
from engine.taste import share_of
from engine.trending import ALL_TIME, UNIT
from engine.votes import Tally

RELATED, CONTINUED, POPULAR = 96, 64, 40
FEATURES, CONTEXT = 48, 64


@kernel
def choose(tally: Tally, popular: Longs, blocked: Flags) -> Numbers:
    chosen, count = np.empty(RELATED + CONTINUED + POPULAR, np.int32), 0
    voted, votes, seen = tally.voted[: tally.voted_count], tally.votes, tally.seen
    keys = np.empty(len(voted) + 1, np.int64)
    for column in range(3):
        found = 0
        for item in voted[: len(voted) * (column < 2)]:
            vote = votes[item, column, 0]
            keys[found] = key_of(vote, np.int64(item))
            found += (vote > 0) & (not blocked[item])
        for key in (
            popular[:POPULAR]
            if column == 2
            else best(keys[:found], CONTINUED if column else RELATED)
        ):
            item = number_in(key)
            chosen[count] = item
            count += seen[item] < 2
            seen[item] = 2
    for item in chosen[:count]:
        seen[item] = 0
    return chosen[:count]


@kernel
def clear(tally: Tally) -> None:
    votes, seen = tally.votes, tally.seen
    for item in tally.voted[: tally.voted_count]:
        seen[item] = 0
        store(votes, 2 * item, spread(0))
        store(votes, 2 * item + 1, spread(0))
    tally.voted_count = 0


@kernel
def _traits(index: Index, item: int, now: int, row: Floats) -> None:
    popularity, postings = index.trending.items[item], list_of(index.postings, item)
    for window in range(ALL_TIME + 1):
        row[window] = popularity["liked"][window] / UNIT + 0.5
    row[8] = (popularity["shares"] / UNIT + 2) / (len(postings) + 3) + 1
    row[9] = row[10] = 60
    if len(postings):
        row[9] += abs(now // 1000 - second_of(postings[0]["key"]))
        row[10] += abs(now // 1000 - second_of(postings[-1]["key"]))
    for lane in range(11, 16):
        row[lane] = 1
    store(row, 0, rough_log2(load(row, 0)))


@kernel
def user_vector(index: Index, tower: Tower, rows: Numbers, history: Records) -> Floats:
    recent = history[max(len(history) - WINDOW, 0) :]
    known, shares = np.empty(len(recent), np.int32), np.empty(len(recent), np.float32)
    for place, entry in enumerate(recent):
        known[place] = rows[entry["item"]] if entry["item"] < len(rows) else -1
        shares[place] = share_of(index.scale, entry["rating"])
    return embed_user(tower, known, shares, np.empty(scratch_size(tower), np.float32))


@kernel
def describe(
    index: Index,
    tally: Tally,
    tower: Tower,
    rows: Numbers,
    history: Records,
    items: Numbers,
    now: int,
) -> tuple[Floats, Floats]:
    features = np.zeros((-(-len(items) // BLOCK) * BLOCK, FEATURES), np.float32)
    context = np.zeros(CONTEXT, np.float32)
    taste = user_vector(index, tower, rows, history)
    mine, traits, total = np.zeros(16, np.float32), np.zeros(16, np.float32), 1e-9
    for age in range(min(len(history), 8)):
        _traits(index, np.int64(history[-1 - age]["item"]), now, traits)
        store(mine, 0, load(mine, 0) + load(traits, 0) * spread(0.75**age))
        total += 0.75**age
    store(mine, 0, load(mine, 0) * spread(1 / total))
    votes = tally.votes
    top0 = top1 = spread(1e-9)
    for item in items:
        top0, top1 = larger(top0, load(votes, 2 * item)), larger(top1, load(votes, 2 * item + 1))
    store(context, 0, top0)
    store(context, 1, top1)
    inverse = np.empty(32, np.float32)
    for lane in range(32):
        inverse[lane] = 64 / context[lane]
    store(context, 0, rough_log2(top0 + spread(1e-3)))
    store(context, 1, rough_log2(top1 + spread(1e-3)))
    top = -1e9
    for place, item in enumerate(items):
        row = features[place]
        store(row, 0, rough_log2(load(votes, 2 * item) * load(inverse, 0) + spread(1)))
        store(row, 1, rough_log2(load(votes, 2 * item + 1) * load(inverse, 1) + spread(1)))
        _traits(index, np.int64(item), now, row[32:])
        row[43], row[44] = abs(row[39] - mine[7]), abs(row[41] - mine[9])
        if item < len(rows) and rows[item] >= 0:
            row[45] = item_logit(tower, taste, np.int64(rows[item]))
            row[46], row[47] = row[45] - tower.item_bias[rows[item]], 1
            top = max(top, row[45])
    for place in range(len(items)):
        if features[place, 47]:
            features[place, 45] = max(features[place, 45] - top + 10, 0)
    store(context, 2, load(mine, 0))
    for lane in range(16):
        context[48 + lane] = 1
    context[48] += len(history)
    if len(history):
        context[49] += max(now - history[-1]["time"], 0) / 1000
        for age in range(1, min(len(history), 64)):
            gap = (history[-age]["time"] - history[-1 - age]["time"]) / 1000
            if age < 4:
                context[49 + age] += gap
            context[53] += history[-1]["time"] - history[-1 - age]["time"] < 1800_000
            context[54] += history[-1]["time"] == history[-1 - age]["time"]
        context[55] += share_of(index.scale, history[-1]["rating"])
        context[56] += share_of(index.scale, history[-min(len(history), 2)]["rating"])
        context[57] += max(now - history[0]["time"], 0) / 1000
        context[58] += tally.voted_count
    store(context, 3, rough_log2(load(context, 3)))
    return features, context
