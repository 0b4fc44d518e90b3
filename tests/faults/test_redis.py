"""Redis restarts, hangs, fills up, goes back in time and fails over."""

import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient
from redis import Redis

from tests.faults.trial import Trial
from tests.service import Service, eventually, rating
from workers.local import install
from workers.local.ports import free_port
from workers.local.redis import RedisServer


def test_redis_killed_and_restarted(running, own):
    own.redis.kill()
    time.sleep(1)
    own.redis.start()
    running.verify()


def test_redis_unreachable_for_thirty_seconds(running, own):
    os.kill(own.redis.pid, signal.SIGSTOP)
    time.sleep(30)
    os.kill(own.redis.pid, signal.SIGCONT)
    running.verify()


def test_redis_out_of_memory(running, own):
    service, redis = running.service, Redis.from_url(own.redis.url)
    redis.config_set("maxmemory", 1)
    service.send(b"bad", partition=0)
    time.sleep(3)
    assert service.status().total_lag > 0
    redis.config_set("maxmemory", 0)
    running.verify()
    assert len(service.records(service.settings.dead_letters)) == 1


def test_backup_and_restore_as_the_manual_says(running, own, tmp_path):
    backup, cli = tmp_path / "backup.rdb", install.redis_server().with_name("redis-cli")
    Redis.from_url(own.redis.url).config_set("repl-diskless-sync-delay", 0)
    subprocess.run([cli, "-u", own.redis.url, "--rdb", backup], check=True, capture_output=True)
    running.pause()
    running.send(2000)
    running.service.settle()
    complete = running.service.status().counts.events

    own.redis.stop()
    shutil.rmtree(own.redis.folder / "appendonlydir")
    shutil.copy(backup, own.redis.folder / "appendonly.aof")
    own.redis.start()
    # No new event comes, so the workers have to notice by themselves.
    running.service.settle()
    assert running.service.status().counts.events == complete
    assert "reloading" in running.service.children[0].log.read_text()
    running.verify()


def test_redis_emptied(running, own):
    Redis.from_url(own.redis.url).flushall()
    running.verify()


def test_an_emptied_redis_stops_the_worker_if_kafka_no_longer_has_the_events(own, tmp_path):
    with Service(own.kafka.address, own.redis.url, tmp_path, partitions=1) as service:
        worker, admin = service.start(), AdminClient(service.client)
        service.send(*(rating("u", f"i{n}", at=n) for n in range(5)))
        service.settle()
        eventually(lambda: service.committed() == 5)
        start = TopicPartition(service.settings.ratings_topic, 0, 3)
        next(iter(admin.delete_records([start]).values())).result()
        Redis.from_url(own.redis.url).flushall()
        worker.wait(60)
        assert worker.returncode == 1
        assert "Redis lacks offsets 0 to 2" in worker.log.read_text()

        service.start(accept_missing_events=True)
        service.settle()
        assert service.history("u") == [("i3", 4, 3), ("i4", 4, 4)]


def test_sigterm_ends_a_worker_while_redis_hangs(own, tmp_path):
    with Service(own.kafka.address, own.redis.url, tmp_path) as service:
        worker = service.start()
        service.joined()
        os.kill(own.redis.pid, signal.SIGSTOP)
        try:
            service.send(rating("u", "i"))
            time.sleep(0.5)
            worker.stop(grace=60)
        finally:
            os.kill(own.redis.pid, signal.SIGCONT)
        assert worker.returncode == 0


def test_sentinel_failover(servers, ratings, seed, tmp_path):
    quick = {"repl-diskless-sync-delay": 0}
    primary = RedisServer(tmp_path / "primary", free_port(), quick)
    follow = {"replicaof": f"127.0.0.1 {primary.port}"}
    replica = RedisServer(tmp_path / "replica", free_port(), follow)
    watch = {
        "sentinel monitor": f"main 127.0.0.1 {primary.port} 1",
        "sentinel down-after-milliseconds": "main 2000",
    }
    sentinel = RedisServer(tmp_path / "sentinel", free_port(), watch, sentinel=True)
    with ExitStack() as running:
        for server in primary, replica, sentinel:
            running.callback(server.stop)
            server.start()
            if server is replica:
                info = Redis.from_url(replica.url).info
                eventually(lambda: info()["master_link_status"] == "up")  # noqa: B023
        url = f"redis+sentinel://{sentinel.address}/main"
        service = running.enter_context(Service(servers.kafka.address, url, tmp_path))
        service.start(), service.start()
        service.joined(2)
        trial = Trial(service, ratings, seed)
        trial.flow()
        trial.wait_for_lists()
        # The replica misses the last writes, as asynchronous replication allows.
        os.kill(replica.pid, signal.SIGSTOP)
        Redis.from_url(primary.url).client_kill_filter(_type="replica")
        trial.wait_for_lists()
        primary.kill()
        os.kill(replica.pid, signal.SIGCONT)
        trial.verify()


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ({"maxmemory-policy": "allkeys-lru"}, "could drop ratings"),
        ({"cluster-enabled": "yes", "cluster-port": free_port()}, "Cluster is not supported"),
    ],
)
def test_a_redis_that_could_lose_data_is_refused(service, tmp_path, setting, cause):
    unfit = RedisServer(tmp_path / "unfit", free_port(), setting)
    unfit.start()
    try:
        done = service.run("stream", "--redis", unfit.url, check=False)
    finally:
        unfit.stop()
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
