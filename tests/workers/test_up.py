"""`up` and `demo`, which own their servers."""

import json
import os
import re
import signal
import socket
import subprocess
import sys
import urllib.request
from contextlib import contextmanager

import psutil

from tests.service import eventually, rating
from workers.local.ports import free_port

SEQREC = [sys.executable, "-m", "workers"]


@contextmanager
def up(folder, http_port):
    """Ends with Ctrl-C, after which no process may be left."""
    ports = {"--kafka-port": free_port(), "--redis-port": free_port(), "--http-port": http_port}
    argv = [
        *SEQREC,
        "up",
        "--data-dir",
        folder,
        *(str(part) for pair in ports.items() for part in pair),
    ]
    with subprocess.Popen(
        argv, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as parent:
        try:
            assert "ready\n" in parent.stdout
            process = psutil.Process(parent.pid)
            yield process
            children = process.children(recursive=True)
            os.killpg(parent.pid, signal.SIGINT)
            assert parent.wait(120) == 0
            assert len(children) == 5
            assert not any(child.is_running() for child in children)
        finally:
            parent.kill()


def ask(port, path, body=None):
    headers, data = {"Content-Type": "application/json"}, body and json.dumps(body).encode()
    request = urllib.request.Request(f"http://127.0.0.1:{port}{path}", data, headers)
    return json.load(urllib.request.urlopen(request))


def test_up_binds_loopback_restarts_a_worker_and_keeps_its_state(tmp_path):
    port = free_port()
    with up(tmp_path, port) as process:
        listening = [
            connection.laddr.ip
            for child in process.children(recursive=True)
            for connection in child.net_connections()
            if connection.status == psutil.CONN_LISTEN
        ]
        assert set(listening) == {"127.0.0.1"}
        next(child for child in process.children() if "stream" in child.cmdline()).kill()
        ask(port, "/v1/ratings", rating("u", "kept"))
        eventually(lambda: ask(port, "/v1/users/u/ratings")["ratings"])
    with up(tmp_path, port):
        assert ask(port, "/v1/users/u/ratings")["ratings"][0]["item_id"] == "kept"


def test_up_names_a_port_that_is_taken(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        argv = [*SEQREC, "up", "--data-dir", tmp_path, "--http-port", port]
        done = subprocess.run(argv, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert done.stderr == f"Error: Port {port} is taken. Choose another with --http-port.\n"


def test_the_demo_runs_the_whole_loop_and_cleans_up(tmp_path):
    env = os.environ | {"TMPDIR": str(tmp_path), "COLUMNS": "200"}
    done = subprocess.run([*SEQREC, "demo"], env=env, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert "simulated" in done.stdout
    assert re.search(r"Ratings stored +50,000 of 50,000", done.stdout)
    assert re.search(r"Users with a list on the topic +([\d,]+) of \1 ", done.stdout)
    assert re.search(r"Model +version 1", done.stdout)
    assert not list(tmp_path.glob("seqrec-demo-*"))
