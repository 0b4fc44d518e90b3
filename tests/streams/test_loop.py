"""Ratings in and lists out, through one worker, as an independent client sees it."""

import json
import time

import jsonschema
import pytest
from aiokafka.partitioner import DefaultPartitioner
from confluent_kafka import Producer

from streams.messages import json_schemas
from tests.service import T0, Service, eventually, item_ids, rating


@pytest.fixture(scope="module")
def shop(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("loop")
    with Service(servers.kafka.address, servers.redis.url, folder, exploration=0) as service:
        service.start()
        service.send(*(rating(f"other{n}", f"filler{n}", at=0) for n in range(15)))
        service.settle()
        yield service


@pytest.mark.parametrize("keyed", [True, False])
def test_a_reader_of_a_series_gets_its_next_part(shop, keyed):
    series = [f"part{n}-{keyed}" for n in range(4)]
    earlier = [
        rating(f"fan{n}-{keyed}", part, 5, at=100 * n + place)
        for n in range(5)
        for place, part in enumerate(series)
    ]
    # Without a key, one user's events lie on several partitions.
    for n, event in enumerate(earlier):
        shop.send(event, keyed=keyed, partition=-1 if keyed else n % 4)
    shop.settle()
    user = f"reader-{keyed}"
    shop.send(
        *(rating(user, part, 5, at=1000 + n) for n, part in enumerate(series[:3])), keyed=keyed
    )
    shop.settle()

    message = shop.lists()[user]
    assert item_ids(message)[0] == series[3]
    assert len(set(item_ids(message))) == 10
    assert not set(item_ids(message)) & set(series[:3])
    assert message["model_version"] is None
    jsonschema.validate(message, json_schemas()["recommendations"])

    record = shop.store.lists.read(user).record
    neighbors = shop.store.sequences.user_ids(record["neighbors"][0, :5].tolist())
    assert sorted(neighbors) == [f"fan{n}-{keyed}" for n in range(5)]
    assert record["similarities"][0, 0] == pytest.approx(3**2 / (3 * 4))


def test_each_rating_brings_a_list_with_a_higher_revision(shop):
    for n in range(3):
        shop.send(rating("steady", f"filler{n}"))
        shop.settle()
        assert f"filler{n}" not in item_ids(shop.lists()["steady"])
    revisions = [message["revision"] for message in shop.all_lists()["steady"]]
    assert len(revisions) >= 3
    assert revisions == sorted(set(revisions))


def test_lists_are_partitioned_as_the_java_client_does(shop):
    partitions = list(range(4))
    for record in shop.records(shop.settings.recommendations_topic):
        assert record.partition() == DefaultPartitioner()(record.key(), partitions, partitions)


def test_repeats_re_ratings_and_late_events_end_in_the_right_state(shop):
    events = [
        rating("u", "a", 1, at=10),
        rating("u", "b", 2, at=20),
        rating("u", "b", 2, at=20),  # a repeat
        rating("u", "a", 5, at=30),  # a re-rating moves to the end
        rating("u", "a", 3, at=25),  # too old to count
        rating("u", "c", 4, at=5),  # late
        rating("u", "b", 4.5, at=20),  # the later arrival wins a tie
    ]
    for event in events:
        shop.send(event)
    shop.settle()
    assert shop.history("u") == [("c", 4, 5), ("b", 4.5, 20), ("a", 5, 30)]
    assert len(shop.store.sequences.log(shop.store.lists.read("u").user)) == 3


def test_a_number_and_its_text_are_one_id(shop):
    shop.send(rating(1, 7, at=1), rating("1", "8", at=2), rating("01", "7", at=3))
    shop.settle()
    assert shop.history("1") == [("7", 4, 1), ("8", 4, 2)]
    assert shop.history("01") == [("7", 4, 3)]
    assert {"1", "01"} <= shop.lists().keys()


def test_any_text_is_an_id(shop):
    ids = ["a:b {c} *", "ü/😀", "\x00\r\n", "'); redis.call('FLUSHALL') --", "é" * 128]
    shop.send(*(rating(text, text, at=1) for text in ids))
    shop.settle()
    assert [shop.history(text) for text in ids] == [[(text, 4, 1)] for text in ids]
    assert set(ids) <= shop.lists().keys()


def test_an_event_without_a_time_takes_the_records(shop):
    shop.send(rating("timeless", "a"), timestamp=(T0 + 77) * 1000)
    shop.settle()
    assert shop.history("timeless") == [("a", 4, 77)]


def test_a_bad_record_is_dead_lettered_and_the_stream_goes_on(shop):
    bad = [b"{broken", None, json.dumps(rating("x", "y", 9)).encode()]
    shop.send(*bad, rating("after", "a", at=1), keyed=False, partition=2, headers={"trace": "t"})
    shop.settle()
    assert shop.history("after") == [("a", 4, 1)]

    letters = shop.records(shop.settings.dead_letters)
    assert [letter.value() for letter in letters] == bad
    sources = {
        r.offset(): r.value()
        for r in shop.records(shop.settings.ratings_topic)
        if r.partition() == 2
    }
    for letter, cause in zip(letters, ["malformed", "null", "off the scale 0:5"], strict=True):
        headers = {name: value.decode() for name, value in letter.headers()}
        assert cause in headers["reason"]
        assert (headers["topic"], headers["partition"]) == (shop.settings.ratings_topic, "2")
        assert sources[int(headers["offset"])] == letter.value()
        assert headers["trace"] == "t"
    assert shop.status().counts.dead_letters == 3


def test_the_first_users_short_list_fills_as_the_catalog_grows(service):
    service.start()
    service.send(rating("first", "a", timestamp=time.time()))
    service.settle()
    assert item_ids(service.lists()["first"]) == []
    service.send(*(rating(f"u{n}", f"i{n}") for n in range(12)))
    eventually(lambda: len(service.lists()["first"]["items"]) == 10)


def test_a_header_name_that_is_not_utf8_stops_nothing(shop):
    shop.send(rating("odd", "a", at=1))
    shop.send(rating("odd", "b", at=2), headers=[(b"\xff\xfe", b"v")])
    shop.settle()
    shop.send(rating("odd", "c", at=3))
    shop.settle()
    assert shop.history("odd") == [("a", 4, 1), ("b", 4, 2), ("c", 4, 3)]
    shop.send(b"odd and bad", headers=[(b"\xff\xfe", b"v")])
    shop.settle()
    assert shop.records(shop.settings.dead_letters)[-1].value() == b"odd and bad"


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_a_producer_may_compress_as_it_likes(shop, codec):
    producer = Producer(shop.client | {"compression.type": codec, "linger.ms": 100})
    for n in range(50):
        producer.produce(shop.settings.ratings_topic, json.dumps(rating(codec, "a", at=n)), codec)
    assert producer.flush(60) == 0
    shop.settle()
    assert shop.history(codec) == [("a", 4, 49)]
