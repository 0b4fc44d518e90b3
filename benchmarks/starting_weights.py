"""Fit the ranker's starting weights, and write them into the package.

    python -m benchmarks.starting_weights DATA/movietweetings/ratings.dat

It learns from the simulated shop and from each file given, never past the file's 80% mark.
Give it only data whose license lets the weights be shipped.
"""

from pathlib import Path

import numpy as np
import typer
from workers.files import read_ratings

from engine.config import RankingConfig, TrainingConfig
from engine.features import CONTEXT, FEATURES
from engine.fitting import fit_model
from engine.model import STARTING_WEIGHTS, Model, starting_model
from engine.protocol import tuning_data
from engine.ranker import Ranker
from engine.ranker_training import fit_ranker
from engine.ratings import Ratings
from engine.replay import Examples, Replay
from engine.seqdmf.tower import Tower
from engine.simulation import simulate_shop

FIRST_LAYER, SECOND_LAYER = 32, 16
EXAMPLES_PER_STAGE = 10_000
SHOP_ENDS = 1_700_000_000_000


def main(files: list[Path]) -> None:
    rng = np.random.default_rng(0)
    untrained = random_ranker(rng)
    write(untrained)  # a replay needs some weights of today's shape
    shops = [
        simulate_shop(40_000, end=SHOP_ENDS).ratings,
        simulate_shop(20_000, users=400, items=500, seed=1, end=SHOP_ENDS).ratings,
    ]
    sets = shops + [tuning_data(read_ratings(file)) for file in files]
    parts = [part for ratings in sets for part in examples_of(ratings, rng)]
    examples = Examples(*map(np.concatenate, zip(*parts, strict=True)))
    write(fit_ranker(examples, untrained, seed=0))
    print(f"Wrote {STARTING_WEIGHTS.name} from {len(examples.weights):,} examples.")


def examples_of(ratings: Ratings, rng: np.random.Generator) -> list[Examples]:
    """From a service with no model and, at first, hardly any data; then from one with SeqDMF."""
    count, replay = len(ratings.events), Replay(ratings, RankingConfig())
    early = np.unique(rng.random(EXAMPLES_PER_STAGE) ** 2 * (count // 2) // 1).astype(np.int64)
    without = replay.examples(early)
    stop = count * 3 // 4
    model = fit_model(replay, stop, TrainingConfig(device="cpu"), None).model
    replay.use(model, replay.item_numbers)
    late = np.sort(rng.permutation(np.arange(stop, count))[:EXAMPLES_PER_STAGE])
    return [without, replay.examples(late)]


def random_ranker(rng: np.random.Generator) -> Ranker:
    def uniform(size: float, *shape: int) -> np.ndarray:
        return (rng.uniform(-size, size, shape) / np.sqrt(shape[0])).astype(np.float32)

    return Ranker(
        uniform(0.3, FEATURES, FIRST_LAYER),
        uniform(0.01, CONTEXT, FIRST_LAYER),
        uniform(1, FIRST_LAYER),
        uniform(1, FIRST_LAYER, SECOND_LAYER),
        uniform(1, SECOND_LAYER),
        uniform(1, SECOND_LAYER),
    )


def write(ranker: Ranker) -> None:
    STARTING_WEIGHTS.write_bytes(Model([], Tower.empty(), ranker, 0).to_bytes())
    starting_model.cache_clear()


if __name__ == "__main__":
    typer.run(main)
