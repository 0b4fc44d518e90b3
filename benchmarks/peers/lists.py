"""A tuned peer's lists for the test periods."""

from pathlib import Path

import numpy as np

from benchmarks.peers.cache import cache_path
from benchmarks.peers.grids import TRENDING, Peer
from benchmarks.peers.questions import Lists, Questions, answer, filled
from benchmarks.peers.tuning import best_trial, pretrain_stop
from engine.protocol import periods
from engine.ratings import Ratings

SAMPLE = 10_000


def final_questions(ratings: Ratings, cache: Path) -> Questions:
    asked = periods(len(ratings.events), SAMPLE)
    return Questions(ratings.events, asked, pretrain_stop(ratings), cache)


def peer_lists(data_set: str, ratings: Ratings, peer: Peer, cache: Path) -> Lists:
    """A row for each sampled event. Trending fills the slots that the peer leaves empty."""
    setting = best_trial(data_set, peer).setting
    path = cache_path(cache, f"{peer.name}.npy", ratings.events, setting, SAMPLE)
    if not path.exists():
        questions = final_questions(ratings, cache)
        np.save(path, answer(questions, peer.fit(questions, setting), setting))
    lists: Lists = np.load(path)
    if peer is TRENDING:
        return lists
    return filled(lists, peer_lists(data_set, ratings, TRENDING, cache))
