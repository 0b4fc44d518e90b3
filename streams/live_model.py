"""Follows the live model version, loading each new one aside so that ranking never waits."""

import time
from contextlib import suppress
from threading import Thread
from typing import NamedTuple

import structlog
from redis import RedisError

from engine.errors import SeqrecError
from engine.model import Model
from streams.store.models import Models

POLL_SECONDS = 0.5

log = structlog.get_logger()


class Loaded(NamedTuple):
    version: int
    model: Model


class LiveModel:
    def __init__(self, models: Models) -> None:
        self._models = models
        self._tried: tuple[int, str] | None = None
        self.latest: Loaded | None = None
        self.poll()

    def poll(self) -> None:
        live = self._models.live()
        if live == self._tried:
            return
        try:
            self.latest = live and Loaded(live[0], Model.from_bytes(self._models.weights(*live)))
        except SeqrecError as error:
            log.error("keeping the model in use", cause=str(error))
        self._tried = live

    def follow(self) -> None:
        Thread(target=self._poll_for_ever, name="live-model", daemon=True).start()

    def _poll_for_ever(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            with suppress(RedisError):
                self.poll()
