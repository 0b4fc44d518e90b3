"""Opens Redis, refuses a server that could lose data, and runs the store's scripts."""

import hashlib
import json
from functools import cache
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from redis import Redis, RedisError, Sentinel
from redis.backoff import NoBackoff
from redis.connection import parse_url
from redis.exceptions import NoScriptError
from redis.retry import Retry

from engine.errors import SeqrecError
from streams.config import RedisConfig
from streams.store.keys import FORMAT, SHARDS, Keys
from streams.store.line import Argument, Command, Line

# The one retry replaces a connection that the server has closed. Every script that writes is a
# compare-and-set or takes a lease, so running one twice costs at most a repeated list.
OPTIONS: dict[str, Any] = {
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "retry": Retry(NoBackoff(), 1),
    "protocol": 2,
}


class Connection:
    def __init__(self, config: RedisConfig) -> None:
        url = config.redis.get_secret_value()
        self.keys = Keys(config.key_prefix)
        names = ", ".join(f"{name} = {json.dumps(key)}" for name, key in vars(self.keys).items())
        self._constants = (
            f"local KEY, FORMAT, SHARDS = {{{names}}}, {FORMAT}, {SHARDS}\n"
            f"local FEED_SIZE = {config.feed_size}\n"
        )
        self._script = cache(self._read_script)
        try:
            # redis-py's annotations leave every reply open to be an awaitable.
            self.redis: Any = _open(url)
            self._line = Line(self.redis.connection_pool)
            self._check()
        except (ValueError, TypeError):
            raise SeqrecError(
                "--redis is not a Redis URL. Write it as redis://[USER:PASSWORD@]HOST:PORT, with "
                "the password percent-encoded."
            ) from None
        except RedisError as error:
            raise SeqrecError(
                f"Cannot use Redis: {str(error).rstrip('.')}. Check --redis, or start the servers "
                "with `seqrec up`."
            ) from None

    def run(self, script: str, *arguments: Argument, after: Command | None = None) -> Any:
        """Redis runs the script as soon as the command `after` returns, with no trip between."""
        source, digest = self._script(script)
        earlier = [after] if after else []
        try:
            return self._line.ask([*earlier, ("EVALSHA", digest, 0, *arguments)])
        except NoScriptError:
            return self._line.ask([("EVAL", source, 0, *arguments)])

    def _read_script(self, name: str) -> tuple[str, str]:
        folder = files(__package__) / "scripts"
        parts = ((folder / f"{part}.lua").read_text() for part in ("prelude", name))
        source = self._constants + "".join(parts)
        return source, hashlib.sha1(source.encode(), usedforsecurity=False).hexdigest()

    def _check(self) -> None:
        info = self.redis.info()
        if info.get("cluster_enabled"):
            raise SeqrecError("Redis Cluster is not supported. Use one primary, or Sentinel.")
        if (policy := info.get("maxmemory_policy", "")).startswith("allkeys"):
            raise SeqrecError(
                f"Redis has maxmemory-policy {policy}, which could drop ratings. Set it to "
                "noeviction."
            )
        if (found := int(self.redis.hget(self.keys.meta, "format") or FORMAT)) > FORMAT:
            raise SeqrecError(
                f"Redis holds seqrec's format {found}, and this release reads up to {FORMAT}. "
                "Upgrade seqrec."
            )


def _open(url: str) -> Redis:
    parts = urlsplit(url)
    scheme, _, through = parts.scheme.partition("+")
    if through != "sentinel":
        return Redis.from_url(url, **OPTIONS)
    credentials, _, hosts = parts.netloc.rpartition("@")
    service, _, database = parts.path.strip("/").partition("/")
    plain = f"{scheme}://{credentials}@/{database}?{parts.query}"
    options = parse_url(plain) | OPTIONS  # type: ignore[no-untyped-call]
    options["ssl"] = options.pop("connection_class", None) is not None
    addresses = [(host, int(port)) for host, port in (at.rsplit(":", 1) for at in hosts.split(","))]
    sentinel = Sentinel(addresses, sentinel_kwargs=options | {"db": 0}, **options)
    return sentinel.master_for(service)  # type: ignore[no-any-return]
