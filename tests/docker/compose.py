"""The files in docker/, and the tools that read them. Missing tools go to the user's cache."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from platformdirs import user_cache_path

from workers.local.install import conda_package, install
from workers.local.process import Child

DOCKER = Path(__file__).parents[2] / "docker"
SECRETS = {"SEQREC_ADMIN_TOKEN": "a-token-for-the-tests", "GRAFANA_PASSWORD": "for-the-tests"}
# Needs no root, and starts no service. promtool has a package of its own from Debian 13 on.
UNPACK = """
apt() { apt-get -o Dir::State::Lists="$PWD" -o Dir::Cache="$PWD" "$@"; }
apt update
apt download promtool || apt download prometheus
dpkg-deb --extract prom*.deb unpacked
mv unpacked/usr/bin/promtool ..
"""


def prometheus_server():
    return conda_package("prometheus", ">=2.34") / "bin/prometheus"


def promtool():
    """From the PATH, or else unpacked from Debian's package: conda-forge's lacks it."""
    if found := shutil.which("promtool"):
        return found
    if not shutil.which("apt-get"):
        pytest.skip("promtool is not on the PATH")
    folder = user_cache_path("seqrec") / "promtool"
    install(
        folder,
        "promtool",
        lambda scratch: Child("apt", ["sh", "-ec", UNPACK], folder / "apt.log", cwd=scratch).run(),
    )
    return folder / "promtool"


def compose_config(variables):
    """`docker compose config`, with every profile, and with no variables but these."""
    program = conda_package("docker-compose", ">=5") / "bin/docker-compose"
    argv = [program, "--env-file", os.devnull, "--profile", "*", "config", "--format", "json"]
    return subprocess.run(argv, cwd=DOCKER, env=variables, capture_output=True, text=True)


def services(**variables):
    done = compose_config(SECRETS | variables)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def on_host(service, path):
    """The file of the checkout that a container sees at `path`."""
    (found,) = (
        Path(volume["source"], Path(path).relative_to(volume["target"]))
        for volume in service["volumes"]
        if volume["type"] == "bind" and Path(path).is_relative_to(volume["target"])
    )
    return found


def read(path):
    return yaml.safe_load((DOCKER / path).read_text())


def panels():
    return json.loads((DOCKER / "grafana/dashboards/seqrec.json").read_text())["panels"]
