"""A connection of each thread's own, for the calls that an event waits for.

The bookkeeping of redis-py's pool and client costs more than such a call does.
"""

from collections.abc import Sequence
from threading import local
from typing import Any, TypeAlias

import hiredis
from redis import ConnectionPool

Argument: TypeAlias = str | bytes | float
Command: TypeAlias = tuple[Argument, ...]


class Line(local):
    def __init__(self, pool: ConnectionPool) -> None:
        self._pool = pool
        self._connection: Any = pool.connection_class(**pool.connection_kwargs)

    def ask(self, commands: Sequence[Command]) -> Any:
        """Send the commands at once, and return the reply to the last."""
        packed = [b"".join(map(hiredis.pack_command, commands))]  # type: ignore[arg-type]
        return self._connection.retry.call_with_retry(
            lambda: self._exchange(packed, len(commands)), lambda _: None
        )

    def _exchange(self, packed: list[bytes], replies: int) -> Any:
        connection = self._connection
        try:
            if not self._pool.owns_connection(connection):
                connection.disconnect()  # Sentinel has named another primary
            if not connection.is_connected:
                connection.connect()
            connection.send_packed_command(packed)
            return [connection.read_response() for _ in range(replies)][-1]
        except BaseException:
            connection.disconnect()  # or a later call could read the replies to this one
            raise
