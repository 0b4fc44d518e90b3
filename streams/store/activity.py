"""What operators watch: counts, workers, recent dead letters and live quality."""

from typing import Any, NamedTuple

import msgspec

from engine.scale import RatingScale
from streams.clock import now_ms
from streams.store.connection import Connection
from streams.store.keys import SHARDS

SILENCE_MS = 10_000


class DeadLetter(msgspec.Struct):
    topic: str
    partition: int
    offset: int
    reason: str
    time: int


class Heartbeat(msgspec.Struct):
    name: str
    seen_at: int
    partitions: list[int]
    shards: list[int]
    model_version: int | None
    memory_bytes: int
    cpu_seconds: float
    latencies_ms: list[float]  # a sample of recent times from event to acknowledged list
    metrics_port: int


class Counts(msgspec.Struct):
    users: int
    due: int
    items: int = 0
    events: int = 0
    lists: int = 0
    dead_letters: int = 0
    trained_events: int = 0  # what `events` was when the last training run began
    trained_at: int = 0  # when that run ended
    held: bool = False  # whether a rollback holds


class Quality(NamedTuple):
    """How often the item of an event stood in the user's last published list."""

    events: int
    hits: float
    gain: float  # the sum of 1 / log2(rank + 1) over the hits
    trending_hits: float
    trending_gain: float


class Activity:
    def __init__(self, connection: Connection) -> None:
        self._redis, self._keys = connection.redis, connection.keys

    def counts(self) -> Counts:
        pipeline = self._redis.pipeline().hgetall(self._keys.meta).hlen(self._keys.user_ids)
        for shard in range(SHARDS):
            pipeline.zcard(f"{self._keys.due}{shard}")
        meta, users, *due = pipeline.execute()
        fields: dict[str, Any] = {name.decode(): value.decode() for name, value in meta.items()}
        return msgspec.convert(fields | {"users": users, "due": sum(due)}, Counts, strict=False)

    def memory_bytes(self) -> int:
        return int(self._redis.info("memory")["used_memory"])

    def scale(self) -> RatingScale | None:
        """The scale that the stream workers last ran with."""
        stored = self._redis.hget(self._keys.meta, "scale")
        return RatingScale(*msgspec.json.decode(stored)) if stored else None

    def set_scale(self, scale: RatingScale, *, replace: bool) -> None:
        write = self._redis.hset if replace else self._redis.hsetnx
        write(self._keys.meta, "scale", msgspec.json.encode(scale))

    def beat(self, heartbeat: Heartbeat) -> None:
        self._redis.hset(self._keys.workers, heartbeat.name, msgspec.json.encode(heartbeat))
        for worker in self._heartbeats():
            if worker.seen_at < heartbeat.seen_at - SILENCE_MS:
                self.leave(worker.name)

    def leave(self, name: str) -> None:
        self._redis.hdel(self._keys.workers, name)

    def workers(self) -> list[Heartbeat]:
        alive = (worker for worker in self._heartbeats() if worker.seen_at > now_ms() - SILENCE_MS)
        return sorted(alive, key=lambda worker: worker.name)

    def dead_letters(self) -> list[DeadLetter]:
        """The latest, newest first."""
        letters = self._redis.lrange(self._keys.dead_letters, 0, -1)
        return [msgspec.json.decode(letter, type=DeadLetter) for letter in letters]

    def quality(self, model_version: int) -> Quality | None:
        """Version 0 stands for the lists that were made before any model."""
        events, *sums = self._redis.hmget(f"{self._keys.quality}{model_version}", Quality._fields)
        return Quality(int(events), *(float(one or 0) for one in sums)) if events else None

    def _heartbeats(self) -> list[Heartbeat]:
        stored = self._redis.hvals(self._keys.workers)
        return [msgspec.json.decode(heartbeat, type=Heartbeat) for heartbeat in stored]
