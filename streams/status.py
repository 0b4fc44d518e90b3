"""One look at a running service, for the status command, the dashboard and the metrics."""

from statistics import quantiles

from msgspec import Struct

from streams.store import Store
from streams.store.activity import Counts, Heartbeat
from streams.store.inbox import source_name
from streams.topics import Topics


class Lag(Struct):
    topic: str
    partition: int
    records: int


class Status(Struct):
    counts: Counts
    lag: list[Lag]
    workers: list[Heartbeat]
    model_version: int | None
    latency_p50_ms: float | None  # from event to list, over the last seconds
    latency_p99_ms: float | None
    redis_memory_bytes: int

    @property
    def total_lag(self) -> int:
        return sum(partition.records for partition in self.lag)

    @property
    def caught_up(self) -> bool:
        """Whether every event is stored and every list that it called for is published."""
        return self.total_lag == 0 and self.counts.due == 0


def read_status(store: Store, topics: Topics) -> Status:
    identities = topics.identities()
    ends = {topic: topics.ends(topic) for topic in identities}
    # In this order, an event is counted as lag, or as due, or both, until its list is out.
    offsets = store.inbox.offsets()
    counts = store.activity.counts()
    lag = [
        Lag(topic, partition, max(end - offsets.get(source_name(identity, partition), 0), 0))
        for topic, identity in identities.items()
        for partition, end in sorted(ends[topic].items())
    ]
    workers, live = store.activity.workers(), store.models.live()
    waits = [wait for worker in workers for wait in worker.latencies_ms]
    cuts = quantiles(waits * 2, n=100, method="inclusive") if waits else [None] * 99
    version = live[0] if live else None
    return Status(counts, lag, workers, version, cuts[49], cuts[98], store.activity.memory_bytes())
