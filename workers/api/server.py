"""Runs the API under uvicorn until the process is told to stop."""

import os
import signal
import socket

import structlog
import uvicorn
from prometheus_client import REGISTRY

from engine.errors import SeqrecError
from workers.api.access import Gate
from workers.api.app import build_app
from workers.api.backend import Backend
from workers.api.metrics import ServiceMetrics
from workers.kernels import prepare_kernels
from workers.settings import Settings

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
HEADERS = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
]
DRAIN_SECONDS = 5


def run_server(settings: Settings) -> None:
    gate = Gate(settings)
    backend = Backend(settings)
    listener = _listen(settings.http_host, settings.http_port)
    prepare_kernels()
    REGISTRY.register(ServiceMetrics(backend.watch))
    config = uvicorn.Config(
        build_app(gate, backend),
        headers=HEADERS,
        log_config=None,
        access_log=False,  # it would keep the ids of users who were forgotten since
        server_header=False,
        proxy_headers=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    # uvicorn drains its requests and then raises the signal again. A plain exit would wait for
    # any thread that is stuck on a dead server.
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda *_: os._exit(0))
    backend.start()
    structlog.get_logger().info("serving", host=settings.http_host, port=settings.http_port)
    uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise SeqrecError(
            f"Cannot serve on {host}:{port}: {error.strerror}. Change --http-port or --http-host."
        ) from None
