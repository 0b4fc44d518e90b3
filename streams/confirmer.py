"""Waits for Kafka to acknowledge lists, and then stores them, while the publisher goes on."""

import time
from collections import deque
from collections.abc import Callable
from threading import Event
from typing import NamedTuple

import structlog
from prometheus_client import Counter, Histogram
from redis import RedisError

from streams.kafka import KafkaUnavailableError
from streams.outbox import Receipt
from streams.store.lists import Due, Lists, Ranked

# Under steady traffic one call to Redis then serves several batches. No list waits for it.
PAUSE_SECONDS = 0.005

LISTS = Counter("seqrec_lists", "Lists that Kafka has acknowledged.")
LATENCY = Histogram(
    "seqrec_event_to_list_seconds",
    "From a record's Kafka time to its acknowledged list, for the oldest of each batch.",
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300),
)

log = structlog.get_logger()


class Sent(NamedTuple):
    ranked: Ranked
    delivery: Callable[[], Receipt] | None  # None if the lists were held back
    removals: int  # the replica's count when they were ranked


class Confirmer:
    def __init__(self, lists: Lists) -> None:
        self._lists, self._added, self._closed = lists, Event(), False
        self._batches: deque[Sent] = deque()
        self.latencies: deque[tuple[int, int]] = deque(maxlen=5000)  # when, and how many ms

    def add(self, sent: Sent) -> None:
        self._batches.append(sent)
        self._added.set()

    def on_their_way(self) -> list[int]:
        """The users whose lists are not confirmed yet. None of them may get another."""
        return [one.user for sent in self._batches.copy() for one in sent.ranked.due]

    def removals_seen(self, latest: int) -> int:
        """The count of removals that every list on its way has taken into account."""
        return min((sent.removals for sent in self._batches.copy()), default=latest)

    def close(self) -> None:
        """No more batches will come, so `run` ends after those that it has."""
        self._closed = True
        self._added.set()

    def run(self) -> None:
        while not self._closed or self._batches:
            self._added.wait()
            self._added.clear()
            if batches := list(self._batches.copy()):
                self._confirm(batches)
                for _ in batches:
                    self._batches.popleft()
                time.sleep(PAUSE_SECONDS)

    def _confirm(self, batches: list[Sent]) -> None:
        outcomes, failures = [], []
        for ranked, delivery, _ in batches:
            try:
                outcomes.append((ranked, self._acknowledged(ranked.due, delivery)))
            except KafkaUnavailableError as error:
                outcomes.append((ranked, False))
                failures.append(error)
        if failures:
            log.warning("lists not published", cause=str(failures[0]))
            time.sleep(0.5)
        # A send that failed may still have arrived, and after another worker's newer list. So
        # Redis must hear of that too, to make its users due again.
        while True:
            try:
                return self._lists.confirm(outcomes)
            except RedisError as error:
                log.warning("lists not confirmed", cause=str(error))
                time.sleep(0.5)

    def _acknowledged(self, due: list[Due], delivery: Callable[[], Receipt] | None) -> bool:
        if delivery is None:
            return False
        now = delivery().time
        LISTS.inc(len(due))
        if waits := [max(now - one.since, 0) for one in due if one.live]:
            LATENCY.observe(max(waits) / 1000)
            self.latencies.extend((now, wait) for wait in waits)
        return True
