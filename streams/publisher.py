"""Ranks the users who are due a list, stores their lists and publishes them."""

import time
from collections import deque
from collections.abc import Callable
from functools import partial
from itertools import compress
from threading import Event

import msgspec
import numpy as np
import structlog
from prometheus_client import Counter, Histogram
from redis import RedisError

from engine.recommender import LONGEST_SEQUENCE
from streams.clock import now_ms
from streams.config import StreamConfig
from streams.kafka import KafkaUnavailableError
from streams.outbox import Outbox, Record
from streams.reader import Reader
from streams.refresh import Refresher
from streams.rendering import ranked_now, to_messages, to_records
from streams.replica import Replica
from streams.store import Store
from streams.store.lists import NOBODY, Due, ListRecords
from streams.store.sequences import ENTRY, pack_history

LIVE_BATCH = 256
# Few, as an event that arrives meanwhile waits for them.
BACKGROUND_BATCH = 16
# Lists made in mid-backlog are soon outdated, so ranking then leaves the time to ingest.
REST_UNDER_BACKLOG = 9
TRENDING_SECONDS = 0.2

LISTS = Counter("seqrec_lists", "Lists that Kafka has acknowledged.")
LATENCY = Histogram(
    "seqrec_event_to_list_seconds",
    "From a record's Kafka time to its acknowledged list, for the oldest of each batch.",
    buckets=(0.002, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30, 300),
)

log = structlog.get_logger()


class Publisher:
    def __init__(
        self, config: StreamConfig, store: Store, replica: Replica, reader: Reader
    ) -> None:
        self._config, self._store, self._replica, self._reader = config, store, replica, reader
        self._outbox = Outbox(config, patience=config.session_timeout)
        self._refresher = Refresher(config, store.lists, replica)
        self._trending_at = 0.0
        self._confirm: Callable[[], None] | None = None
        self.latencies: deque[tuple[int, int]] = deque(maxlen=5000)  # when, and how many ms

    def run(self, stopping: Event) -> None:
        while not stopping.is_set():
            try:
                self._round()
            except (RedisError, KafkaUnavailableError) as error:
                log.warning("lists not published", cause=str(error))
                stopping.wait(0.5)

    def _round(self) -> None:
        self._settle()
        shards = self._reader.shards
        head, due = self._store.lists.take_due(shards, LIVE_BATCH, BACKGROUND_BATCH)
        self._replica.sync(head)
        started = time.monotonic()
        if due:
            self._publish(due)
        if 0 in shards and started > self._trending_at + TRENDING_SECONDS:
            self._offer_trending()
        sweeping = self._refresher.step(shards)
        rest_until = started + min((1 + REST_UNDER_BACKLOG) * (time.monotonic() - started), 1)
        while self._reader.behind and time.monotonic() < rest_until:
            time.sleep(0.01)
        if not due and not sweeping:
            self._store.sequences.wait(self._replica.place, 0.1)

    def _publish(self, due: list[Due]) -> None:
        """Store, send, confirm. A user stays due until the last, so a crash costs no list."""
        place, records = self._replica.place, self._rank(due)
        storing_at = time.monotonic()
        # Half a session to begin sending, a whole one to deliver, and a second to spare.
        stored = self._store.lists.store(
            place, due, records, 1.5 * self._config.session_timeout + 1
        )
        due, records = list(compress(due, stored)), records[np.array(stored, bool)]
        histories = self._folded_histories(due)
        messages = to_messages(records, [one.user_id for one in due], self._replica.catalog.ids)
        values = (
            None if histories.get(one.user) == b"" else msgspec.json.encode(message)
            for one, message in zip(due, messages, strict=True)
        )
        outgoing = [Record(one.user_id.encode(), v) for one, v in zip(due, values, strict=True)]
        # A send that fails may still have arrived, and after another worker's newer list.
        # No list has the revision -1, so confirming that makes its user due again.
        confirm = partial(self._store.lists.confirm, place, due)
        self._confirm = partial(confirm, [-1] * len(due), {})
        if time.monotonic() - storing_at > self._config.session_timeout / 2:
            return  # this worker was frozen, and another may have its users by now
        self._outbox.send(self._config.recommendations_topic, outgoing)
        self._confirm = partial(confirm, records["revision"].tolist(), histories)
        self._count(due)
        self._settle()

    def _offer_trending(self) -> None:
        """So that `seqrec recommend` need not load the whole store for an unknown user."""
        lists = self._replica.recommender.trending(self._config.top_n)
        message = ranked_now(self._replica, "", NOBODY, lists)
        self._store.lists.offer_trending(message, 4 * TRENDING_SECONDS)
        self._trending_at = time.monotonic()

    def _settle(self) -> None:
        if self._confirm:
            self._confirm()
            self._confirm = None

    def _rank(self, due: list[Due]) -> ListRecords:
        now, users = now_ms(), np.array([one.user for one in due], np.int32)
        lists = self._replica.recommender.rank(users, self._config.top_n, now)
        records = to_records(lists, self._replica.model_version, [one.revision for one in due])
        records["active_at"] = [now if one.live else one.active_at for one in due]
        return records

    def _folded_histories(self, due: list[Due]) -> dict[int, bytes]:
        """For users whose log holds events that no longer count. Empty for a forgotten user."""
        recommender = self._replica.recommender
        sizes = recommender.history_sizes(np.array([one.user for one in due], np.int32)).tolist()
        return {
            one.user: pack_history(recommender.history(one.user))
            for one, size in zip(due, sizes, strict=True)
            if size == 0 or one.log_size // ENTRY.itemsize > size + _tolerated_waste(size)
        }

    def _count(self, due: list[Due]) -> None:
        LISTS.inc(len(due))
        now = now_ms()
        if waits := [now - one.since for one in due if one.live]:
            LATENCY.observe(max(waits) / 1000)
            self.latencies.extend((now, wait) for wait in waits)


def _tolerated_waste(history_size: int) -> int:
    """A bot's history is not written out again for every event that it repeats."""
    return history_size // 100 if history_size > LONGEST_SEQUENCE else 0
