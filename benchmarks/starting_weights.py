"""Fit the ranker's starting weights, and write them into the package.

    python -m benchmarks.starting_weights DATA/movietweetings/ratings.dat

It learns from the simulated shop and from each file given, never past the file's 80% mark.
Give it only data whose license lets the weights be shipped.

A whole network does not carry over to unlike data. So the starting score is a sum of the votes
and the popularity counts with no negative weight, and the other units wait for the trainer.
"""

from pathlib import Path

import numpy as np
import typer
from scipy.optimize import minimize
from scipy.special import log_softmax

from engine.arrays import Floats
from engine.config import RankingConfig
from engine.features import CONTEXT, FEATURES
from engine.lanes import WIDTH
from engine.model import STARTING_WEIGHTS, Model, starting_model
from engine.protocol import tuning_data
from engine.ranker import Ranker
from engine.ratings import Ratings
from engine.replay import Examples, Replay
from engine.seqdmf.tower import Tower
from engine.simulation import simulate_shop
from engine.trending import ALL_TIME
from workers.files import read_ratings

FIRST_LAYER, SECOND_LAYER = 32, 16
INPUTS = WIDTH + ALL_TIME + 1
QUESTIONS = 6000
RIDGE = 0.05
SHOP_ENDS = 1_700_000_000_000


def main(files: list[Path]) -> None:
    write(np.zeros(INPUTS))  # a replay needs some weights of today's shape
    shop = simulate_shop(end=SHOP_ENDS).ratings
    parts = map(examples_of, [shop, *(tuning_data(read_ratings(file)) for file in files)])
    weights = fit_sum(Examples(*map(np.concatenate, zip(*parts, strict=True))))
    write(weights)
    print(f"Wrote {STARTING_WEIGHTS.name} with the weights {weights.round(2)}")


def examples_of(ratings: Ratings) -> Examples:
    """Mostly from early on, when a service has little data. All data sets weigh alike."""
    positions = np.linspace(0, 1, QUESTIONS, endpoint=False) ** 2 * len(ratings.events)
    examples = Replay(ratings, RankingConfig()).examples(np.unique(positions.astype(np.int64)))
    return examples._replace(weights=examples.weights / examples.weights.sum())


def fit_sum(examples: Examples) -> Floats:
    features = np.ascontiguousarray(examples.features[..., :INPUTS], np.float64)
    shares = examples.weights / examples.weights.sum()

    def loss_and_slope(weights: Floats) -> tuple[float, Floats]:
        logs = log_softmax(features @ weights, axis=1)
        errors = np.einsum("ec,ecf->ef", np.exp(logs), features) - features[:, 0]
        loss = RIDGE * weights @ weights - shares @ logs[:, 0]
        return loss, 2 * RIDGE * weights + shares @ errors

    return minimize(loss_and_slope, np.zeros(INPUTS), jac=True, bounds=[(0, None)] * INPUTS).x


def write(weights: Floats) -> None:
    """The first unit of each layer carries the sum. The rest are random, and count for nothing."""
    rng = np.random.default_rng(0)
    first, first_bias = np.zeros((FEATURES, FIRST_LAYER)), rng.uniform(-0.5, 0.5, FIRST_LAYER)
    first[:WIDTH, 1:] = rng.uniform(-0.1, 0.1, (WIDTH, FIRST_LAYER - 1))
    first[:INPUTS, 0] = weights
    first_bias[0] = weights[WIDTH:].sum()  # no feature is below -1, so the ReLU cuts nothing
    second = rng.uniform(-0.2, 0.2, (FIRST_LAYER, SECOND_LAYER))
    second[:, 0] = np.eye(FIRST_LAYER)[0]
    shift, last = np.zeros((CONTEXT, FIRST_LAYER)), np.eye(SECOND_LAYER)[0]
    arrays = first, shift, first_bias, second, np.zeros(SECOND_LAYER), last
    ranker = Ranker(*(array.astype(np.float32) for array in arrays))
    STARTING_WEIGHTS.write_bytes(Model([], Tower.empty(), ranker, 0).to_bytes())
    starting_model.cache_clear()


if __name__ == "__main__":
    typer.run(main)
