"""The reader on real servers, with the test in the place of Faust and of the consumer group."""

import time
from threading import Event

import pytest

from engine.errors import SeqrecError
from streams.group import Group
from streams.reader import Reader
from tests.service import eventually, rating


def test_nothing_is_fetched_between_a_revocation_and_the_next_assignment(deploy):
    service = deploy(partitions=1)
    service.send(*(rating("u", f"i{n}") for n in range(3)))
    settings, group = service.settings, Group(service.settings)
    reader = Reader(settings, service.store, service.topics, group)

    for _ in range(2):  # the same records again, as none was stored
        group.assigned = [(settings.ratings_topic, 0), (settings.recommendations_topic, 0)]
        (batch,) = eventually(reader.fetch)
        assert batch.records[0].offset() == 0
        assert batch.spans[0].stored is None
        assert reader.share.shards == list(range(32))
        group.assigned = None
        assert (reader.share.shards, reader.fetch(), batch.cursors.stale) == ([], [], True)


def test_a_worker_that_kafka_refuses_says_why(service):
    beyond_the_brokers_limit = service.settings.model_copy(update={"session_timeout": 3600})
    with pytest.raises(SeqrecError, match=r"Kafka refuses.*session timeout.*--session-timeout"):
        Group(beyond_the_brokers_limit).run(Event())


def test_a_worker_with_no_partition_reads_nothing_and_is_ready(service):
    group = Group(service.settings)
    reader, group.assigned = Reader(service.settings, service.store, service.topics, group), []
    assert (reader.fetch(), reader.share.shards, reader.reading) == ([], [], True)


@pytest.mark.parametrize("asking", [False, True])
def test_a_reader_that_nobody_asks_or_that_no_group_takes_gives_up(service, monkeypatch, asking):
    monkeypatch.setattr("streams.reader.STALL_SECONDS", 1 - 2 * service.settings.session_timeout)
    reader = Reader(service.settings, service.store, service.topics, Group(service.settings))
    for _ in range(11):
        reader.fetch() if asking else time.sleep(0.1)
    with pytest.raises(SeqrecError, match="stalled"):
        reader.check_progress()
