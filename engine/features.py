"""What the ranker is told. Its weights depend on this layout, so a change needs a new model format.

A candidate has three groups of sixteen features: its votes, its traits, and how far those lie
from the traits of the user's latest items, with SeqDMF's opinion in place of the last few. The
context, which a whole list shares, has three too: the highest votes, the user's usual traits, and
the user's habits, ending with SeqDMF's confidence. Nearly all are logarithms.
"""

import numpy as np

from engine.arrays import Floats, Numbers, Records, float32, int64
from engine.compiled import kernel
from engine.index import Index
from engine.lanes import WIDTH, larger, load, rough_log2, spread, store
from engine.postings import locate, posting_key, second_of
from engine.prefetch import prefetch, prefetch_rows
from engine.ranker import BLOCK
from engine.taste import TOP, level_of
from engine.trending import ALL_TIME
from engine.votes import Tally

FEATURES = CONTEXT = 3 * WIDTH
FULL_VOTE = 6
"""The feature for the highest vote in a list. One that is 64 times lower gets about 1."""

_MEAN, _AGE, _SINCE_VISIT, _BEFORE_VISIT, _COUNT = 24, 25, 29, 30, 31

_USUAL_FROM = 8
_SESSION_MS = 30 * 60 * 1000


@kernel
def describe(
    index: Index, tally: Tally, history: Records, items: Numbers, now: int
) -> tuple[Floats, Floats]:
    """Features, padded to whole blocks, and the context. `engine.opinion` completes them."""
    features = np.zeros(((len(items) + BLOCK - 1) // BLOCK * BLOCK, FEATURES), np.float32)
    context, visit = np.zeros(CONTEXT, np.float32), history[-1]["time"]
    votes, slots, highest = tally.votes, tally.slots, spread(1e-9)
    for item in items:
        highest = larger(highest, load(votes, slots[item]))
    store(context, 0, rough_log2(highest + spread(1e-3)))
    usual, scaling = _usual_traits(index, history, now, context), spread(2**FULL_VOTE) / highest
    _fill_traits(index, items, visit, now, features)
    for place, item in enumerate(items):
        traits = rough_log2(load(features, 3 * place + 1))
        store(features, 3 * place, rough_log2(load(votes, slots[item]) * scaling + spread(1)))
        store(features, 3 * place + 1, traits)
        store(features, 3 * place + 2, larger(traits - usual, usual - traits))
    _fill_habits(index, history, now, context[2 * WIDTH :])
    return features, context


@kernel
def _fill_traits(index: Index, items: Numbers, visit: int, now: int, features: Floats) -> None:
    popularities, postings, spans = index.trending.items, index.postings.rows, index.postings.spans
    after_visit, second = posting_key(visit + 1000, int64(0)), now // 1000
    for item in items:
        prefetch_rows(popularities, item, 1)
        for back in (spans[item]["length"], np.int32(1), np.int32(4), np.int32(16)):
            prefetch(postings, spans[item]["start"] + spans[item]["length"] - back)
    for place, item in enumerate(items):
        popularity, count = popularities[item], int64(spans[item]["length"])
        for window in range(ALL_TIME + 1):
            features[place, WIDTH + window] = popularity["liked"][window] * float32(1 / TOP) + 0.5
        features[place, _MEAN] = 1 + (popularity["levels"] / TOP + 2) / (count + 3)
        end, before = spans[item]["start"] + count, count
        for column, back in enumerate((count, int64(1), int64(4), int64(16))):
            then = second_of(postings[end - min(back, count)]["key"]) if count else second
            features[place, _AGE + column] = 60 + max(second - then, 0)
        if count and postings[end - 1]["key"] >= after_visit:
            before = locate(index.postings, int64(item), after_visit)
        features[place, _SINCE_VISIT], features[place, _BEFORE_VISIT] = (
            1 + count - before,
            1 + before,
        )
        features[place, _COUNT] = 1 + count


@kernel
def _usual_traits(index: Index, history: Records, now: int, context: Floats) -> Floats:
    items = np.empty(min(len(history), _USUAL_FROM), np.int32)
    for age in range(len(items)):
        items[age] = history[-1 - age]["item"]
    traits, usual, total = np.empty((len(items), FEATURES), np.float32), spread(0), 0.0
    _fill_traits(index, items, history[-1]["time"], now, traits)
    for age in range(len(items) - 1, -1, -1):
        usual = usual * spread(0.75) + rough_log2(load(traits, 3 * age + 1))
        total = total * 0.75 + 1
    usual /= spread(total)
    store(context, 1, usual)
    return usual  # type: ignore[no-any-return]


@kernel
def _fill_habits(index: Index, history: Records, now: int, habits: Floats) -> None:
    latest = history[-1]["time"]
    habits[0], habits[1] = len(history), max(now - latest, 0) / 1000
    habits[2] = max(now - history[0]["time"], 0) / 1000
    for age, entry in enumerate(history[::-1][:64]):
        habits[3] += latest - entry["time"] < _SESSION_MS
        habits[4] += latest == entry["time"]
        if age < 3:
            habits[5 + age] = (entry["time"] - history[max(-2 - age, -len(history))]["time"]) / 1000
            habits[8 + age] = level_of(index.scale, entry["rating"]) / TOP
    store(habits, 0, rough_log2(load(habits, 0) + spread(1)))
