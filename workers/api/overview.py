"""Samples the whole service, so that the dashboard and the metrics never wait for a server."""

import time
from collections import deque

import structlog
from msgspec import Struct
from redis import RedisError

from engine.errors import SeqrecError
from streams.clock import now_ms
from streams.config import KafkaConfig
from streams.status import Status, read_status
from streams.store import Store
from streams.store.activity import DeadLetter, Quality
from streams.store.models import Version
from streams.topics import Topics

SAMPLE_SECONDS = 2
KEPT_SAMPLES = 300

log = structlog.get_logger()


class Sample(Struct):
    time: int
    events: int
    lists: int
    p50_ms: float | None
    p99_ms: float | None


class Figures(Struct):
    status: Status
    versions: list[Version]
    quality: dict[int, Quality]  # by model version; 0 stands for no model
    dead_letters: list[DeadLetter]
    samples: list[Sample]


class Overview(Struct):
    figures: Figures | None = None  # the last that could be read
    problem: str | None = None  # why there are no newer ones


class Watch:
    def __init__(self, config: KafkaConfig, store: Store) -> None:
        self._store, self._topics = store, Topics(config)
        self._samples: deque[Sample] = deque(maxlen=KEPT_SAMPLES)
        self.overview = Overview()

    def run(self) -> None:
        while True:
            try:
                self.overview = Overview(self._read())
            except (RedisError, SeqrecError) as error:
                problem = f"Redis: {error}" if isinstance(error, RedisError) else str(error)
                if not self.overview.problem:
                    log.warning("cannot read the service's status", cause=problem)
                self.overview = Overview(self.overview.figures, problem)
            time.sleep(SAMPLE_SECONDS)

    def _read(self) -> Figures:
        status, activity = (
            read_status(self._store, self._topics),
            self._store.activity,
        )
        counts, waits = status.counts, (status.latency_p50_ms, status.latency_p99_ms)
        self._samples.append(Sample(now_ms(), counts.events, counts.lists, *waits))
        versions = self._store.models.versions()
        served = [0, *(version.number for version in versions if version.digest)]
        quality = {number: found for number in served if (found := activity.quality(number))}
        return Figures(status, versions, quality, activity.dead_letters(), list(self._samples))
