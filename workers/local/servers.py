"""Kafka and Redis side by side, with their state in one data folder."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from engine.errors import SeqrecError
from workers.local.kafka import KafkaServer
from workers.local.ports import check_port, free_port
from workers.local.redis import RedisServer


@dataclass(frozen=True)
class Servers:
    kafka: KafkaServer
    redis: RedisServer


@contextmanager
def local_servers(
    data_dir: Path, kafka_port: int | None = None, redis_port: int | None = None
) -> Iterator[Servers]:
    """Run both servers for the length of the block. A port that is not given is picked free."""
    kafka = KafkaServer(data_dir / "kafka", free_port() if kafka_port is None else kafka_port)
    redis = RedisServer(data_dir / "redis", free_port() if redis_port is None else redis_port)
    if kafka.port == redis.port:
        raise SeqrecError(f"--kafka-port and --redis-port are both {kafka.port}. Change one.")
    with _claim(data_dir), ExitStack() as running:
        for server in redis, kafka:  # Before an install can keep anyone waiting.
            check_port(server.port, server.port_flag)
        for server in redis, kafka:
            running.callback(server.stop)
            server.launch()
        for server in redis, kafka:
            server.wait_ready()
        yield Servers(kafka, redis)


def _claim(data_dir: Path) -> AbstractContextManager[object]:
    """Lock the folder for a `with` block, or until this process dies."""
    try:
        data_dir.mkdir(parents=True, exist_ok=True)
        # A folder that holds other things keeps its mode; the servers' own are always private.
        if not any(data_dir.iterdir()):
            data_dir.chmod(0o700)
        return FileLock(data_dir / "seqrec.lock").acquire(blocking=False)
    except Timeout:
        raise SeqrecError(
            f"Another seqrec is using {data_dir}. Stop it, or choose another --data-dir."
        ) from None
    except OSError as error:
        raise SeqrecError(
            f"Cannot keep data in {data_dir}: {error.strerror}. Choose another --data-dir."
        ) from error
