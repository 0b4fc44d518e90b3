"""TCP ports on the loopback interface."""

import errno
import os
import socket

from engine.errors import SeqrecError

LOOPBACK = "127.0.0.1"

# A server binds its port a while after it is picked; until then the kernel may offer it again.
_picked: set[int] = set()


def free_port() -> int:
    """A port that nothing listens on and that this process has not picked before."""
    while True:
        with socket.create_server((LOOPBACK, 0)) as probe:
            port: int = probe.getsockname()[1]
        if port not in _picked:
            _picked.add(port)
            return port


def check_port(port: int, flag: str) -> None:
    """Raise unless a server can listen on `port`, naming the `flag` that chooses another."""
    advice = f"Choose another with {flag}."
    if not 0 < port < 65536:
        raise SeqrecError(f"Port {port} is not between 1 and 65535. {advice}")
    try:
        # Like the servers, this sets SO_REUSEADDR, so a port in TIME_WAIT counts as free.
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        code = error.errno or 0
        cause = "is taken" if code == errno.EADDRINUSE else f"cannot be used: {os.strerror(code)}"
        raise SeqrecError(f"Port {port} {cause}. {advice}") from error


def ask(port: int, request: bytes) -> bytes:
    """The start of a server's reply to `request`, or nothing while it does not answer."""
    try:
        with socket.create_connection((LOOPBACK, port), timeout=1) as connection:
            connection.sendall(request)
            return connection.recv(4096)
    except OSError:
        return b""
