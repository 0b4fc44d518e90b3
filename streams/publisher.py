"""Ranks the users who are due a list, and sends their lists to Kafka."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from threading import Event

import msgspec
import numpy as np
import structlog
from redis import RedisError

from engine.recommender import LONGEST_SEQUENCE
from streams.clock import now_ms
from streams.config import StreamConfig
from streams.confirmer import Confirmer, Sent
from streams.outbox import Outbox, Receipt, Record
from streams.reader import Reader
from streams.refresh import Refresher
from streams.rendering import ranked_now, to_messages, to_records
from streams.replica import Replica
from streams.store import Store
from streams.store.entries import SHORT, pack_log
from streams.store.lists import NOBODY, Due, Ranked
from streams.turns import Turn, Turns

# Lists made in mid-backlog are soon outdated, so ranking then leaves the time to ingest.
REST_UNDER_BACKLOG = 9
TRENDING_SECONDS = 0.2

log = structlog.get_logger()


class Publisher:
    def __init__(
        self,
        config: StreamConfig,
        store: Store,
        replica: Replica,
        reader: Reader,
        confirmer: Confirmer,
    ) -> None:
        self._config, self._store, self._replica, self._reader = config, store, replica, reader
        self._outbox = Outbox(config, patience=config.session_timeout)
        self._refresher, self._confirmer = Refresher(config, store.lists, replica), confirmer
        self._turns = Turns(store.lists, replica, reader, confirmer, config.session_timeout)
        self._aside = ThreadPoolExecutor(1)
        self._trending_at, self._sweeping = 0.0, False

    def run(self, stopping: Event) -> None:
        """It ends with no user on lease, so that a successor need not wait."""
        with closing(self._confirmer):
            while not stopping.is_set() or self._turns.taken_ahead:
                try:
                    self._round(last=stopping.is_set())
                except RedisError as error:
                    log.warning("lists not published", cause=str(error))
                    stopping.wait(0.5)

    def _round(self, *, last: bool = False) -> None:
        turn = self._turns.next(wait=not self._sweeping, last=last)
        started = time.monotonic()
        if turn.taken.due:
            self._publish(turn)
        if 0 in turn.shards and started > self._trending_at + TRENDING_SECONDS:
            self._offer_trending()
        # A pass over the stored lists would miss those from before a removal that are on their way.
        removals = self._confirmer.removals_seen(self._replica.removals)
        self._sweeping = self._refresher.step(turn.shards, removals)
        rest_until = started + min((1 + REST_UNDER_BACKLOG) * (time.monotonic() - started), 1)
        while self._reader.behind and time.monotonic() < rest_until:
            time.sleep(0.005)

    def _publish(self, turn: Turn) -> None:
        """Rank, send, confirm. A user stays due until the last, so a crash costs no list."""
        due, now, delivery = turn.taken.due, now_ms(), None
        users = np.array([one.user for one in due], np.int32)
        lists = self._replica.recommender.rank(users, self._config.top_n, now)
        histories, now_us = self._folded_histories(due), self._turns.clearance(turn)
        previous = [one.revision for one in due]
        records = to_records(lists, self._replica.model_version, previous, now_us)
        records["active_at"] = [now if one.live else one.active_at for one in due]
        ranked = Ranked(self._replica.place, due, records, histories)
        if now_us:
            send = partial(self._send, ranked, self._replica.catalog.ids)
            # Ranking releases the interpreter, so the next batch need not wait for this one.
            delivery = _joined(self._aside.submit(send)) if self._turns.taken_ahead else send()
        self._confirmer.add(Sent(ranked, delivery, self._replica.removals))

    def _send(self, ranked: Ranked, item_ids: list[str]) -> Callable[[], Receipt]:
        user_ids = [one.user_id for one in ranked.due]
        messages = to_messages(ranked.records, user_ids, item_ids)
        values = (
            None if ranked.histories.get(one.user) == b"" else msgspec.json.encode(message)
            for one, message in zip(ranked.due, messages, strict=True)
        )
        records = list(map(Record, map(str.encode, user_ids), values))
        return self._outbox.post(self._config.recommendations_topic, records)

    def _offer_trending(self) -> None:
        """So that `seqrec recommend` need not load the whole store for an unknown user."""
        lists = self._replica.recommender.trending(self._config.top_n)
        message = ranked_now(self._replica, "", NOBODY, lists)
        self._store.lists.offer_trending(message, 4 * TRENDING_SECONDS)
        self._trending_at = time.monotonic()

    def _folded_histories(self, due: list[Due]) -> dict[int, bytes]:
        """For users whose log is longer than it need be. Empty for a forgotten user."""
        recommender = self._replica.recommender
        sizes = recommender.history_sizes(np.array([one.user for one in due], np.int32)).tolist()
        histories = {}
        for one, size in zip(due, sizes, strict=True):
            needed = one.log_size - _tolerated_waste(size)
            if size == 0 or size * SHORT < needed:
                packed = pack_log(recommender.history(one.user))
                if size == 0 or len(packed) < needed:
                    histories[one.user] = packed
        return histories


def _joined(sending: Future[Callable[[], Receipt]]) -> Callable[[], Receipt]:
    return lambda: sending.result()()


def _tolerated_waste(history_size: int) -> int:
    """In bytes. A bot's history is not written out again for every event that it repeats."""
    return history_size // 100 * SHORT if history_size > LONGEST_SEQUENCE else 0
