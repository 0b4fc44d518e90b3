"""Backlog and list throughput of one worker, and how the work divides among several."""

import sys
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks import data_sets
from benchmarks.bench import Bench, bench, report, send, settle
from engine.ratings import Ratings
from engine.recommender import Recommender, warm_up
from engine.simulation import simulate_shop
from streams.clock import now_ms
from streams.store.lists import LIVE_BATCH
from workers.local.stack import Stack
from workers.sending import Sender

STOCK_EVENTS = 100_000
LIST_ROUNDS = 5


def backlog(on: Bench, name: str, ratings: Ratings) -> None:
    """From the first stored event to the last, with the publisher at work beside ingest."""
    total = len(ratings.events)
    with on.deployment(ratings) as stack:
        report(f"`replay`'s sending, {name}", f"{total / send(stack, ratings):,.0f}/s", "200,000/s")
        topic = stack.settings.ratings_topic
        with on.program("benchmarks.floors.stock_faust", topic, str(STOCK_EVENTS)) as stock:
            stock.wait(120)
            stock_rate = float(stock.log.read_text().split()[-1])
        worker, counts = stack.launch("stream"), stack.store.activity.counts
        stack.wait_until(lambda: counts().events, pause=0.01)
        started, first = time.monotonic(), counts().events
        stack.wait_until(lambda: counts().events == total, pause=0.02)
        rate = (total - first) / (time.monotonic() - started)
        figure = f"{rate:,.0f}/s, {rate / stock_rate:.1f}x stock Faust's {stock_rate:,.0f}/s"
        report(f"Backlog stored, {name}", figure, "5x")
        settle(stack)
        memory = psutil.Process(worker.pid).memory_info().rss
        report(f"A worker's memory, {name}", f"{memory / 1e6:.0f} MB")


def lists(on: Bench, name: str, ratings: Ratings) -> None:
    """Rounds of one event for every user, so that no list stands for two. Each side's median."""
    users, draw = ratings.events["user"], np.random.default_rng(0)
    latest = ratings.events[np.sort(len(users) - 1 - np.unique(users[::-1], return_index=True)[1])]
    alone, through, total = [], [], len(users)
    with on.deployment(ratings) as stack:
        recommender = Recommender(stack.settings)
        recommender.load(ratings.events)
        stack.start("stream")
        sender = Sender(stack.settings)  # one for all, as a new one takes 0.5 s to connect
        sum(sender.send_events(ratings, ratings.events))
        settle(stack)
        for day in range(1, LIST_ROUNDS + 1):
            latest["item"] = draw.permutation(latest["item"])
            latest["time"] = ratings.events["time"][-1] + day * 86_400_000
            started = time.monotonic()
            for at in range(0, len(latest), LIVE_BATCH):
                recommender.apply(latest[at : at + LIVE_BATCH])
                recommender.rank(latest["user"][at : at + LIVE_BATCH], 10, now_ms())
            alone.append(len(latest) / (time.monotonic() - started))
            started = time.monotonic()
            total += sum(sender.send_events(ratings, latest))
            _wait_for_lists(stack, total)
            through.append(len(latest) / (time.monotonic() - started))
    rate, most = np.median(through), np.median(alone)
    figure = f"{rate:,.0f}/s, {rate / most:.2f} of {most:,.0f}/s in process"
    report(f"Lists through Kafka and Redis, {name}", figure, "0.5")


def scale_out(on: Bench, ratings: Ratings) -> None:
    """CPU seconds from when all workers have joined until every list is out."""
    stored = set()
    redis = psutil.Process(on.servers.redis.pid)
    for count in (1, 2, 4):
        with on.deployment(ratings) as stack:
            processes = [psutil.Process(stack.launch("stream").pid) for _ in range(count)]
            stack.wait_until(lambda count=count: _sharing(stack) == count)
            before = _cpu_seconds([redis, *processes])
            send(stack, ratings)
            _wait_for_lists(stack, len(ratings.events))
            in_redis, *in_workers = _cpu_seconds([redis, *processes]) - before
            stored.add(_fingerprint(stack))
        figure = f"busiest worker {max(in_workers):.1f} s, all {sum(in_workers):.1f} s"
        report(f"CPU time with {count} of the workers", f"{figure}, Redis {in_redis:.1f} s")
    report("Stored sequences with 1, 2 and 4 workers", "equal" if len(stored) == 1 else "DIFFER")


def _wait_for_lists(stack: Stack, events: int) -> None:
    counts = stack.store.activity.counts
    stack.wait_until(lambda: (found := counts()).events == events and not found.due, 0.02)


def _sharing(stack: Stack) -> int:
    shares = [worker.shards for worker in stack.store.activity.workers() if worker.shards]
    return len(shares) if sum(map(len, shares)) == 32 else 0


def _cpu_seconds(processes: list[psutil.Process]) -> np.ndarray:
    return np.array([sum(process.cpu_times()[:2]) for process in processes])


def _fingerprint(stack: Stack) -> int:
    """Of every sequence, by id, since the numbering depends on the order of arrival."""
    sequences = stack.store.sequences
    events, end = sequences.snapshot(lambda chunks: np.concatenate(list(chunks)))
    users, items = (
        sequences.user_ids(range(end.user_count)),
        sequences.item_ids(range(end.item_count)),
    )
    rows = [(users[user], items[item], *rest) for user, item, *rest in events.tolist()]
    return hash(tuple(sorted(rows, key=lambda row: row[0])))


def main(data: Path) -> None:
    warm_up()
    shop = simulate_shop(1_000_000).ratings
    with bench() as on:
        backlog(on, "ml-1m-half", data_sets.load(data, "ml-1m-half"))
        backlog(on, "simulated shop of 1M", shop)
        for name in ("movietweetings", "amazon-toys"):
            lists(on, name, data_sets.load(data, name))
        scale_out(on, shop)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
