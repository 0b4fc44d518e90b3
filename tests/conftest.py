"""Fixtures for the whole suite."""

import os
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.service import Service
from workers.local.servers import local_servers

settings.register_profile("seqrec", derandomize=True, deadline=None, database=None)
settings.load_profile("seqrec")


@pytest.fixture(scope="session")
def servers(tmp_path_factory):
    """Real Kafka and Redis, shared by all tests: use names of your own, and stop neither."""
    with local_servers(tmp_path_factory.mktemp("servers")) as running:
        yield running


@pytest.fixture(scope="session")
def data_dir():
    """The folder of the public rating sets."""
    folder = os.environ.get("SEQREC_TEST_DATA")
    if not folder:
        pytest.skip("SEQREC_TEST_DATA does not name a folder of real rating data")
    if not Path(folder).is_dir():
        pytest.skip(f"SEQREC_TEST_DATA names {folder}, which is not a folder")
    return Path(folder).absolute()


@pytest.fixture
def deploy(servers, tmp_path):
    """Makes a deployment on the shared servers, with the settings that it is given."""
    with ExitStack() as running:
        yield lambda **settings: running.enter_context(
            Service(servers.kafka.address, servers.redis.url, tmp_path, **settings)
        )


@pytest.fixture
def service(deploy):
    """A deployment with default settings, and no worker yet."""
    return deploy()
