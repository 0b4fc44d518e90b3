"""Fetches this worker's share of the input, and starts over whenever that is in doubt."""

import math
import time
from contextlib import suppress
from itertools import count
from threading import Event
from typing import NamedTuple

import structlog
from redis import RedisError

from engine.errors import SeqrecError
from streams.config import StreamConfig
from streams.cursors import BACKOFF_SECONDS, MAX_BATCH, WAIT_SECONDS, Batch, Cursors
from streams.group import Group
from streams.kafka import KafkaUnavailableError, Partition
from streams.store import Store
from streams.store.keys import SHARDS
from streams.topics import Topics

STALL_SECONDS = 30

log = structlog.get_logger()


class Share(NamedTuple):
    assigned: list[Partition] | None
    partitions: list[int]  # of the ratings topic
    shards: list[int]


NO_SHARE = Share(None, [], [])


class Reader:
    """One thread fetches. Others only look, or find the cursors stale."""

    def __init__(self, config: StreamConfig, store: Store, topics: Topics, group: Group) -> None:
        self._config, self._store, self._topics, self._group = config, store, topics, group
        self._share = NO_SHARE
        self._cursors: Cursors | None = None
        self._behind_until = 0.0
        self._patience = STALL_SECONDS + 2 * config.session_timeout
        self._asked_at = self._kafka_down_at = time.monotonic()

    @property
    def share(self) -> Share:
        """Nothing from a revocation on."""
        share = self._share
        return share if share.assigned is self._group.assigned else NO_SHARE

    @property
    def reading(self) -> bool:
        return self._group.assigned is not None and time.monotonic() - self._asked_at < 5

    @property
    def behind(self) -> bool:
        """Whether records are arriving in large batches, as from a backlog."""
        return time.monotonic() < self._behind_until

    def check_progress(self) -> None:
        """A worker can live on without its agent or its group. A supervisor can start it afresh."""
        if self.reading:
            return
        try:
            self._topics.identities()
        except KafkaUnavailableError:
            self._kafka_down_at = time.monotonic()
        if time.monotonic() - max(self._asked_at, self._kafka_down_at) > self._patience:
            raise SeqrecError(
                "The consumer has stalled although Kafka answers. Restart the worker."
            )

    def fetch(self) -> list[Batch]:
        """Blocks for a moment if there is nothing to read."""
        now, assigned = time.monotonic(), self._group.assigned
        self._behind_until = min(self._behind_until, now + 0.02)
        if self._cursors and (self._cursors.stale or assigned is not self._share.assigned):
            self._cursors.close()
            self._cursors = None
        if assigned is None:
            time.sleep(WAIT_SECONDS)
            return []
        self._asked_at = now
        cursors = self._cursors or Cursors(self._config, self._store.inbox, self._topics)
        try:
            if cursors is not self._cursors:
                self._start(cursors, assigned)
            batches = cursors.fetch()
        except (RedisError, KafkaUnavailableError) as error:
            log.warning("cannot read yet", cause=str(error))
            self._cursors = None
            cursors.close()
            time.sleep(0.25)
            return []
        if sum(len(batch.records) for batch in batches) > MAX_BATCH // 2:
            self._behind_until = math.inf  # until the batch is stored, and a moment after
        return batches

    def audit(self, stopping: Event) -> None:
        """Twice for each backoff, so that a fetch need not ask Kafka about its topics itself."""
        for tick in count():
            if stopping.wait(BACKOFF_SECONDS / 2):
                return
            with suppress(RedisError, KafkaUnavailableError):
                if cursors := self._cursors:
                    cursors.check_topics()
                    if tick % 4 == 0:
                        self._group.done = cursors.check_offsets()

    def _start(self, cursors: Cursors, assigned: list[Partition]) -> None:
        ratings, output = self._config.ratings_topic, self._config.recommendations_topic
        inputs = [partition for partition in assigned if partition[0] != output]
        outputs = len(self._topics.partitions(output)) if inputs != assigned else 1
        self._share = Share(
            assigned,
            sorted(number for topic, number in assigned if topic == ratings),
            [shard for shard in range(SHARDS) if (output, shard % outputs) in assigned],
        )
        cursors.seek(inputs)
        self._cursors = cursors
