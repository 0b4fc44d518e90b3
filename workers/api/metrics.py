"""Prometheus metrics: this process's requests, and figures of the whole service."""

import logging
import time
from collections.abc import Iterator
from functools import cache

import structlog
from prometheus_client import Histogram, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streams.clock import now_ms
from streams.store.activity import Quality
from workers.api.overview import Figures, Watch

PREFIX = "seqrec_service_"
REQUESTS = Histogram(
    "seqrec_http_request_seconds",
    "How long requests took.",
    ["route", "status"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5),
)

log = structlog.get_logger()
_series = cache(REQUESTS.labels)


class Timed:
    """Middleware. A request goes by its route's name, so no id reaches a metric or a log."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._logged = logging.getLogger(__name__).isEnabledFor(logging.DEBUG)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, status = time.perf_counter(), 500

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._app(scope, receive, note_status)
        finally:
            seconds = time.perf_counter() - started
            route = getattr(scope.get("route"), "name", "other")
            _series(route, status).observe(seconds)
            if self._logged:
                log.debug("request", route=route, status=status, seconds=round(seconds, 6))


class ServiceMetrics(Collector):
    def __init__(self, watch: Watch) -> None:
        self._watch = watch

    def collect(self) -> Iterator[Metric]:
        overview = self._watch.overview
        figures = None if overview.problem else overview.figures
        yield _gauge("up", "Whether Redis and Kafka answered the last look.", bool(figures))
        if figures:
            yield from _flow(figures)
            yield from _model(figures)
            yield from _quality(figures.quality)


def _flow(figures: Figures) -> Iterator[Metric]:
    status, counts = figures.status, figures.status.counts
    lag = GaugeMetricFamily(
        f"{PREFIX}lag_records", "Records not yet stored.", labels=["topic", "partition"]
    )
    for one in status.lag:
        lag.add_metric([one.topic, str(one.partition)], one.records)
    yield lag
    yield _gauge("users", "Known users.", counts.users)
    yield _gauge("items", "Known items.", counts.items)
    yield _gauge("users_due", "Users who wait for a new list.", counts.due)
    yield _gauge("workers", "Live stream workers.", len(status.workers))
    yield _gauge("redis_memory_bytes", "Memory that Redis uses.", status.redis_memory_bytes)
    yield CounterMetricFamily(f"{PREFIX}events", "Events stored.", counts.events)
    yield CounterMetricFamily(f"{PREFIX}lists", "Lists published.", counts.lists)
    yield CounterMetricFamily(f"{PREFIX}dead_letters", "Records refused.", counts.dead_letters)


def _model(figures: Figures) -> Iterator[Metric]:
    counts = figures.status.counts
    untrained = max(counts.events - counts.trained_events, 0)
    yield _gauge("untrained_events", "Events since the last training run began.", untrained)
    yield _gauge("model_version", "The live model; 0 for none.", figures.status.model_version or 0)
    for version in figures.versions:
        if version.live:
            age = (now_ms() - version.trained_at) / 1000
            yield _gauge("model_age_seconds", "Time since the live model was trained.", age)


def _quality(by_version: dict[int, Quality]) -> Iterator[Metric]:
    def family(name: str, text: str, *labels: str) -> CounterMetricFamily:
        return CounterMetricFamily(
            f"{PREFIX}quality_{name}", text, None, ["model_version", *labels]
        )

    events = family("events", "Events of users who had a published list.")
    hits = family("hits", "Those whose item was in the list.", "list")
    gain = family("gain", "The sum of their discounted gains.", "list")
    for version, quality in by_version.items():
        events.add_metric([str(version)], quality.events)
        for counter, name, total in (
            (hits, "seqrec", quality.hits),
            (hits, "trending", quality.trending_hits),
            (gain, "seqrec", quality.gain),
            (gain, "trending", quality.trending_gain),
        ):
            counter.add_metric([str(version), name], total)
    yield from (events, hits, gain)


def _gauge(name: str, text: str, value: float) -> Metric:
    return GaugeMetricFamily(PREFIX + name, text, float(value))
