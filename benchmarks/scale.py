"""The simulated shop at 2M and at 20M ratings, through Kafka and Redis."""

import os
import sys
import time

import numpy as np
import psutil

from benchmarks.bench import bench, report, send, settle
from engine.ratings import Ratings
from engine.simulation import simulate_shop
from streams.clock import now_ms
from streams.replica import Replica
from workers.local.stack import Stack

LIVE_EVENTS = 3000


def seconds_a_list(stack: Stack, ratings: Ratings) -> float:
    """CPU time for an event and its list, in a replica of the store that has the live model."""
    replica = Replica(stack.settings, stack.store)
    events = ratings.events[-LIVE_EVENTS:].copy()
    events["item"] = [replica.catalog.numbers.get(ratings.item_ids[n], 0) for n in events["item"]]
    users = [stack.store.lists.read(ratings.user_ids[user]).user for user in events["user"]]
    events["user"], now = np.maximum(users, 0), now_ms()
    started = time.process_time()
    for at in range(len(events)):
        replica.recommender.apply(events[at : at + 1])
        replica.recommender.rank(events["user"][at : at + 1], 10, now)
    return (time.process_time() - started) / len(events)


def measure(count: int) -> list[float]:
    ratings, name = simulate_shop(count, count // 20, count // 100).ratings, f"{count / 1e6:g}M"
    with bench() as on, on.deployment(ratings) as stack:
        first = stack.launch("stream")
        send(stack, ratings, ratings.events[:-LIVE_EVENTS])
        settle(stack)
        stack.store.sequences.trim_feed(stack.store.sequences.head().position)  # as time would
        status, memory = stack.status(), psutil.Process(first.pid).memory_info().rss
        per_user = status.redis_memory_bytes / status.counts.users
        report(
            f"Redis for a million users, at {name}", f"{per_user * 1e6 / 2**30:.2f} GiB", "0.8 GiB"
        )
        report(f"The worker that took in {name}", f"{memory / 1e9:.2f} GB", "1.5 GB")
        stack.stop()

        before = sum(os.times()[2:4])
        stack.child("train", "--once").run()
        training, run = sum(os.times()[2:4]) - before, stack.store.models.versions()[-1]
        host = run.report["seconds"] - run.report["device_seconds"]
        figure = f"{run.report['seconds']:.0f} s ({training:.0f} of CPU), {host:.0f} s of them"
        report(f"Training at {name}", f"{figure} not on the device; the model is {run.state}")

        started = time.monotonic()
        stack.start("stream")
        seconds, worker = time.monotonic() - started, stack.store.activity.workers()[0]
        figure = f"serves in {seconds:.0f} s ({worker.cpu_seconds:.0f} of CPU)"
        figure += f", {worker.memory_bytes / 1e9:.2f} GB"
        report(f"A new worker at {name}", figure, "30 s, 1.5 GB")
        stack.stop()
        a_list = seconds_a_list(stack, ratings)
        report(f"A list at {name}", f"{a_list * 1e6:.0f} µs")
    return [a_list, training, worker.cpu_seconds]


def main(small: int) -> None:
    before = measure(small)
    ratios = np.divide(measure(10 * small), before)
    figure = "a list {:.1f}x, training {:.1f}x, start-up {:.1f}x".format(*ratios)
    report("CPU time at ten times the size", figure, "2x, 12x, 12x")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 2_000_000)
