"""A local Redis that forgets nothing."""

from collections.abc import Mapping
from pathlib import Path

from workers.local import install
from workers.local.ports import LOOPBACK, ask
from workers.local.server import Server

SETTINGS = {
    "bind": LOOPBACK,
    "appendonly": "yes",
    "save": '""',  # The append-only file is the record; snapshots would only cost forks.
    "maxmemory-policy": "noeviction",
}


class RedisServer(Server):
    """`settings` are further lines of redis.conf, such as `{"tls-port": 6380}`.

    With `sentinel`, it is a Sentinel: `{"sentinel monitor": "main 127.0.0.1 6379 1"}`.
    """

    def __init__(
        self,
        folder: Path,
        port: int,
        settings: Mapping[str, object] | None = None,
        sentinel: bool = False,
    ) -> None:
        super().__init__("Redis", folder, port)
        self.url = f"redis://{self.address}/0"
        self.env = {"LC_ALL": "C"}  # Redis refuses to start in a locale that is not installed.
        self.settings = {"port": port, **SETTINGS, **(settings or {})}
        self.sentinel = sentinel

    def _prepare(self) -> None:
        lines = [f"{name} {value}\n" for name, value in self.settings.items()]
        (self.folder / "redis.conf").write_text("".join(lines))
        mode = ["--sentinel"] if self.sentinel else []
        self.argv = [install.redis_server(), "redis.conf", *mode]

    def _answers(self) -> bool:
        # While Redis reads its append-only file, the reply is -LOADING.
        return ask(self.port, b"PING\r\n").startswith((b"+PONG", b"-NOAUTH"))
