"""What the benchmarks of the live path share: servers, deployments on them, and figures."""

import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from engine.ratings import Events, Ratings
from workers.local.process import Child
from workers.local.servers import Servers, local_servers
from workers.local.stack import Stack
from workers.sending import Sender
from workers.settings import Settings


class Bench:
    def __init__(self, servers: Servers, folder: Path) -> None:
        self.servers, self.folder = servers, folder

    @contextmanager
    def deployment(self, ratings: Ratings) -> Iterator[Stack]:
        """Default settings under names of their own, with no worker yet."""
        name = uuid.uuid4().hex[:8]
        topics = {
            f"{one}_topic": f"{name}.{one}" for one in ("ratings", "items", "recommendations")
        }
        settings = Settings(key_prefix=name, rating_scale=ratings.scale, **topics)
        stack = Stack(settings, self.folder / name, self.servers)
        try:
            yield stack
        finally:
            stack.stop()

    @contextmanager
    def program(self, module: str, *arguments: str) -> Iterator[Child]:
        argv = [sys.executable, "-m", module, self.servers.kafka.address, *arguments]
        child = Child(module, argv, self.folder / f"{uuid.uuid4().hex}.log")
        child.start()
        try:
            yield child
        finally:
            child.kill()


@contextmanager
def bench() -> Iterator[Bench]:
    with TemporaryDirectory() as folder, local_servers(Path(folder)) as servers:
        yield Bench(servers, Path(folder))


def send(stack: Stack, ratings: Ratings, events: Events | None = None) -> float:
    """Send events, all by default, as fast as `replay` does. Returns the seconds taken."""
    sender, started = Sender(stack.settings), time.monotonic()
    sum(sender.send_events(ratings, ratings.events if events is None else events))
    return time.monotonic() - started


def settle(stack: Stack) -> None:
    stack.wait_until(lambda: stack.status().caught_up, pause=0.2)


def report(what: str, figure: str, target: str = "") -> None:
    """One row of a Markdown table."""
    print(f"| {what} | {figure} | {target} |", flush=True)
