"""One stream worker: the Faust app with its ingest agent, beside the publisher."""

import asyncio
import gc
import os
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from threading import Event, Thread, Timer
from typing import TypeAlias

import faust
import structlog
import uvloop

from engine.config import RankingConfig
from streams.app import build_app
from streams.config import MonitoringConfig, StreamConfig
from streams.confirmer import Confirmer
from streams.decoding import RatingCodec
from streams.group import Group
from streams.ingest import Ingest
from streams.monitoring import serve_probes
from streams.publisher import Publisher
from streams.reader import Reader
from streams.replica import Replica
from streams.store import Store
from streams.topics import Topics
from streams.upkeep import Upkeep

# Nothing is lost by stopping at any point, so a slow server is not waited for.
GRACE_SECONDS = 3

Job: TypeAlias = Callable[[Event], None]

log = structlog.get_logger()


def run_worker(
    config: StreamConfig, ranking: RankingConfig, monitoring: MonitoringConfig, store: Store
) -> None:
    """Work until SIGTERM or SIGINT. Threads may be left behind: the caller ends the process."""
    # An event passes through two threads, and must not wait 5 ms for the interpreter in each.
    sys.setswitchinterval(0.001)
    upkeep: Upkeep | None = None
    port = serve_probes(monitoring, lambda: upkeep is not None and upkeep.ready())
    topics = Topics(config)
    topics.ensure()
    # Loaded before joining the group, so that others serve this worker's share until it can.
    replica = Replica(ranking, store)
    replica.live_model.follow()
    store.activity.set_scale(ranking.rating_scale, replace=True)
    group = Group(config)
    reader = Reader(config, store, topics, group)
    ingest = Ingest(config, RatingCodec(config, ranking.rating_scale), store)
    confirmer = Confirmer(store.lists)
    publisher = Publisher(config, store, replica, reader, confirmer)
    upkeep = keeper = Upkeep(store, reader, replica, confirmer, ranking.rating_scale)
    jobs: list[Job] = [
        group.run,
        reader.audit,
        publisher.run,
        lambda _: confirmer.run(),
        partial(keeper.run, port),
    ]
    # A full collection would walk all of Numba's objects while events wait.
    gc.freeze()
    loop = uvloop.new_event_loop()
    asyncio.set_event_loop(loop)
    loop.run_until_complete(_work(lambda: build_app(config.key_prefix, reader, ingest), jobs))


async def _work(make_app: Callable[[], faust.App], jobs: list[Job]) -> None:
    app = make_app()
    stopping, failures = Event(), list[BaseException]()

    def guarded(job: Job) -> None:
        try:
            job(stopping)
        except Exception as error:
            failures.append(error)
            stopping.set()

    def on_signal(*_: object) -> None:
        stopping.set()
        # The event loop may be inside a call to a Redis that hangs.
        Timer(GRACE_SECONDS + 1, os._exit, [0]).start()

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, on_signal)
    threads = [Thread(target=guarded, args=[job], daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    starting = asyncio.create_task(app.start())
    while not (stopping.is_set() or app.crashed or (starting.done() and starting.exception())):
        await asyncio.sleep(0.1)
    stopping.set()
    log.info("stopping")
    failure = next(iter(failures), app.crash_reason or (starting.done() and starting.exception()))
    joined = (asyncio.to_thread(thread.join, GRACE_SECONDS) for thread in threads)
    with suppress(Exception):
        await asyncio.wait(
            [*map(asyncio.ensure_future, [app.stop(), *joined])], timeout=GRACE_SECONDS
        )
    if failure:
        raise failure
