"""Everyone's exact neighbors in the training ratings, from the engine's own search."""

from functools import cache
from typing import Literal

import numpy as np

from benchmarks.paper.split import Split
from engine.config import RankingConfig
from engine.neighbors import NEIGHBORS
from engine.recommender import Recommender
from engine.seqdmf.anchors import Neighbors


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
    recommender = Recommender(config)
    recommender.load(split.train)
    return Neighbors(*recommender.neighbors(np.arange(split.users), count))
