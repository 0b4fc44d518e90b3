"""From an event produced to its list consumed, in an open loop, beside two bare Kafka hops.

Users take turns to rate the first item of their latest list. The answer is the first list
without that item, and the wait runs from when the event was scheduled.
"""

import sys
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks import data_sets
from benchmarks.bench import Bench, bench, report, send, settle
from engine.ratings import Ratings
from streams.following import Follower
from streams.kafka import librdkafka_settings
from streams.messages import Pick, Rating
from workers.local.stack import Stack

RATES = (100, 500, 1000, 2000)
SECONDS = 20
PLOT = Path(__file__).parents[1] / "docs/images/latency.png"


class Answer(msgspec.Struct):
    items: list[Pick]


class Load:
    def __init__(self, stack: Stack, first_items: dict[bytes, str]) -> None:
        self._settings, self._first_items = stack.settings, first_items
        self._turns = deque(first_items)
        quick = {"linger.ms": 0, "socket.nagle.disable": True, "enable.idempotence": True}
        self._producer = Producer(librdkafka_settings(stack.settings) | quick)

    @classmethod
    def on_published(cls, stack: Stack) -> "Load":
        topic = stack.settings.recommendations_topic
        with closing(Follower(stack.settings, topic, from_start=True)) as follower:
            last = {record.key(): record.value() for record in follower.to_end()}
        lists = {user: msgspec.json.decode(value, type=Answer) for user, value in last.items()}
        return cls(stack, {user: one.items[0].item_id for user, one in lists.items() if one.items})

    def waits(self, rate: int, until: Callable[[float], bool]) -> np.ndarray:
        """Milliseconds for each event after the first second. `until` is given the time so far."""
        pending: dict[bytes, tuple[str, float]] = {}
        waits, sent, sending = [], 0, True
        with closing(Follower(self._settings, self._settings.recommendations_topic)) as follower:
            started = time.monotonic() + 0.5
            while sending or pending:
                while sending and self._turns and started + sent / rate <= time.monotonic():
                    user = self._turns.popleft()
                    pending[user] = self._first_items[user], started + sent / rate
                    event = msgspec.json.encode(Rating(user.decode(), pending[user][0], 4))
                    self._producer.produce(self._settings.ratings_topic, event, user)
                    sent += 1
                    if sent % 100 == 0:
                        self._producer.poll(0)  # unread delivery reports would fill its queue
                        sending = not until(time.monotonic() - started)
                record = follower.poll(0.001)
                if record is None or (user := record.key()) not in pending:
                    continue
                items = [
                    pick.item_id for pick in msgspec.json.decode(record.value(), type=Answer).items
                ]
                if pending[user][0] not in items:
                    waits.append(time.monotonic() - pending.pop(user)[1])
                    self._first_items[user] = items[0] if items else self._first_items[user]
                    self._turns.append(user)
        return 1000 * np.array(waits[rate:])

    def steady(self, rate: int) -> tuple[float, float]:
        return percentiles(self.waits(rate, lambda seconds: seconds > SECONDS + 1))


def percentiles(waits: np.ndarray) -> tuple[float, float]:
    p50, p99 = np.percentile(waits, [50, 99])
    return p50, p99


def describe(p50: float, p99: float) -> str:
    return f"p50 {p50:.1f} ms, p99 {p99:.1f} ms"


def floor(on: Bench, ratings: Ratings) -> dict[int, tuple[float, float]]:
    with on.deployment(ratings) as stack:
        topics = stack.settings.ratings_topic, stack.settings.recommendations_topic
        with on.program("benchmarks.floors.relay", *topics) as relay:
            relay.wait_until(lambda: "ready" in relay.log.read_text())
            load = Load(stack, dict.fromkeys(map(str.encode, ratings.user_ids), "item"))
            return {rate: load.steady(rate) for rate in RATES}


def during_retraining(stack: Stack, load: Load) -> np.ndarray:
    """From a trainer's start until ten seconds after a new version has gone live."""
    models, ended = stack.store.models, []

    def retrain() -> None:
        live = models.live()
        stack.child("train", "--once").run()
        # This load rates what the live model lists, so the gate may well keep that one.
        if models.live() == live:
            weights, events = models.weights(*live), stack.store.activity.counts().events
            with (lock := models.lock()):
                models.record(lock, weights, "The same again.", {}, events=events, keep=2)
        ended.append(time.monotonic())

    with ThreadPoolExecutor() as aside:
        training = aside.submit(retrain)
        waits = load.waits(
            1000, lambda _: training.done() and time.monotonic() > min(ended, default=0) + 10
        )
    training.result()
    if stack.store.activity.workers()[0].model_version != models.live()[0]:
        raise RuntimeError("the worker did not swap its model")
    return waits


def plot(series: dict[str, dict[int, tuple[float, float]]]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((6, 3.4), layout="constrained")
    axes = figure.subplots()
    for color, (name, found) in zip(("tab:blue", "tab:gray"), series.items(), strict=True):
        for at, (label, style) in enumerate([("p50", "o-"), ("p99", "o--")]):
            axes.plot(
                RATES,
                [found[rate][at] for rate in RATES],
                style,
                color=color,
                label=f"{name}, {label}",
            )
    axes.set(xlabel="events a second", ylabel="event to list, ms", ylim=0, xticks=RATES)
    axes.legend(frameon=False)
    figure.savefig(PLOT, dpi=110)


def main(data: Path) -> None:
    ratings = data_sets.load(data, "ml-1m-half")
    with bench() as on:
        with on.deployment(ratings) as stack:
            stack.start("stream")
            send(stack, ratings)
            settle(stack)
            stack.child("train", "--once").run()
            stack.wait_until(lambda: stack.all_ranked_by(1), pause=1)
            load = Load.on_published(stack)
            ours = {rate: load.steady(rate) for rate in RATES}
            retraining = describe(*percentiles(during_retraining(stack, load)))
            memory = stack.store.activity.workers()[0].memory_bytes
        bare = floor(on, ratings)  # last, when the broker is at its fastest
    targets = {500: "p99 under 50 ms", 1000: "p50 within 2x bare, p99 under 25 ms"}
    for rate in RATES:
        figure = f"{describe(*ours[rate])}; bare hops {describe(*bare[rate])}"
        report(f"Event to list at {rate:,}/s", figure, targets.get(rate, ""))
    report("At 1,000/s through a retraining and a swap", retraining, "p99 under 25 ms")
    report("The worker's memory then", f"{memory / 1e6:.0f} MB", "under 500 MB")
    plot({"seqrec": ours, "two bare hops": bare})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
