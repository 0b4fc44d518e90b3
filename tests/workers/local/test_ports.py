import socket

import pytest

from engine.errors import SeqrecError
from workers.local.ports import LOOPBACK, check_port, free_port


def test_a_port_is_taken_while_listening_but_not_in_time_wait():
    port = free_port()
    with socket.create_server((LOOPBACK, port)) as server:
        with pytest.raises(SeqrecError, match=f"Port {port} is taken.*--http-port"):
            check_port(port, "--http-port")
        with socket.create_connection((LOOPBACK, port)) as client:
            server.accept()[0].close()  # The side that closes first goes into TIME_WAIT.
            client.recv(1)
    with socket.socket() as plain, pytest.raises(OSError, match="in use"):
        plain.bind((LOOPBACK, port))
    check_port(port, "--http-port")


@pytest.mark.parametrize("port", [-1, 0, 65536])
def test_a_number_that_is_no_port_is_refused(port):
    with pytest.raises(SeqrecError, match="between 1 and 65535"):
        check_port(port, "--http-port")


def test_no_port_is_picked_twice():
    assert len({free_port() for _ in range(300)}) == 300
