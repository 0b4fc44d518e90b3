"""The compose file's services as plain processes on loopback, under a real Prometheus."""

import math
import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest
import yaml

from engine.model import starting_model
from engine.simulation import simulate_shop
from streams.store import Store
from tests.docker.compose import (
    DOCKER,
    SECRETS,
    on_host,
    panels,
    prometheus_server,
    read,
    services,
)
from tests.service import eventually, rating
from workers.local.install import redis_server
from workers.local.kafka import KafkaServer
from workers.local.ports import LOOPBACK, free_port
from workers.local.process import Child
from workers.sending import Sender
from workers.settings import Settings

ADDRESS = re.compile(r"(0\.0\.0\.0|127\.0\.0\.1|kafka|redis)[:/](\d+)")
PROGRAMS = Path(sys.executable).parent
PATIENCE = 200


class Containers:
    """Stands in for Docker: each port of each service becomes a free one on loopback."""

    def __init__(self, folder, running):
        self.folder, self.running, self.services = folder, running, services()
        self.ports = defaultdict(free_port)
        path = [PROGRAMS, redis_server().parent, *os.get_exec_path()]
        self.path = {"PATH": os.pathsep.join(map(str, path))}

    def address(self, name, port):
        return f"{LOOPBACK}:{self.ports[name, int(port)]}"

    def published(self, name):
        (port,) = self.services[name]["ports"]
        return self.address(name, port["target"])

    def rewrite(self, name, text):
        def local(found):
            host, port = found.groups()
            owner = host if host in self.services else name
            return f"{LOOPBACK}{found[0][len(host)]}{self.ports[owner, int(port)]}"

        return ADDRESS.sub(local, text)

    def environment(self, name):
        service, found = self.services[name], {}
        for variable, value in service["environment"].items():
            if variable.endswith("_HOST"):
                assert value == "0.0.0.0", "other containers could not reach it"
                found[variable] = LOOPBACK
            elif variable.endswith("_PORT"):
                found[variable] = str(self.ports[name, int(value)])
            elif variable == "SEQREC_CONFIG":
                found[variable] = str(on_host(service, value))
            elif value is not None:
                found[variable] = self.rewrite(name, value)
        return found

    def start(self, name, argv, env=None):
        child = Child(name, argv, self.folder / f"{name}.log", env, self.folder)
        self.running.callback(child.kill)
        child.start()
        return child

    def start_seqrec(self, name):
        argv = [PROGRAMS / "seqrec", *self.services[name]["command"]]
        return self.start(name, argv, self.environment(name))

    def start_redis(self):
        options = ["--bind", LOOPBACK, "--port", str(self.ports["redis", 6379])]
        argv = [redis_server(), *self.services["redis"]["command"][1:], *options]
        return self.start("redis", argv, {"LC_ALL": "C"})

    def start_kafka(self):
        """The image turns each variable into a property, and so does this."""
        kafka = KafkaServer(self.folder / "kafka", self.ports["kafka", 9092])
        kafka.settings = {
            variable.removeprefix("KAFKA_").lower().replace("_", "."): value
            for variable, value in self.environment("kafka").items()
        } | {"log.dirs": "data"}
        self.running.callback(kafka.kill)
        kafka.launch()
        return kafka

    def start_prometheus(self):
        """With fixed targets in the place of Docker's DNS, and a faster clock."""
        file = on_host(self.services["prometheus"], "/etc/prometheus/prometheus.yml")
        config = read(file) | {"global": {"scrape_interval": "1s", "evaluation_interval": "1s"}}
        for job in config["scrape_configs"]:
            (lookup,) = job.pop("dns_sd_configs")
            targets = [self.address(name, lookup["port"]) for name in lookup["names"]]
            job["static_configs"] = [{"targets": targets}]
        shutil.copytree(file.parent, self.folder, dirs_exist_ok=True)
        (self.folder / file.name).write_text(yaml.safe_dump(config))
        listen = f"--web.listen-address={self.published('prometheus')}"
        return self.start("prometheus", [prometheus_server(), listen])

    def wait_healthy(self, *children):
        for child in children:
            name = child.name.lower()
            _, *check = (self.rewrite(name, x) for x in self.services[name]["healthcheck"]["test"])
            while subprocess.run(check, env=self.path, capture_output=True).returncode:
                child.wait(0.5)
                child.check()


