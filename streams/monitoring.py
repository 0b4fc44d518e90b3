"""Structured logs, and the metrics and probes of a process that serves no other HTTP."""

import logging
import sys
from collections.abc import Callable, Iterable
from threading import Thread
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIEnvironment

import structlog
from prometheus_client.exposition import ThreadingWSGIServer, make_wsgi_app

from engine.errors import SeqrecError
from streams.config import MonitoringConfig


def set_up_logs(config: MonitoringConfig) -> None:
    stamps: list[structlog.typing.Processor] = [
        structlog.stdlib.add_log_level,
        structlog.stdlib.add_logger_name,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
    ]
    render = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer()
    )
    formatter = structlog.stdlib.ProcessorFormatter
    structlog.configure(
        [*stamps, formatter.wrap_for_formatter], logger_factory=structlog.stdlib.LoggerFactory()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(render, foreign_pre_chain=stamps))
    # Libraries are held at warnings: below that they log records and connection details.
    level = logging.getLevelNamesMapping()[config.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING), force=True)
    for package in ("engine", "streams", "workers"):
        logging.getLogger(package).setLevel(level)


def serve_probes(config: MonitoringConfig, ready: Callable[[], bool]) -> int:
    """Serve /metrics, /healthz and /readyz from a thread. Returns the port."""
    metrics = make_wsgi_app()

    def answer(request: WSGIEnvironment, start: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return metrics(request, start)  # type: ignore[no-any-return]
        probes = {"/healthz": "200 OK", "/readyz": "200 OK" if ready() else "503 Not Ready"}
        status = probes.get(path, "404 Not Found")
        start(status, [("Content-Type", "text/plain")])
        return [status.encode()]

    host, port = config.metrics_host, config.metrics_port
    try:
        server = make_server(host, port, answer, ThreadingWSGIServer, _QuietHandler)
    except OSError as error:
        raise SeqrecError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Change --metrics-port."
        ) from None
    Thread(target=server.serve_forever, name="probes", daemon=True).start()
    structlog.get_logger().info("serving metrics and probes", host=host, port=server.server_port)
    return server.server_port


class _QuietHandler(WSGIRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        """A line for every scrape would drown the log."""
