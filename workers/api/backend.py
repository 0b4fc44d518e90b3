"""All that routes call on, and the lane that each call takes."""

import os
from collections.abc import Callable
from threading import Thread

import structlog
from fastapi import Request

from streams.messages import Recommendations
from streams.store import Store
from workers.api.intake import Intake
from workers.api.lanes import Lane
from workers.api.lists import Shelf
from workers.api.mirror import Mirror
from workers.api.overview import Watch
from workers.api.profiles import Profiles
from workers.api.shapes import Filters
from workers.settings import Settings


class Backend:
    def __init__(self, settings: Settings) -> None:
        self.store = store = Store(settings)
        self.mirror, self.watch = Mirror(settings, store), Watch(settings, store)
        self.shelf, self.profiles = Shelf(store, self.mirror), Profiles(store, self.mirror)
        self.intake = Intake(store, self.mirror)
        self.redis = Lane("Redis", threads=4, seconds=5)
        self.index = Lane("The index, or Redis behind it,", threads=1, seconds=5)
        # Longer than the producer tries, whose own error says more.
        self.kafka = Lane("Kafka", threads=16, seconds=20)

    def start(self) -> None:
        for name, loop in {"mirror": self.mirror.follow, "watch": self.watch.run}.items():
            Thread(target=_run_or_exit, args=[loop], name=name, daemon=True).start()

    async def list_for(self, user_id: str, filters: Filters) -> Recommendations:
        filtered = filters.category or filters.exclude
        stored = None if filtered else await self.redis.run(self.shelf.stored, user_id, filters)
        return stored or await self.index.run(self.shelf.ranked, user_id, filters)


def backend_of(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return backend


def _run_or_exit(loop: Callable[[], None]) -> None:
    """Without one of its threads the process would look alive. A supervisor can start it again."""
    try:
        loop()
    except Exception:
        structlog.get_logger().exception("a background thread failed")
        os._exit(1)
