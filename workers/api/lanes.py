"""Threads for whatever can block, so that the event loop always answers the probes."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar, TypeVarTuple

from engine.errors import SeqrecError

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


class UnavailableError(SeqrecError):
    """The request was sound, and may succeed later."""


class Lane:
    """Each server has a lane of its own, so one that hangs holds up only those who need it."""

    def __init__(self, name: str, threads: int, seconds: float) -> None:
        self._name, self._seconds = name, seconds
        self._threads = ThreadPoolExecutor(threads, name)

    async def run(self, work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
        """Work that has not begun by the deadline is dropped."""
        loop = asyncio.get_running_loop()
        try:
            async with asyncio.timeout(self._seconds):
                return await loop.run_in_executor(self._threads, work, *arguments)
        except TimeoutError:
            raise UnavailableError(
                f"{self._name} gave no answer within {self._seconds:g} s. Try again."
            ) from None