@pytest.fixture(scope="module")
def containers(tmp_path_factory):
    """Everything but Grafana, after a small shop's ratings and a training run."""
    with ExitStack() as running:
        containers = Containers(tmp_path_factory.mktemp("compose"), running)
        containers.start_prometheus()
        containers.wait_healthy(containers.start_kafka(), containers.start_redis())
        containers.wait_healthy(containers.start_seqrec("stream"), containers.start_seqrec("serve"))
        host = Settings(
            kafka=containers.published("kafka"), redis=f"redis://{containers.published('redis')}"
        )
        store, ratings = Store(host), simulate_shop(1000).ratings
        sum(Sender(host).send_events(ratings, ratings.events))
        eventually(lambda: store.activity.counts().events == 1000, PATIENCE)
        containers.wait_healthy(containers.start_seqrec("train"))
        eventually(store.models.versions, PATIENCE)
        if not store.models.live():  # on so few ratings, the gate may go either way
            with store.models.lock() as lock:
                store.models.record(lock, starting_model().to_bytes(), "", {}, events=1000, keep=1)
        yield containers


@pytest.fixture
def api(containers):
    headers = {"Authorization": f"Bearer {SECRETS['SEQREC_ADMIN_TOKEN']}"}
    with httpx.Client(base_url=f"http://{containers.published('serve')}", headers=headers) as api:
        api.timeout = 60
        yield api


def prometheus(containers, route, **parameters):
    url = f"http://{containers.published('prometheus')}/api/v1/{route}"
    return httpx.get(url, params=parameters, timeout=60).raise_for_status().json()["data"]


def test_the_api_gives_lists_to_those_with_the_token(api):
    assert len(api.get("/v1/users/u1/recommendations").json()["items"]) == 10
    assert api.get("/v1/trending", headers={"Authorization": ""}).status_code == 401


def test_prometheus_scrapes_every_role_and_evaluates_every_rule(containers):
    def healthy():
        targets = prometheus(containers, "targets")["activeTargets"]
        health = {target["labels"]["job"]: target["health"] for target in targets}
        assert health == {"stream": "up", "train": "up", "serve": "up"}
        (group,) = prometheus(containers, "rules")["groups"]
        return {rule["health"] for rule in group["rules"]} == {"ok"}

    eventually(healthy)


def test_every_dashboard_and_alert_query_has_data(containers, api):
    (group,) = read(DOCKER / "prometheus/alerts.yml")["groups"]
    # With `bool`, a comparison that does not hold gives 0 and not nothing. A fallback for
    # missing data would hide a misspelled metric.
    alerts = [
        re.sub(r"(==|<|>) ", r"\1 bool ", re.sub(r" or vector\(\w+\)", "", rule["expr"]))
        for rule in group["rules"]
    ]
    charts = [target["expr"] for panel in panels() for target in panel["targets"]]

    def has_data(query):
        found = prometheus(containers, "query", query=query.replace("$__rate_interval", "1m"))
        return any(math.isfinite(float(series["value"][1])) for series in found["result"])

    def answered():
        api.post("/v1/ratings", json=rating("u1", "b1")).raise_for_status()
        assert [query for query in alerts + charts if not has_data(query)] == []
        return True

    eventually(answered)


def test_the_gpu_trainer_starts_or_says_that_there_is_no_gpu(containers):
    trainer = containers.start_seqrec("train-gpu")
    if shutil.which("nvidia-smi"):
        containers.wait_healthy(trainer)
    else:
        trainer.wait(PATIENCE)
        assert trainer.returncode == 1
        assert re.match(r"Error: .*CUDA", trainer.log.read_text())
