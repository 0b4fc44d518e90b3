"""An API on a Redis that may be stopped, and with a Kafka port on which nothing listens."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest
from redis import Redis

from engine.ratings import FOREVER, Kind
from engine.scale import RatingScale
from streams.store.inbox import Span
from tests.service import Service, eventually, rating
from tests.workers.api.client import Api
from workers.local.ports import free_port
from workers.local.redis import RedisServer


@pytest.fixture(scope="module")
def alone(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outage")
    redis = RedisServer(folder / "redis", free_port())
    redis.start()
    try:
        with socket.socket() as dead, Service(servers.kafka.address, redis.url, folder) as own:
            dead.bind(("127.0.0.1", 0))
            api = Api(own, "--kafka", f"127.0.0.1:{dead.getsockname()[1]}")
            api.wait_until_ready()
            yield own, redis, api
            api.close()
    finally:
        redis.kill()


def test_the_index_is_loaded_again_when_redis_goes_back(alone):
    own, redis, api = alone
    for item in "tea", "jam":
        row = "ann", item, 1000, 5.0, FOREVER, int(Kind.RATING)
        assert own.store.inbox.write_events([Span("by-hand:0", None, 1)], [row], [], 0)
        assert api.trending() == [item]
        with Redis.from_url(redis.url) as client:
            client.flushall()


def test_without_kafka_a_write_gets_503_and_reads_go_on(alone):
    _, _, api = alone
    with ThreadPoolExecutor() as threads:
        write = threads.submit(api.post, "/v1/ratings", json=rating("ann", "tea"))
        api.wait_until_ready()
        assert api.trending() == []
        assert not write.done()
    assert write.result().status_code == 503
    assert "Kafka" in write.result().json()["detail"]
    assert api.metric("seqrec_service_up") == 0
    assert "Kafka" in eventually(lambda: api.read("/dashboard/overview")["problem"])


@pytest.mark.parametrize("fault", ["frozen", "killed"])
def test_without_redis_reads_get_503_and_probes_answer(alone, fault):
    _, redis, api = alone
    paths = ["/v1/users/ann/recommendations", "/v1/users/ann/ratings", "/v1/trending"]
    os.kill(redis.pid, signal.SIGSTOP) if fault == "frozen" else redis.kill()
    with ThreadPoolExecutor() as threads:
        reads = [threads.submit(api.get, path) for path in paths]
        eventually(lambda: api.get("/healthz").is_success)
        assert fault == "killed" or not any(read.done() for read in reads)
    for read in reads:
        assert read.result().status_code == 503
        assert "Redis" in read.result().json()["detail"]
    eventually(lambda: api.get("/readyz").status_code == 503)
    os.kill(redis.pid, signal.SIGCONT) if fault == "frozen" else redis.start()
    api.wait_until_ready()
    assert api.trending() == []


def test_a_scale_that_a_worker_stores_later_is_taken_up(alone):
    own, _, api = alone
    body = {"ratings": [{"item_id": "tea", "rating": 9}]}
    assert api.post("/v1/recommendations", json=body).status_code == 422
    own.store.activity.set_scale(RatingScale(1, 10), replace=True)
    eventually(lambda: api.post("/v1/recommendations", json=body).status_code == 200)


def test_sigterm_ends_it_although_redis_hangs(alone):
    _, redis, api = alone
    os.kill(redis.pid, signal.SIGSTOP)
    api.child.stop(grace=10)
    assert api.child.returncode == 0
    assert "Traceback" not in api.child.log.read_text()
