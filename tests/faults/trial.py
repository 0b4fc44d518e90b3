"""Streams ratings while a fault happens, then compares the outcome with a plain reference."""

import os
import random
import time
from collections import defaultdict
from pathlib import Path
from threading import Thread

from engine.simulation import simulate_shop
from tests.service import T0, eventually, item_ids
from workers.files import read_ratings

EVENTS = 6000
# `make faults` runs many rounds, each with its own seed.
SEEDS = range(int(os.environ.get("SEQREC_TEST_ROUNDS", "1")))


def real_or_simulated():
    path = Path(os.environ.get("SEQREC_TEST_DATA", "")) / "ml-100k/u.data"
    return read_ratings(path) if path.exists() else simulate_shop(30_000).ratings


def make_events(ratings, seed):
    """A stretch of the data in which some events come late, twice, or with another rating."""
    chance = random.Random(seed)
    start = chance.randrange(len(ratings.events) - EVENTS)
    rows = ratings.events[start : start + EVENTS][["user", "item", "rating"]].tolist()
    rows += [(user, item, chance.randint(1, 5)) for user, item, _ in chance.sample(rows, 300)]
    # Times differ throughout, as the order of equal ones depends on the partitioning.
    events = [
        {"user_id": ratings.user_ids[user], "item_id": ratings.item_ids[item]}
        | {"rating": value, "timestamp": T0 + n}
        for n, (user, item, value) in enumerate(rows)
    ]
    events += chance.sample(events, 200)
    for _ in range(500):
        one, other = chance.randrange(len(events)), chance.randrange(len(events))
        events[one], events[other] = events[other], events[one]
    return events


def reference(events):
    latest = defaultdict(dict)
    for event in sorted(events, key=lambda event: event["timestamp"]):
        rated = latest[event["user_id"]]
        rated.pop(event["item_id"], None)
        rated[event["item_id"]] = (event["item_id"], event["rating"], event["timestamp"] - T0)
    return {user: list(rated.values()) for user, rated in latest.items()}


class Trial:
    """Events flow, with no keys, from `flow` until `verify`, which sends the rest at once."""

    def __init__(self, service, ratings, seed):
        self.service, self.chance = service, random.Random(seed)
        self.events, self.sent = make_events(ratings, seed), 0
        self._thread = None

    def send(self, count, **options):
        chunk = self.events[self.sent : self.sent + count]
        self.service.send(*chunk, keyed=False, **options)
        self.sent += len(chunk)

    def flow(self):
        def trickle():
            while self._flowing and self.sent < len(self.events) - 500:
                self.send(5)
                time.sleep(0.05)

        self.send(500)
        self._flowing, self._thread = True, Thread(target=trickle, daemon=True)
        self._thread.start()

    def pause(self):
        if self._thread:
            self._flowing = False
            self._thread.join()

    def wait_for_lists(self):
        """Wait until more lists are published than now."""
        counts = self.service.store.activity.counts
        before = counts().lists
        eventually(lambda: counts().lists > before)

    def verify(self):
        self.pause()
        self.send(len(self.events))
        self.service.settle()
        expected = reference(self.events)
        assert {user: self.service.history(user) for user in expected} == expected
        counts = self.service.status().counts
        assert (counts.events, counts.users) == (len(self.events), len(expected))
        # A short list may be refreshed between the two looks that this takes.
        eventually(lambda: self._lists_are_current(expected), 30)

    def _lists_are_current(self, expected):
        published = self.service.all_lists()
        assert published.keys() == expected.keys()
        for user, messages in published.items():
            stored = self.service.store.lists.read(user)
            revisions = [message["revision"] for message in messages if message]
            assert messages[-1]["revision"] == stored.record["revision"][0] == max(revisions)
            assert revisions == sorted(revisions)
            listed = item_ids(messages[-1])
            assert len(set(listed)) == 10
            assert not set(listed) & {item for item, _, _ in expected[user]}
        return True
