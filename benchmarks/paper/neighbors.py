"""Everyone's exact neighbors in the training ratings, from the engine's own search."""

from functools import cache
from typing import Literal

import numpy as np

from benchmarks.paper.split import Split
from engine.arena import list_of
from engine.compiled import kernel
from engine.config import RankingConfig
from engine.index import Index, new_index, update
from engine.neighbors import NEIGHBORS, Search, nearest
from engine.selection import number_in, score_in
from engine.seqdmf.anchors import Neighbors
from engine.sequences import checked, merge, new_sequences
from engine.taste import Scale


@cache
def neighbors_in(
    split: Split,
    similarity: Literal["lcs", "pearson"] = "lcs",
    delta: float = 1,
    count: int = NEIGHBORS,
) -> Neighbors:
    """LCS compares in one order for the whole catalog, as the paper's section 1.2 does."""
    config = RankingConfig(
        rating_scale=split.scale,
        similarity=similarity,
        lcs_delta=delta,
        sequence_order="catalog",
        exact_neighbors=True,
    )
    sequences, (low, high) = new_sequences(), split.scale
    index = new_index(sequences, Scale(np.float32(low), np.float32(1 / (high - low))), 2**31)
    merge(sequences, checked(split.train))
    update(index)
    shape = split.users, count
    neighbors = Neighbors(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
    _search(index, Search.of(config), *neighbors)
    return neighbors


@kernel
def _search(index: Index, search: Search, users: np.ndarray, similarities: np.ndarray) -> None:
    words = np.zeros(len(users), np.uint64)
    for user in range(len(users)):
        history = list_of(index.sequences.entries, user)
        for place, key in enumerate(nearest(index, search, history, user, words, users.shape[1])):
            users[user, place], similarities[user, place] = number_in(key), score_in(key)
