"""Replay a data set under `engine.protocol`, through the code that ranks and trains live."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Longs, Numbers
from engine.config import RankingConfig, TrainingConfig
from engine.errors import SeqrecError
from engine.fitting import fit_model
from engine.protocol import all_asked, periods
from engine.ratings import Ratings
from engine.replay import Replay
from engine.whole_catalog import SeqDMFAlone

FEWEST_EVENTS = 20
_MODELS = ("seqrec", "trending", "related", "neighbors", "seqdmf")


@dataclass(frozen=True)
class Evaluation:
    asked: Longs  # the positions of the events that were asked about
    lists: dict[str, Numbers]  # by model, one list for each of them, padded with -1
    predicted: dict[str, Floats]  # by model, the rating that it expected


def evaluate(
    ratings: Ratings,
    ranking: RankingConfig,
    training: TrainingConfig,
    sample: int | None = None,
    depth: int = 100,
    progress: Callable[[float], None] | None = None,
) -> Evaluation:
    """Ask about every test event, or a seeded sample. `progress` hears the share that is done."""
    if len(ratings.events) < FEWEST_EVENTS:
        raise SeqrecError(
            f"Evaluation needs at least {FEWEST_EVENTS} ratings, and there are "
            f"{len(ratings.events)}. Give it a longer file."
        )
    tested, report = periods(len(ratings.events), sample), progress or (lambda _: None)
    asked = all_asked(tested)
    lists = np.empty((len(_MODELS), len(asked), depth), np.int32)
    predicted, row = np.empty((2, len(asked)), np.float32), 0
    # Fitting goes back over the period that was just asked about, so it has a replay of its own.
    learner, replay, model = Replay(ratings, ranking), Replay(ratings, ranking), None
    for period in tested:
        model = fit_model(learner, period.start, training, model, learner.position).model
        replay.use(model, replay.item_numbers)
        mean = float(ratings.events["rating"][: period.start].mean(dtype=np.float64))
        alone = SeqDMFAlone(model, replay.item_numbers)
        for first in range(0, len(period.asked), step := alone.users_at_once):
            users = []
            for user, item, _, now in replay.questions(period.asked[first : first + step]):
                ranked = replay.rank([user], depth, now)
                lists[0, row], lists[1, row] = ranked.items[0], ranked.trending[0]
                lists[2:4, row], vector, hidden = replay.signals(user, depth, now)
                predicted[:, row] = replay.predict(user, item, mean), replay.predict(-1, item, mean)
                users.append((vector, hidden))
                row += 1
                if row % 100 == 0:
                    report(row / len(asked))
            lists[4, row - len(users) : row] = alone.lists(users, depth)
    report(1.0)
    by_model = dict(zip(_MODELS, lists, strict=True))
    return Evaluation(asked, by_model, {"seqrec": predicted[0], "trending": predicted[1]})
