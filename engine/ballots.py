"""The sixteen ways in which each vote is counted, as tables with one column for each way.

A vote starts at an item that the voter shares with the user, and flows along the voter's
sequence in both directions, fading at each step. No one way of weighing it suits all data, so
the ranker gets every count, and learns which to trust.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from engine.lanes import table
from engine.taste import LIKING, TOP

SOURCES = 16
"""The user's latest ratings, whose other raters may vote."""

RATERS = 200
"""The most raters that are read for one of them."""

CLOSENESS_STEPS = 8

_MINUTE, _HOUR, _DAY = 60, 3600, 86400


class Ballot(NamedTuple):
    decay: float = 0.8  # for each rating that the user has made since the shared item
    skip: int = 0  # how many of the user's latest ratings cast no vote
    damping: float = 0.5  # the power of the shared item's rater count that divides the vote
    patience: float = 300  # after how many later raters of the shared item a vote is halved
    lcs: float = 0  # the power of the voter's LCS with the user
    closeness: float = 0  # the power of their overlap, in any order
    length: float = 0  # the power of the voter's sequence length that divides the vote
    stranger: float = 1  # the weight of a voter outside the user's neighbor set
    ahead: float = 1  # the weight of what the voter rated later
    behind: float = 0.7  # and earlier
    step: float = 0.88  # what is left of the vote after one step along the sequence
    tied_step: float | None = None  # the same, between ratings made at one instant
    pause: float = 30 * _MINUTE  # a step across a much longer gap, in seconds,
    after_pause: float = 0.85  # keeps only this share
    freshness: float = 0  # the power of the voted rating's age that divides the vote,
    fresh_for: float = 3 * _DAY  # in units of this many seconds
    liked_only: bool = False


BALLOTS = (
    Ballot(lcs=0.5, freshness=0.15, fresh_for=_HOUR),  # chooses the candidates
    Ballot(decay=0.6, step=0.5),  # streaming item-kNN
    Ballot(lcs=2, behind=0),  # LCS continuation
    Ballot(lcs=2, ahead=0),
    Ballot(decay=0, step=0.8, behind=0),
    Ballot(decay=0, step=0.8, ahead=0),
    Ballot(decay=0.95, skip=4),
    Ballot(decay=0.95, lcs=1, length=0.7, stranger=0.2, step=0.99, after_pause=1, liked_only=True),
    Ballot(decay=0.7, step=0, tied_step=1),
    Ballot(step=0.95, pause=_MINUTE, after_pause=0),
    Ballot(damping=1, step=0.97, after_pause=1, behind=0),
    Ballot(damping=1, closeness=-0.5, liked_only=True),
    Ballot(closeness=3, step=0.8),
    Ballot(damping=0, patience=2),
    Ballot(freshness=0.6),
    Ballot(freshness=1, fresh_for=6 * _HOUR, step=0.97, after_pause=1),
)
GENERAL, RELATED, CONTINUATION = range(3)


def _table(columns: list[ArrayLike]) -> Any:
    return table(np.array(columns, np.float32).T)


def _typical(unit_bits: int) -> NDArray[np.float64]:
    """By a number's leading zeros, its typical size in units of 2 ** `unit_bits`."""
    bits = np.clip(64 - np.arange(65) - unit_bits, 0, 30)
    bits[0] = 0  # a negative number
    return 0.75 * 2.0**bits


def _steps(ballot: Ballot) -> NDArray[np.float64]:
    kept = ballot.after_pause + (1 - ballot.after_pause) / (1 + _HALF_SECONDS / 2 / ballot.pause)
    return np.where(_HALF_SECONDS < 1, ballot.tied_step or ballot.step, ballot.step * kept)


_AGES, _RANKS, _LENGTHS = np.arange(SOURCES), np.arange(RATERS + 1), np.arange(65)
_OVERLAPS = (np.arange(SOURCES * CLOSENESS_STEPS + 1) + 0.5) / CLOSENESS_STEPS
_COUNTS, _HALF_SECONDS, _SECONDS = _typical(0), _typical(9), _typical(10)  # times are in ms
_LEVELS = np.ones(TOP + 1)

# The tables by length, gap and staleness are looked up by the number's leading zeros.
BY_AGE = _table([b.decay**_AGES * (b.skip <= _AGES) for b in BALLOTS])
BY_RATERS = _table([((_RANKS + 2) / 50) ** -b.damping for b in BALLOTS])
BY_RANK = _table([1 / (1 + _RANKS / b.patience) for b in BALLOTS])
BY_LCS = _table([np.maximum(_LENGTHS, 1.0) ** b.lcs for b in BALLOTS])
BY_CLOSENESS = _table([_OVERLAPS**b.closeness for b in BALLOTS])
BY_LENGTH = _table([((_COUNTS + 6) / 48) ** -b.length for b in BALLOTS])
BY_NEIGHBOR = _table([(b.stranger, 1) for b in BALLOTS])
BY_GAP = _table([_steps(b) for b in BALLOTS])
BY_GAP_AHEAD = _table([b.ahead * _steps(b) for b in BALLOTS])
BY_GAP_BEHIND = _table([b.behind * _steps(b) for b in BALLOTS])
BY_STALENESS = _table([(1 + _SECONDS / b.fresh_for) ** -b.freshness for b in BALLOTS])
BY_LEVEL = _table([LIKING if b.liked_only else _LEVELS for b in BALLOTS])
