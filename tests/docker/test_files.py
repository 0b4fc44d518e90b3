"""What docker compose and promtool say of the files in docker/."""

import subprocess
from pathlib import Path

import pytest

from tests.docker.compose import (
    DOCKER,
    SECRETS,
    compose_config,
    on_host,
    panels,
    promtool,
    read,
    services,
)
from workers.local.install import POM


@pytest.fixture(scope="module")
def composed():
    return services(SEQREC_READ_TOKEN="a-token-that-only-reads")


@pytest.mark.parametrize("missing", SECRETS)
def test_no_secret_has_a_default(missing):
    done = compose_config({name: value for name, value in SECRETS.items() if name != missing})
    assert done.returncode
    assert missing in done.stderr


def test_only_the_api_gets_tokens_and_only_those_that_are_set(composed):
    given = {
        (name, variable)
        for name, service in composed.items()
        for variable, value in service.get("environment", {}).items()
        if "TOKEN" in variable and value is not None
    }
    assert given == {("serve", "SEQREC_ADMIN_TOKEN"), ("serve", "SEQREC_READ_TOKEN")}


def test_ports_are_published_on_loopback(composed):
    ports = [port for service in composed.values() for port in service.get("ports", [])]
    assert {port["host_ip"] for port in ports} == {"127.0.0.1"}


def test_every_service_restarts_and_stream_workers_can_be_scaled(composed):
    assert {service["restart"] for service in composed.values()} == {"unless-stopped"}
    assert not {"ports", "container_name", "hostname"} & composed["stream"].keys()


def test_only_the_gpu_profile_asks_for_a_gpu(composed):
    asking = {name: one["profiles"] for name, one in composed.items() if "nvidia" in str(one)}
    assert asking == {"train-gpu": ["gpu"]}
    assert composed["train-gpu"]["networks"]["default"]["aliases"] == ["train"]


def test_kafka_is_the_version_that_the_tests_run(composed):
    version = composed["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in POM.read_text()


def test_grafana_finds_its_dashboard_and_its_data_source(composed):
    grafana = composed["grafana"]
    home = on_host(grafana, grafana["environment"]["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"])
    provisioning = on_host(grafana, "/etc/grafana/provisioning")
    (provider,) = read(provisioning / "dashboards/seqrec.yml")["providers"]
    (source,) = read(provisioning / "datasources/prometheus.yml")["datasources"]
    assert list(on_host(grafana, provider["options"]["path"]).iterdir()) == [home]
    assert {panel["datasource"]["uid"] for panel in panels()} == {source["uid"]}
    assert source["url"] == f"http://prometheus:{composed['prometheus']['ports'][0]['target']}"


@pytest.mark.parametrize(
    "arguments",
    [
        ("check", "config", DOCKER / "prometheus/prometheus.yml"),
        ("check", "rules", DOCKER / "prometheus/alerts.yml"),
        ("test", "rules", Path(__file__).with_name("alerts.yml")),
    ],
    ids=lambda arguments: " ".join(arguments[:2]),
)
def test_promtool_is_content(arguments):
    argv = [promtool(), *arguments]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
