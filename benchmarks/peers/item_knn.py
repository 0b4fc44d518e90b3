"""Streaming item-kNN: what the latest raters of the user's latest items rated around them.

It has no training, and sees every event up to the one asked about.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmarks.peers.questions import Grouped, Positions, Questions, Scorer, Scores, Setting
from engine.compiled import kernel


class Weights(NamedTuple):
    recent_items: float  # how many of the user's items are read
    decay: float  # from one of them to the one before
    raters: float  # how many of an item's latest raters are read
    half_life: float  # of a rater's vote, in events
    window: float  # how many places from the item a rater's vote reaches
    distance_power: float  # a vote d places away weighs (1 + d) ** -distance_power
    backward: float  # the weight of a vote for what the rater had rated earlier
    source_power: float  # an item's votes are divided by its raters' total weight to this power
    popularity_power: float  # a candidate's score is divided by its count to this power


def fit(questions: Questions, _: Setting) -> Iterator[Scorer]:
    users, items, by_item = questions.users, questions.items, Grouped.by(questions.items)

    def score(asked: Positions, setting: Setting) -> Scores:
        weights = Weights(**{name: float(value) for name, value in setting.items()})
        return _scores(users, items, questions.by_user, by_item, asked, weights)

    return (score for _ in questions.periods)


@kernel
def _scores(
    users: NDArray[np.int32],
    items: NDArray[np.int32],
    by_user: Grouped,
    by_item: Grouped,
    asked: Positions,
    weights: Weights,
) -> Scores:
    size = items[: asked[-1]].max() + 1
    scores = np.zeros((len(asked), size), np.float32)
    sequences = items[by_user.positions]
    by_distance = (1.0 + np.arange(int(weights.window) + 1)) ** -weights.distance_power
    user_stops, item_stops = by_user.starts[:-1].copy(), by_item.starts[:-1].copy()
    discounts, now = np.zeros(size, np.float32), 0
    for row, position in enumerate(asked):
        for event in range(now, position):
            item = items[event]
            user_stops[users[event]] += 1
            item_stops[item] += 1
            discounts[item] = (item_stops[item] - by_item.starts[item]) ** -weights.popularity_power
        now, user, votes = position, users[position], scores[row]
        history = sequences[by_user.starts[user] : user_stops[user]]
        for age, item in enumerate(history[::-1][: int(weights.recent_items)]):
            raters = by_item.positions[by_item.starts[item] : item_stops[item]]
            raters = raters[-int(weights.raters) :]
            shares = np.exp2((raters - now) / weights.half_life)
            shares *= weights.decay**age / (1.0 + shares.sum()) ** weights.source_power
            for index, event in enumerate(raters):
                place, rater = by_user.places[event], users[event]
                later = sequences[place + 1 : user_stops[rater]]
                earlier = sequences[by_user.starts[rater] : place][::-1]
                _vote(votes, later, by_distance, shares[index])
                _vote(votes, earlier, by_distance, shares[index] * weights.backward)
        for item in range(size):
            votes[item] = votes[item] * discounts[item] if votes[item] else -np.inf
    return scores


@kernel
def _vote(
    votes: Scores, nearest_first: NDArray[np.int32], by_distance: NDArray[np.float64], share: float
) -> None:
    for distance in range(1, min(len(nearest_first) + 1, len(by_distance))):
        votes[nearest_first[distance - 1]] += share * by_distance[distance]
