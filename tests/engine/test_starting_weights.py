import numpy as np
import pytest

from engine.config import RankingConfig
from engine.metrics import ndcg, ranks
from engine.protocol import periods, tuning_data
from engine.replay import Replay
from workers.files import read_ratings


@pytest.mark.parametrize("file", ["ml-100k/u.data", "amazon-toys/rating.txt"])
def test_they_carry_over_to_data_that_they_were_not_fitted_on(data_dir, file):
    ratings = tuning_data(read_ratings(data_dir / file))
    asked = np.concatenate([period.asked for period in periods(len(ratings.events), 3000)])
    replay, targets = Replay(ratings, RankingConfig()), ratings.events["item"][asked]
    shown = [replay.rank([user], 10, now) for user, _, _, now in replay.questions(asked)]
    personal = np.concatenate([lists.items for lists in shown])
    trending = np.concatenate([lists.trending for lists in shown])
    assert ndcg(ranks(personal, targets), 10).mean() > 2 * ndcg(ranks(trending, targets), 10).mean()
