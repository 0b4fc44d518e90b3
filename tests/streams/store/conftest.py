"""Real Redis, and no worker."""

import pytest

from tests.streams.store.rows import new_store


@pytest.fixture
def store(servers):
    return new_store(servers)
