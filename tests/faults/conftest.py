import pytest

from tests.faults.trial import SEEDS, Trial, real_or_simulated
from tests.service import Service
from workers.local.servers import local_servers


@pytest.fixture(scope="session")
def ratings():
    return real_or_simulated()


@pytest.fixture(params=SEEDS)
def seed(request):
    return request.param


@pytest.fixture
def trial(service, ratings, seed):
    """On the shared servers, which must not be disturbed."""
    return Trial(service, ratings, seed)


@pytest.fixture(scope="module")
def own(tmp_path_factory):
    """Servers that a test may stop, so long as it starts them again."""
    with local_servers(tmp_path_factory.mktemp("own")) as running:
        yield running


@pytest.fixture
def running(own, ratings, seed, tmp_path):
    """A trial on those servers, with two workers at work. Both must live through it."""
    with Service(own.kafka.address, own.redis.url, tmp_path) as service:
        workers = [service.start(), service.start()]
        service.joined(2)
        trial = Trial(service, ratings, seed)
        trial.flow()
        trial.wait_for_lists()
        yield trial
        trial.pause()
        assert all(worker.running for worker in workers)
