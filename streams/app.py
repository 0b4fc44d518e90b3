"""The Faust app, whose agent takes whole batches from the reader.

Faust's own consumer spends four tasks on a record, adds two threads' hand-overs to each fetch, and
acknowledges events that failed. Its producer ignores failed deliveries. Neither is started.
"""

import asyncio
import logging
from typing import Any

import faust
import mode
from faust.app import BootStrategy

from streams.cursors import Batch
from streams.ingest import Ingest
from streams.reader import Reader

# Faust's services log each step of their lives under the module that defines their class.
logging.getLogger(__name__).setLevel(logging.WARNING)


class _AgentsOnly(BootStrategy):
    enable_kafka = False


class _App(faust.App):
    BootStrategy = _AgentsOnly

    def _create_directories(self) -> None:
        """There are no tables to keep on disk."""


def build_app(name: str, reader: Reader, ingest: Ingest) -> faust.App:
    waiting: list[Batch] = []

    class Batches(faust.Channel[Any]):
        async def __anext__(self) -> Any:
            # The fetch blocks the loop, which has nothing else to do that cannot wait.
            while not waiting:
                waiting.extend(reader.fetch())
                if not waiting:
                    await asyncio.sleep(0)
            return waiting.pop()

    app = _App(name, agent_supervisor=mode.CrashingSupervisor, web_enabled=False)
    app.agent(Batches(app), name="ingest", concurrency=1)(ingest.agent)
    return app
