"""The local servers with seqrec's own processes on top, for `up` and `demo`."""

import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import SecretStr

from streams.status import Status, read_status
from streams.store import Store
from streams.topics import Topics
from workers.display import console
from workers.local.ports import check_port
from workers.local.process import Child
from workers.local.servers import Servers, local_servers
from workers.settings import Settings, variable

# A worker that dies sooner than this after its start would only die again.
STEADY_SECONDS = 60
KAFKA_SECURITY = ("kafka_tls", "kafka_ca", "kafka_certificate", "kafka_username", "kafka_password")


class Stack:
    def __init__(self, settings: Settings, folder: Path, servers: Servers) -> None:
        # Whatever the settings say of other servers, these take no TLS and no password.
        local = {"kafka": servers.kafka.address, "redis": SecretStr(servers.redis.url)}
        self.settings = settings.model_copy(update=local | dict.fromkeys(KAFKA_SECURITY))
        self.store, self._topics = Store(self.settings), Topics(self.settings)
        self._topics.ensure()
        self._logs, self._servers = folder / "logs", servers
        self._started: dict[Child, float] = {}

    def child(self, *arguments: str) -> Child:
        # The metrics port is one process's to have: the stream worker's.
        update = {} if arguments[0] == "stream" else {"metrics_port": 0}
        log = self._logs / f"{arguments[0]}.log"
        # -P keeps a `workers` or `engine` folder in the user's directory from being imported.
        argv = [sys.executable, "-P", "-m", "workers", *arguments]
        # An empty variable counts as unset, and the child reads no settings file of its own.
        env = {variable(name): "" for name in KAFKA_SECURITY} | {"SEQREC_CONFIG": os.devnull}
        env |= self.settings.model_copy(update=update).environment()
        return Child(f"seqrec {arguments[0]}", argv, log, env)

    def launch(self, command: str) -> Child:
        """Start a worker that `supervise` and `stop` look after."""
        child = self.child(command)
        self._started[child] = time.monotonic()
        child.start()
        return child

    def start(self, *commands: str) -> None:
        """Start workers, and return once they serve."""
        if "serve" in commands:
            check_port(self.settings.http_port, "--http-port")
        children = {command: self.launch(command) for command in commands}
        if "stream" in commands:
            self.wait_until(lambda: self._has_shards(children["stream"]))
        if "serve" in commands:
            self.wait_until(self._api_is_ready)

    @property
    def dashboard(self) -> str:
        host = self.settings.http_host
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        return f"http://{f'[{host}]' if ':' in host else host}:{self.settings.http_port}/"

    def _api_is_ready(self) -> bool:
        with (
            suppress(OSError),
            closing(HTTPConnection(urlsplit(self.dashboard).netloc, timeout=1)) as api,
        ):
            api.request("GET", "/readyz")
            return api.getresponse().status == 200
        return False

    def _has_shards(self, child: Child) -> bool:
        workers = self.store.activity.workers()
        return any(one.name.endswith(f":{child.pid}") and one.shards for one in workers)

    def all_ranked_by(self, version: int) -> bool:
        """Whether every user's published list comes from this model version."""
        found = self.store.lists.scan()
        current = all((records["model_version"] == version).all() for _, records in found)
        return current and self.status().caught_up

    def status(self) -> Status:
        return read_status(self.store, self._topics)

    def wait_until(self, done: Callable[[], object], pause: float = 0.05) -> None:
        while not done():
            self.supervise()
            time.sleep(pause)

    def supervise(self) -> None:
        """Start again a worker that died after running steadily. Raise for any other death."""
        self._servers.kafka.check()
        self._servers.redis.check()
        for child, started in self._started.items():
            if not child.running:
                killed = (child.returncode or 0) < 0
                if time.monotonic() - started < STEADY_SECONDS and not killed:
                    raise child.failure()
                console.print(f"{child.name} ended, and starts again. Its log is {child.log}.")
                self._started[child] = time.monotonic()
                child.start()

    def stop(self) -> None:
        with ExitStack() as stopping:
            for child in self._started:
                stopping.callback(child.stop)
            self._started.clear()


@contextmanager
def local_stack(
    settings: Settings, folder: Path, kafka_port: int | None, redis_port: int | None
) -> Iterator[Stack]:
    """Servers and topics, with no worker yet. SIGTERM and SIGHUP stop it as Ctrl-C does."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as by nohup
            signal.signal(number, signal.default_int_handler)
    with local_servers(folder, kafka_port, redis_port) as servers:
        stack = Stack(settings, folder, servers)
        try:
            yield stack
        finally:
            stack.stop()
