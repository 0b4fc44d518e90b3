"""Hands the publisher the users whose turn it is, on lease, with a replica that is up to date."""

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
        self._more = False
        # Users who had another event while their list was on its way. Nothing wakes us for them.
        self._held: set[int] = set()

    @property
    def taken_ahead(self) -> bool:
        return self._next is not None

    def next(self, *, wait: bool, last: bool) -> Turn:
        """With `wait`, this blocks for a moment if nobody can be due."""
        ahead, self._next = self._next, None
        wait = wait and not (self._more or self._held)
        turn = ahead.result() if ahead else self._take([], wait=wait)
        changes, due, self._more, _ = turn.taken
        self._replica.follow(turn.model, changes)
        changed = changes.events["user"].tolist() if changes and turn.passed else ()
        self._held = self._held.union(changed).intersection(turn.passed)
        if self._more and not (last or self._reader.behind):
            # Redis picks the next users while these are ranked.
            self._next = self._aside.submit(self._take, [one.user for one in due], wait=False)
        elif self._held and not due:
            time.sleep(0.0005)
        return turn

    def may_send(self, turn: Turn) -> bool:
        # After a reload, the users' numbers may no longer be the replica's.
        changes, leased_at = turn.taken.changes, turn.leased_at
        if changes is None or changes.place != self._replica.place:
            return False
        # Ranking may have been slow, or this worker frozen while another took its users.
        while (now := time.monotonic()) > leased_at + self._patience:
            if not self._lists.renew(turn.taken.due, self._lease):
                return False
            leased_at = now
        return True

    def _take(self, in_hand: list[int], *, wait: bool) -> Turn:
        while len(on_their_way := self._confirmer.on_their_way()) > MOST_ON_THEIR_WAY:
            time.sleep(0.002)
        passed = [*{*on_their_way, *in_hand}]
        shards, model = self._reader.share.shards, self._replica.live_model.latest
        asked_at = time.monotonic()
        taken = self._lists.take_due(self._replica.place, shards, passed, self._lease, wait=wait)
        return Turn(taken, shards, passed, model, asked_at)
