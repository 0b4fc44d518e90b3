"""What a stream worker does every second: report, trim the feed, and check that it moves."""

import os
import socket
import time
from collections import deque
from contextlib import suppress
from threading import Event

import psutil
from prometheus_client import Gauge
from redis import RedisError

from engine.scale import RatingScale
from streams.clock import now_ms
from streams.confirmer import Confirmer
from streams.reader import Reader
from streams.replica import Replica
from streams.store import Store
from streams.store.activity import Heartbeat
from streams.store.sequences import Sequences

# The feed holds forgotten users' events too, under a number, so it is trimmed by age as well.
FEED_SECONDS = 600
LATENCY_WINDOW_MS = 10_000
LATENCY_SAMPLE = 200

MODEL_VERSION = Gauge("seqrec_model_version_in_use", "The model that ranks here; 0 for none.")


class Upkeep:
    def __init__(
        self,
        store: Store,
        reader: Reader,
        replica: Replica,
        confirmer: Confirmer,
        scale: RatingScale,
    ) -> None:
        self._store, self._reader, self._replica = store, reader, replica
        self._confirmer, self._scale = confirmer, scale
        self._name = f"{socket.gethostname()}:{os.getpid()}"
        self._trimmer = FeedTrimmer(store.sequences)
        self._reported_at = 0.0

    def ready(self) -> bool:
        """Whether Redis answers and the group has taken this worker in."""
        return self._reader.reading and time.monotonic() - self._reported_at < 5

    def run(self, metrics_port: int, stopping: Event) -> None:
        while not stopping.wait(1):
            self._reader.check_progress()
            with suppress(RedisError):
                self._report(metrics_port)
                self._trimmer.trim()
        with suppress(RedisError):
            self._store.activity.leave(self._name)

    def _report(self, metrics_port: int) -> None:
        now, process = now_ms(), psutil.Process()
        recent = self._confirmer.latencies.copy()
        waits = sorted(wait for at, wait in recent if at > now - LATENCY_WINDOW_MS)
        heartbeat = Heartbeat(
            name=self._name,
            seen_at=now,
            partitions=self._reader.share.partitions,
            shards=self._reader.share.shards,
            model_version=self._replica.model_version or None,
            memory_bytes=process.memory_info().rss,
            cpu_seconds=time.process_time(),
            latencies_ms=[*waits[:: len(waits) // LATENCY_SAMPLE + 1]],
            metrics_port=metrics_port,
        )
        MODEL_VERSION.set(self._replica.model_version)
        self._store.activity.beat(heartbeat)
        self._store.activity.set_scale(self._scale, replace=False)
        self._reported_at = time.monotonic()


class FeedTrimmer:
    """Called once a second, it leaves the feed's last FEED_SECONDS."""

    def __init__(self, sequences: Sequences) -> None:
        self._sequences = sequences
        self._positions: deque[int] = deque(maxlen=FEED_SECONDS)

    def trim(self) -> None:
        position = self._sequences.head().position
        if self._positions and position < self._positions[-1]:
            self._positions.clear()  # Redis went back in time
        self._positions.append(position)
        if len(self._positions) == FEED_SECONDS:
            self._sequences.trim_feed(self._positions[0])
