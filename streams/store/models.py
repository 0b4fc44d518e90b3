"""Model versions: their weights, their records, and which one is live."""

import hashlib
import secrets
from typing import Any

import msgspec
from redis.lock import Lock

from engine.errors import SeqrecError
from streams.clock import now_ms
from streams.store.connection import Connection

CHUNK_BYTES = 1 << 20
KEPT_RECORDS = 50
LOCK_SECONDS = 10


class Run(msgspec.Struct):
    """What is stored about a training run."""

    trained_at: int
    digest: str | None  # of the weights; None if the run was rejected
    reason: str
    report: dict[str, Any]


class Version(Run):
    number: int
    kept: bool  # whether its weights are still there
    live: bool

    @property
    def state(self) -> str:
        if self.digest is None:
            return "rejected"
        return "live" if self.live else "kept" if self.kept else "pruned"


class Models:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._redis, self._keys = connection.redis, connection.keys

    def live(self) -> tuple[int, str] | None:
        """The live version's number, and the digest that tells it from any other."""
        number = self._redis.hget(self._keys.meta, "live")
        record = number and self._redis.hget(self._keys.versions, number)
        return (int(number), msgspec.json.decode(record)["digest"]) if record else None

    def weights(self, number: int, digest: str) -> bytes:
        key = f"{self._keys.weights}{number}"
        chunks = (self._redis.lindex(key, at) for at in range(self._redis.llen(key)))
        weights = b"".join(chunk or b"" for chunk in chunks)
        if hashlib.sha256(weights).hexdigest() != digest:
            raise SeqrecError(
                f"The weights of model {number} are damaged. Run `seqrec models rollback`, or "
                "wait for the next training run."
            )
        return weights

    def versions(self) -> list[Version]:
        """Oldest first, rejected runs included."""
        live = self._redis.hget(self._keys.meta, "live")
        versions = [
            Version(
                **msgspec.json.decode(record),
                number=int(number),
                kept=bool(self._redis.exists(f"{self._keys.weights}{int(number)}")),
                live=number == live,
            )
            for number, record in self._redis.hgetall(self._keys.versions).items()
        ]
        return sorted(versions, key=lambda version: version.number)

    def lock(self) -> Lock:
        """The right to train. It lapses unless renewed, so a killed trainer frees it."""
        return Lock(self._redis, self._keys.trainer_lock, LOCK_SECONDS, thread_local=False)

    def record(
        self,
        lock: Lock,
        weights: bytes | None,
        reason: str,
        report: dict[str, Any],
        *,
        events: int,
        keep: int,
    ) -> int:
        """Add a version. Weights are uploaded aside, then go live in one step."""
        upload, payload = secrets.token_hex(8), memoryview(weights or b"")
        starts = range(0, len(payload), CHUNK_BYTES)
        for start in starts:
            key = self._keys.upload + upload
            chunk = payload[start : start + CHUNK_BYTES]
            self._redis.pipeline().rpush(key, chunk).expire(key, 60).execute()
        digest = hashlib.sha256(weights).hexdigest() if weights else None
        run = msgspec.json.encode(Run(now_ms(), digest, reason, report))
        arguments = (upload, len(starts), run, keep, KEPT_RECORDS)
        number = self._connection.run("record_version", lock.local.token, *arguments)
        if number is None:
            raise SeqrecError(
                "This run was dropped: another trainer took over, or Redis was restarted."
            )
        self.note_run(events)
        return int(number)

    def note_run(self, events: int) -> None:
        """For the schedule: a run has just ended, which began when `events` were stored."""
        noted = {"trained_events": events, "trained_at": now_ms()}
        self._redis.hset(self._keys.meta, mapping=noted)

    def hold(self, number: int) -> bool:
        """Make a version live until `release`. False if its weights are not kept."""
        return bool(self._connection.run("hold_version", number))

    def release(self) -> None:
        self._redis.hdel(self._keys.meta, "held")
