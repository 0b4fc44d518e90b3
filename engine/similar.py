"""Items that the same people rated around the same time."""

import numpy as np

from engine.arena import list_of
from engine.arrays import Floats, float32
from engine.compiled import kernel
from engine.index import Index
from engine.postings import user_of
from engine.taste import AGREEMENT, LIKING, level_of

_RATERS = 256
_REACH = 20


@kernel
def closeness_to(index: Index, item: int, rating: float) -> Floats:
    """By item, how closely it goes with `item` for those who rated that near `rating`."""
    closeness, spans = np.zeros(index.item_count, np.float32), index.postings.spans
    level = level_of(index.scale, float32(rating))
    for posting in list_of(index.postings, item)[-_RATERS:]:
        entries, place = list_of(index.sequences.entries, user_of(posting["key"])), posting["place"]
        if len(entries) > index.longest:
            continue
        agreed = AGREEMENT[level, level_of(index.scale, posting["rating"])]
        for near in range(max(place - _REACH, 0), min(place + _REACH + 1, len(entries))):
            other = entries[near]["item"]
            vote = agreed * LIKING[entries[near]["level"]]
            # Without the root, best sellers would be close to everything.
            damping = (2 + abs(near - place)) * np.sqrt(spans[other]["length"] + 20)
            closeness[other] += (near != place) * vote / damping
    return closeness
