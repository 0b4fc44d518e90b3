"""Coordinate ascent on NDCG@10, on the data before the first test period.

Every trial is appended to `trials/`, so a search resumes where it stopped, and the best trial on
record is the peer's setting.
"""

import time
from contextlib import suppress
from pathlib import Path

import msgspec

from benchmarks.peers.grids import TRENDING, Peer
from benchmarks.peers.questions import (
    LIST_LENGTH,
    Lists,
    Questions,
    Scorer,
    Setting,
    answer,
    filled,
)
from engine.errors import SeqrecError
from engine.metrics import ndcg, ranks
from engine.protocol import periods, tuning_data
from engine.ratings import Ratings

TRIALS = Path(__file__).with_name("trials")
SAMPLE = 8_000
SMALL_DATA = 100_000  # events: up to here, fits are cheap enough to repeat for every period


class Trial(msgspec.Struct):
    peer: str
    setting: dict[str, int | float]
    ndcg: float
    cpu_seconds: float


def trials(data_set: str, peer: Peer) -> list[Trial]:
    path = TRIALS / f"{data_set}.jsonl"
    recorded = msgspec.json.Decoder(Trial).decode_lines(path.read_bytes()) if path.exists() else []
    return [trial for trial in recorded if trial.peer == peer.name]


def best_trial(data_set: str, peer: Peer) -> Trial:
    if not (recorded := trials(data_set, peer)):
        raise SeqrecError(f"{peer.title} is not tuned for {data_set}: run benchmarks.peers.")
    return max(recorded, key=lambda trial: trial.ndcg)


def pretrain_stop(ratings: Ratings) -> int:
    """Pretraining ends before the questions of tuning, so the test run can reuse its weights."""
    count = len(tuning_data(ratings).events)
    return periods(count)[0 if count <= SMALL_DATA else -2].start


def _tuning_questions(ratings: Ratings, peer: Peer, cache: Path) -> Questions:
    events = tuning_data(ratings).events
    if len(events) > SMALL_DATA and any(axis.refits for axis in peer.axes.values()):
        asked = periods(len(events), 4 * SAMPLE)[-1:]
    else:
        asked = periods(len(events), SAMPLE)
    return Questions(events, asked, pretrain_stop(ratings), cache)


class Search:
    def __init__(self, data_set: str, ratings: Ratings, peer: Peer, cache: Path) -> None:
        self.data_set, self.peer = data_set, peer
        self.questions = _tuning_questions(ratings, peer, cache)
        self.fits: dict[tuple[float, ...], list[Scorer]] = {}
        self.fallback: Lists | None = None
        if peer is not TRENDING:
            setting = best_trial(data_set, TRENDING).setting
            self.fallback = answer(self.questions, TRENDING.fit(self.questions, setting), setting)

    def run(self, cpu_seconds: float) -> None:
        """Climb each axis in turn until none gains, or the trials have used `cpu_seconds`."""
        if not trials(self.data_set, self.peer):
            self._try({name: axis.start for name, axis in self.peer.axes.items()})
        with suppress(TimeoutError):
            gains = [True]
            while any(gains):
                gains = [self._climb(name, cpu_seconds) for name in self.peer.axes]

    def _climb(self, name: str, cpu_seconds: float) -> bool:
        values = self.peer.axes[name].values
        start = best = best_trial(self.data_set, self.peer)
        place = values.index(start.setting[name])
        for direction in (values[place + 1 :], values[:place][::-1]):
            for value in direction:
                done = trials(self.data_set, self.peer)
                if sum(trial.cpu_seconds for trial in done) >= cpu_seconds:
                    raise TimeoutError
                setting = start.setting | {name: value}
                trial = next((t for t in done if t.setting == setting), None) or self._try(setting)
                if trial.ndcg <= best.ndcg:
                    break
                best = trial
            if best is not start:
                return True
        return False

    def _try(self, setting: dict[str, float]) -> Trial:
        started = time.process_time()
        lists = answer(self.questions, self._fitted(setting), setting)
        if self.fallback is not None:
            lists = filled(lists, self.fallback)
        gains = ndcg(ranks(lists, self.questions.items[self.questions.asked]), LIST_LENGTH)
        seconds = round(time.process_time() - started, 1)
        trial = Trial(self.peer.name, setting, round(float(gains.mean()), 5), seconds)
        with (TRIALS / f"{self.data_set}.jsonl").open("ab") as file:
            file.write(msgspec.json.encode(trial) + b"\n")
        return trial

    def _fitted(self, setting: Setting) -> list[Scorer]:
        key = tuple(setting[name] for name, axis in self.peer.axes.items() if axis.refits)
        if key not in self.fits:
            # The best fit is among the last few, and one fit of EASE can hold 600 MB.
            self.fits = dict(list(self.fits.items())[-2:])
            self.fits[key] = list(self.peer.fit(self.questions, setting))
        return self.fits[key]
