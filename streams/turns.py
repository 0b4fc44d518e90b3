"""Hands the publisher the users whose turn it is, on lease, with a replica that is up to date."""

import math
import time
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from streams.confirmer import Confirmer
from streams.live_model import Loaded
from streams.reader import Reader
from streams.replica import Replica
from streams.store.lists import Lists, Taken

MOST_ON_THEIR_WAY = 1000


class Turn(NamedTuple):
    taken: Taken
    shards: list[int]
    passed: list[int]  # the users who were left out, as their lists are on their way
    model: Loaded | None
    leased_at: float


class Turns:
    def __init__(
        self, lists: Lists, replica: Replica, reader: Reader, confirmer: Confirmer, session: float
    ) -> None:
        self._lists, self._replica = lists, replica
        self._reader, self._confirmer = reader, confirmer
        # Half a session to begin sending, a whole one to deliver, and a second to spare.
        self._patience, self._lease = session / 2, 1.5 * session + 1
        self._aside = ThreadPoolExecutor(1)
        self._next: Future[Turn] | None = None
        self._more, self._renewed_at = False, 0.0
        # Users who had another event while their list was on its way. Nothing wakes us for them.
        self._held: set[int] = set()
        self._held_at = 0.0

    @property
    def taken_ahead(self) -> bool:
        return self._next is not None

    @property
    def _expecting(self) -> bool:
        """A confirmation that takes longer than usual is not worth polling for."""
        return bool(self._held) and time.monotonic() < self._held_at + 0.05

    def next(self, *, wait: bool, last: bool) -> Turn:
        """With `wait`, this blocks for a moment if nobody can be due."""
        ahead, self._next = self._next, None
        wait = wait and not (self._more or self._expecting)
        turn = ahead.result() if ahead else self._take([], wait=wait)
        changes, due, self._more, _ = turn.taken
        self._replica.follow(turn.model, changes)
        changed = changes.events["user"].tolist() if changes and turn.passed else ()
        held = self._held.union(changed).intersection(turn.passed)
        self._held, self._held_at = held, self._held_at if held <= self._held else time.monotonic()
        if self._more and not (last or self._reader.behind):
            # Redis picks the next users while these are ranked.
            self._next = self._aside.submit(self._take, [one.user for one in due], wait=False)
        elif self._expecting and not due:
            time.sleep(0.0005)
        return turn

    def clearance(self, turn: Turn) -> int | None:
        """The time for the lists' revisions, by Redis' clock. None if they may not be sent.

        It lies within the present lease, so they pass any that were sent under an earlier one.
        """
        changes, due, _, now_us = turn.taken
        # After a reload, the users' numbers may no longer be the replica's.
        if changes is None or changes.place != self._replica.place:
            return None
        # Ranking may have been slow, or this worker frozen while another took its users. And
        # renewing one batch takes the leases from the one that was taken ahead.
        leased_at = turn.leased_at if turn.leased_at > self._renewed_at else -math.inf
        while (now := time.monotonic()) > leased_at + self._patience:
            if (renewed_us := self._lists.renew(due, self._lease)) is None:
                return None
            leased_at, now_us, self._renewed_at = now, renewed_us, time.monotonic()
        return now_us

    def _take(self, in_hand: list[int], *, wait: bool) -> Turn:
        while len(on_their_way := self._confirmer.on_their_way()) > MOST_ON_THEIR_WAY:
            time.sleep(0.002)
        passed = [*{*on_their_way, *in_hand}]
        shards, model = self._reader.share.shards, self._replica.live_model.latest
        asked_at = time.monotonic()
        taken = self._lists.take_due(self._replica.place, shards, passed, self._lease, wait=wait)
        return Turn(taken, shards, passed, model, asked_at)
