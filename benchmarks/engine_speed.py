"""The engine in one process and on one thread, beside rapidfuzz, implicit and rtrec."""

import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from rapidfuzz.distance import LCSseq
from rapidfuzz.process import cdist
from rtrec.models import SLIM
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from benchmarks import data_sets
from benchmarks.bench import report
from engine.config import RankingConfig, TrainingConfig
from engine.neighbors import LCS, WINDOW, Search
from engine.ratings import Events, Ratings
from engine.recommender import Recommender, warm_up
from engine.training import train

NEIGHBORS = 50
QUERIES = 300
LIVE_EVENTS = 3000
RTREC_BATCHES = {1: 100, 100: 5, 1000: 1}
"""By the events in one call of its `fit`, how many calls are timed. Its own default is 1,000."""


def per_second(call: Callable[[int], object], arguments: Sequence[int]) -> float:
    started = time.process_time()
    for argument in arguments:
        call(argument)
    return len(arguments) / (time.process_time() - started)


def by_user(events: Events) -> list[Events]:
    ordered = events[np.argsort(events["user"], kind="stable")]
    return np.split(ordered, np.cumsum(np.bincount(events["user"]))[:-1])


def neighbors(name: str, ratings: Ratings) -> None:
    """Both see each user's last 64 items. With a huge δ, any two ratings match."""
    windows = [history[-WINDOW:] for history in by_user(ratings.events)]
    recommender = Recommender(RankingConfig(rating_scale=ratings.scale))
    recommender.load(np.concatenate(windows))
    every_rater = Search(LCS, delta=1e9, window=WINDOW, postings=2**40)
    # As strings, which rapidfuzz reads fastest. The offset passes the surrogates.
    texts = ["".join(map(chr, (window["item"] + 0xE000).tolist())) for window in windows]
    lengths = np.array([len(text) for text in texts], np.float32)

    def theirs(user: int) -> np.ndarray:
        common = cdist([texts[user]], texts, scorer=LCSseq.similarity, dtype=np.float32)[0]
        similarity = common**2 / (lengths * lengths[user])
        similarity[user] = 0
        return -np.sort(np.partition(-similarity, NEIGHBORS)[:NEIGHBORS])

    def ours(user: int) -> np.ndarray:
        return recommender.neighbors([user], NEIGHBORS, every_rater)[1][0]

    users = np.random.default_rng(0).choice(len(texts), QUERIES).tolist()
    for user in users[:20]:
        np.testing.assert_allclose(ours(user), theirs(user), rtol=1e-5)
    rate, peer = per_second(ours, users * 10), per_second(theirs, users)
    figure = f"{1e6 / rate:.0f} µs, {rate / peer:.1f}x rapidfuzz"
    report(f"Exact top-50 neighbors, {name}", figure, "50x" if name == "epinions" else "10x")


def our_rate(ratings: Ratings, earlier: Events, live: Events) -> float:
    """With a trained model. Its cost to a list does not depend on how long it was trained."""
    config = RankingConfig(rating_scale=ratings.scale)
    outcome = train(replace(ratings, events=earlier), config, TrainingConfig(max_epochs=1), None)
    if outcome.model is None:
        raise RuntimeError(outcome.reason)
    recommender = Recommender(config)
    recommender.load(earlier)
    recommender.use(outcome.model, {item: number for number, item in enumerate(ratings.item_ids)})
    users, now = live["user"].tolist(), int(live["time"][-1])

    def step(at: int) -> None:
        recommender.apply(live[at : at + 1])
        recommender.rank([users[at]], 10, now)

    return per_second(step, range(len(live)))


def implicit_rate(ratings: Ratings, earlier: Events, live: Events) -> float:
    """Each user's row is built beforehand, so only `recommend` is timed."""
    shape = len(ratings.user_ids), len(ratings.item_ids)

    def matrix(events: Events) -> csr_matrix:
        return csr_matrix((events["rating"] + 1, (events["user"], events["item"])), shape)

    model = AlternatingLeastSquares(factors=64, iterations=3, num_threads=1, random_state=0)
    model.fit(matrix(earlier), show_progress=False)
    histories, seen = by_user(ratings.events), np.bincount(earlier["user"], minlength=shape[0])
    rows = []
    for user in live["user"]:
        seen[user] += 1
        own = histories[user][: seen[user]]
        rows.append(csr_matrix((own["rating"] + 1, own["item"], [0, len(own)]), (1, shape[1])))
    return per_second(
        lambda at: model.recommend(0, rows[at], N=10, recalculate_user=True), range(len(rows))
    )


def rtrec_rates(earlier: Events, live: Events) -> dict[int, float]:
    """Lists a second, one for each event, by the size of the batches that it gets.

    Each `fit` scans all stored ratings, and relates the batch's items only to each other. So it is
    meant for batches, though their lists are less fresh than ours. Its model holds only the items
    refitted here, which flatters its speed a little.
    """

    def interactions(events: Events) -> list[tuple[int, int, float, float]]:
        rows = events[["user", "item", "time", "rating"]].tolist()
        return [(user, item, at / 1000, rating) for user, item, at, rating in rows]

    model, arriving = SLIM(nn_feature_selection=50), iter(interactions(live))
    model.add_interactions(interactions(earlier))

    def step(size: int) -> None:
        batch = list(islice(arriving, size))
        model.fit(batch, progress_bar=False)
        model.recommend_batch([user for user, *_ in batch], top_k=10)

    return {size: size * per_second(step, [size] * calls) for size, calls in RTREC_BATCHES.items()}


def fresh_lists(name: str, ratings: Ratings) -> float:
    earlier, live = ratings.events[:-LIVE_EVENTS], ratings.events[-LIVE_EVENTS:]
    ours, als = our_rate(ratings, earlier, live), implicit_rate(ratings, earlier, live)
    figure = f"{ours:,.0f}/s: {ours / als:.2f}x implicit's {als:,.0f}"
    report(f"Event in, top 10 out, {name}", figure, "1x")
    for size, slim in rtrec_rates(earlier, live).items():
        figure = f"{ours / slim:.0f}x its {slim:,.0f}"
        report(f"The same, beside rtrec in batches of {size:,}", figure, "20x")
    return ours / als


def main(data: Path) -> None:
    warm_up()
    sets = {name: data_sets.load(data, name) for name in [*data_sets.FILES, "epinions"]}
    with threadpool_limits(1):
        for name, ratings in sets.items():
            neighbors(name, ratings)
        ratios = [fresh_lists(name, sets[name]) for name in data_sets.FILES]
    report("Geometric mean against implicit", f"{geometric_mean(ratios):.2f}x", "2x")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
