"""One stream worker and two API processes, shared by all tests here: use ids of your own."""

import pytest

from tests.service import Service, rating
from tests.workers.api.client import HITS, RARE, TOKENS, Api


@pytest.fixture(scope="package")
def shop(servers, tmp_path_factory):
    """Everyone in a crowd has rated all the hits, and each rare item has one rater."""
    folder = tmp_path_factory.mktemp("api")
    with Service(servers.kafka.address, servers.redis.url, folder, exploration=0) as service:
        service.start()
        service.send(
            *(rating(f"crowd{n}", hit, 5, at) for n in range(25) for at, hit in enumerate(HITS)),
            *(rating(f"loner-{item}", item, at=0) for item in RARE),
        )
        yield service


@pytest.fixture(scope="package")
def api(shop):
    client = Api(shop)
    client.wait_until_ready()
    shop.settle()
    yield client
    client.close()


@pytest.fixture(scope="package")
def guarded(shop):
    """An API with all three tokens, which logs all that it can."""
    flags = [part for right, token in TOKENS.items() for part in (f"--{right}-token", token)]
    client = Api(shop, *flags, "--log-level", "debug")
    client.wait_until_ready()
    shop.settle()
    yield client
    client.close()


@pytest.fixture
def series(shop, api, request):
    """Four items that five fans rated in order, and a reader who has rated the first two."""
    name = request.node.name
    parts, reader = [f"{name}-part{n}" for n in range(4)], f"{name}-reader"
    fans = (f"{name}-fan{n}" for n in range(5))
    shop.send(*(rating(fan, part, 5, 100 + at) for fan in fans for at, part in enumerate(parts)))
    shop.settle()
    shop.send(*(rating(reader, part, 5, 200 + at) for at, part in enumerate(parts[:2])))
    shop.settle()
    return reader, parts
