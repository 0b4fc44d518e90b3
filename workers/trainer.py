"""Retrains on a schedule, one trainer at a time, and records every run."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import structlog
from prometheus_client import Counter, Gauge
from redis import RedisError
from redis.lock import Lock

from engine.errors import SeqrecError
from engine.ratings import Ratings
from engine.sequences import fold_all
from streams.clock import now_ms
from streams.live_model import LiveModel
from streams.store import Store
from streams.store.models import LOCK_SECONDS
from streams.store.sequences import FeedBrokenError
from workers.settings import Settings

# A new service, or one that has just been sent its history, should not wait a whole period.
GROWTH = 1.5
SOON_SECONDS = 30

RUNS = Counter("seqrec_training_runs", "Training runs.", ["outcome"])
DURATION = Gauge("seqrec_training_seconds", "How long the last run took.")

log = structlog.get_logger()


class Trainer:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._settings, self._store = settings, store
        self.ready = True

    def run(self) -> None:
        while True:
            try:
                if self.is_time():
                    with self._sole_trainer(patience=None) as lock:
                        if self.is_time():  # still, after any other trainer's run
                            log.info(self._try(lock))
                self.ready = True
            except (RedisError, SeqrecError) as error:
                self.ready = not isinstance(error, RedisError)
                RUNS.labels("failed").inc()
                log.warning("no training run", cause=str(error))
                time.sleep(min(self._settings.train_every, SOON_SECONDS))
            time.sleep(1)

    def train_once(self) -> str:
        """Returns what came of it, in words."""
        # Long enough for the lock of a killed trainer to lapse.
        with self._sole_trainer(patience=LOCK_SECONDS + 1) as lock:
            return self._try(lock)

    def _try(self, lock: Lock) -> str:
        counts = self._store.activity.counts()
        if counts.held:
            return "No training: a rollback holds. Lift it with `seqrec models release`."
        if not counts.events:
            return "No model: there are no ratings yet."
        return self._train(lock, counts.events)

    def is_time(self) -> bool:
        """The schedule runs from the last run, whichever trainer made it."""
        counts, period = self._store.activity.counts(), self._settings.train_every
        if counts.held or counts.events == counts.trained_events:
            return False
        if counts.events > GROWTH * counts.trained_events:
            period = min(period, SOON_SECONDS)
        return now_ms() - counts.trained_at >= period * 1000

    def _train(self, lock: Lock, events: int) -> str:
        from engine.training import train  # torch takes seconds to load, and much memory

        started = time.monotonic()
        settings = self._settings.with_scale(self._store.activity.scale())
        live = LiveModel(self._store.models).latest
        outcome = train(self._ratings(settings), settings, settings, live.model if live else None)
        if not outcome.report["curve"]:
            self._store.models.note_run(events)
            return f"Nothing was trained. {outcome.reason}"
        weights = outcome.model.to_bytes() if outcome.model else None
        seconds = time.monotonic() - started
        report = outcome.report | {"seconds": round(seconds, 1)}
        version = self._store.models.record(
            lock, weights, outcome.reason, report, events=events, keep=settings.keep_models
        )
        RUNS.labels("promoted" if weights else "rejected").inc()
        DURATION.set(seconds)
        verdict = "published" if weights else "not published"
        return f"Version {version} was {verdict} after {seconds:.0f} s. {outcome.reason}"

    def _ratings(self, settings: Settings) -> Ratings:
        sequences = self._store.sequences
        try:
            events, end = sequences.snapshot(fold_all)
            item_ids = sequences.item_ids(range(end.item_count))
        except FeedBrokenError:
            raise SeqrecError(
                "Redis changed under the reading of its ratings. Try again."
            ) from None
        # Training needs no user's id, so none is read.
        user_ids = [""] * end.user_count
        return Ratings(events, user_ids, item_ids, settings.rating_scale)

    @contextmanager
    def _sole_trainer(self, patience: float | None) -> Iterator[Lock]:
        lock, done = self._store.models.lock(), Event()
        if not lock.acquire(blocking_timeout=patience):
            raise SeqrecError("Another trainer is at work. Wait for it, or stop it.")

        def renew() -> None:
            while not done.wait(1):
                with suppress(RedisError):
                    lock.reacquire()

        Thread(target=renew, name="trainer-lock", daemon=True).start()
        try:
            yield lock
        finally:
            done.set()
            with suppress(RedisError):
                lock.release()
