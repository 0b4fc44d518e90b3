"""The API's replica, which a thread keeps current so that a request has little to catch up on."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Lock

import structlog
from redis import RedisError

from streams.replica import Replica
from streams.store import Store
from workers.api.lanes import UnavailableError
from workers.settings import Settings

# Under steady traffic the feed is read this often, and not once for every entry.
PAUSE_SECONDS = 0.05
SILENCE_SECONDS = 5
NOT_READY = "The index is loading, or Redis does not answer. Try again shortly."

log = structlog.get_logger()


class Mirror:
    def __init__(self, settings: Settings, store: Store) -> None:
        self._given, self._store = settings, store
        self.settings = settings.with_scale(store.activity.scale())
        self._lock = Lock()
        self._replica: Replica | None = None
        self._synced_at: float | None = None

    @property
    def ready(self) -> bool:
        return self._synced_at is not None and time.monotonic() - self._synced_at < SILENCE_SECONDS

    @contextmanager
    def current(self) -> Iterator[Replica]:
        """The replica for this thread alone, with everything that Redis holds by now."""
        with self._lock:
            if self._replica is None:
                raise UnavailableError(NOT_READY)
            self._replica.sync()
            yield self._replica

    def follow(self) -> None:
        while True:
            try:
                self._step()
            except RedisError as error:
                self._synced_at = None
                log.warning("cannot follow Redis", cause=str(error))
                time.sleep(1)
            time.sleep(PAUSE_SECONDS)

    def _step(self) -> None:
        # The first stream worker may store the scale only after this process has started.
        settings = self._given.with_scale(self._store.activity.scale())
        if self._replica is None or settings.rating_scale != self.settings.rating_scale:
            self._load(settings)
        with self.current() as replica:
            place, live_model = replica.place, replica.live_model
        self._synced_at = time.monotonic()
        live_model.poll()
        self._store.sequences.wait(place, 0.5)

    def _load(self, settings: Settings) -> None:
        with self._lock:
            self.settings, self._replica, self._synced_at = settings, None, None
        self._replica = Replica(settings, self._store)
        # A full collection would walk Numba's and the catalog's objects while requests wait.
        gc.freeze()
