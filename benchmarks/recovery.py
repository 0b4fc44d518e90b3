"""How soon a worker's share moves on or it stops, and whether outliers slow the others."""

import os
import signal
import sys
import time
from pathlib import Path
from threading import Event, Thread

import numpy as np

from benchmarks import data_sets
from benchmarks.bench import Bench, bench, report, send, settle
from benchmarks.latency import Load, describe
from engine.ratings import Ratings, rating_events
from streams.clock import now_ms
from workers.local.stack import Stack
from workers.sending import Sender

BOT_RATINGS, HIT_RATERS = 100_000, 1_000_000


def recovery(on: Bench, ratings: Ratings) -> None:
    with on.deployment(ratings) as stack:
        doomed, survivor = stack.child("stream"), stack.launch("stream")
        doomed.start()
        send(stack, ratings)
        stack.wait_until(lambda: sum(bool(w.shards) for w in stack.store.activity.workers()) == 2)
        settle(stack)
        started = time.monotonic()
        doomed.kill()
        send(stack, ratings, ratings.events[-2000:])
        settle(stack)
        report(
            "SIGKILL until every list flows again", f"{time.monotonic() - started:.1f} s", "15 s"
        )

        os.kill(on.servers.redis.pid, signal.SIGSTOP)
        send(stack, ratings, ratings.events[-10:])
        time.sleep(0.2)
        started = time.monotonic()
        survivor.stop(grace=60)
        report("SIGTERM until exit, with Redis hung", f"{time.monotonic() - started:.1f} s", "10 s")
        os.kill(on.servers.redis.pid, signal.SIGCONT)


def outliers(on: Bench, ratings: Ratings) -> None:
    """Ordinary users' waits at 500 events/s, while each outlier gets 50 more ratings a second."""
    chance, now = np.random.default_rng(0), now_ms()
    goods = ratings.item_ids + [f"only-{n}" for n in range(BOT_RATINGS - len(ratings.item_ids))]
    times = now - chance.integers(0, 10**10, HIT_RATERS)
    bot = rating_events(0, chance.permutation(BOT_RATINGS), 4, times[:BOT_RATINGS])
    hit = rating_events(np.arange(HIT_RATERS), np.zeros(HIT_RATERS), 5, times)
    crowd = [f"rater-{n}" for n in range(HIT_RATERS)]
    with on.deployment(ratings) as stack:
        stack.start("stream")
        send(stack, ratings)
        settle(stack)
        load = Load.on_published(stack)
        report("Event to list at 500/s, with no outlier", describe(*load.steady(500)))
        for name, outlier in [
            (f"a bot of {BOT_RATINGS:,} ratings", Ratings(bot, ["bot"], goods, ratings.scale)),
            (f"an item of {HIT_RATERS:,} raters", Ratings(hit, crowd, goods, ratings.scale)),
        ]:
            send(stack, outlier)
            settle(stack)
            done = Event()
            Thread(target=_rate_again, args=[stack, outlier, done], daemon=True).start()
            report(f"The same beside {name}", describe(*load.steady(500)))
            done.set()


def _rate_again(stack: Stack, outlier: Ratings, done: Event) -> None:
    events = outlier.events[:5000].copy()
    events["time"] = now_ms()
    for _ in Sender(stack.settings).send_events(outlier, events, 50):
        if done.is_set():
            return


def main(data: Path) -> None:
    ratings = data_sets.load(data, "ml-1m-half")
    with bench() as on:
        recovery(on, ratings)
        outliers(on, ratings)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
