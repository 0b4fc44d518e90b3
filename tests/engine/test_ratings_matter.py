"""With the starting weights and with learned ones, a low rating is no recommendation."""

import numpy as np
import pytest

from engine.config import RankingConfig, TrainingConfig
from engine.fitting import fit_model
from engine.ratings import Ratings, rating_events
from engine.replay import Replay
from engine.scale import RatingScale
from tests.engine.logs import NOW, event, listed, log, recommender_of

GENRES, SIZE, USERS = 10, 12, 600
ITEM_IDS = [str(item) for item in range(GENRES * SIZE)]


@pytest.fixture(scope="module")
def ratings():
    """Each user keeps to one genre, even after a poor rating: dislikes do predict what is next."""
    rng = np.random.default_rng(0)
    users = np.repeat(np.arange(USERS), 6)
    items = users % GENRES * SIZE + rng.random((USERS, SIZE)).argsort()[:, :6].ravel()
    stars = np.where(rng.random(len(users)) < 0.1, 1, rng.integers(4, 6, len(users)))
    events = rating_events(users, items, stars, np.arange(len(users)) * 60_000)
    return Ratings(events, [str(user) for user in range(USERS)], ITEM_IDS, RatingScale(0, 5))


@pytest.fixture(scope="module", params=["starting", "learned"])
def model(request, ratings):
    if request.param == "starting":
        return None
    replay = Replay(ratings, RankingConfig())
    return fit_model(replay, len(ratings.events), TrainingConfig(device="cpu"), None).model


@pytest.fixture
def recommender(ratings, model):
    recommender = recommender_of(ratings.events)
    recommender.use(model, {item_id: int(item_id) for item_id in ITEM_IDS})
    return recommender


@pytest.mark.parametrize("genre", [1, 4])
def test_a_dislike_does_not_pull_in_more_of_the_same(recommender, ratings, genre):
    def genres_after(stars):
        end = ratings.events["time"][-1]
        history = log(
            event(0, 0, 5, end),
            event(0, genre * SIZE, stars, end),
            event(0, genre * SIZE + 1, stars, end),
        )
        return [item // SIZE for item in listed(recommender.rank_history(history, 10, NOW))]

    assert genres_after(5).count(genre) >= 6
    assert genre not in genres_after(1)


@pytest.mark.parametrize(("stars", "shown"), [(5, True), (1, False)])
def test_an_item_that_many_rate_badly_does_not_ride_on_trending(recommender, ratings, stars, shown):
    hit, end = GENRES * SIZE, ratings.events["time"][-1]
    recommender.apply(rating_events(np.arange(300), np.full(300, hit), stars, end + np.arange(300)))
    lists = recommender.rank([-1, *range(300, 400)], 10, NOW)
    assert (hit in listed(lists)) == shown
    assert (hit in lists.items[1:]) == shown
