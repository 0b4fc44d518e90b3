import os

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource

from tests.service import T0, eventually, rating


def test_a_record_too_large_for_the_dead_letter_topic_blocks_nothing(service):
    topic, admin = service.settings.ratings_topic, AdminClient(service.client)
    roomy = ConfigEntry("max.message.bytes", "9000000", incremental_operation=AlterConfigOpType.SET)
    resource = ConfigResource("topic", topic, incremental_configs=[roomy])
    admin.incremental_alter_configs([resource])[resource].result()
    service.producer = Producer(service.client | {"message.max.bytes": 9_000_000})
    huge = os.urandom(3_000_000)
    eventually(
        lambda: (
            admin.describe_configs([resource])[resource].result()[roomy.name].value == roomy.value
        )
    )
    service.send(b"small", huge, rating("u", "i", at=0), partition=0)
    service.start()
    service.settle()

    assert service.history("u") == [("i", 4, 0)]
    letter = service.records(service.settings.dead_letters)[-1]
    assert letter.value() == huge[:1024]
    assert dict(letter.headers())["truncated"] == b"true"
    assert b"too large" in dict(letter.headers())["reason"]


def test_dead_letters_are_sent_again_once_with_their_first_time(service):
    narrow = service.start()
    service.send(rating("u", "i", 9), timestamp=(T0 + 5) * 1000, headers={"trace": "t"})
    service.send_items(bad={"categories": "not a list"})
    service.settle()
    narrow.stop()
    service.start("stream", "--rating-scale", "0:10")

    said = service.run("resend-dead-letters").stdout
    assert "Sent 1 ratings" in said
    assert "Left out 1" in said
    service.settle()
    assert service.history("u") == [("i", 9, 5)]
    assert [r.headers() for r in service.records(service.settings.ratings_topic)] == [
        [("trace", b"t")]
    ] * 2
    assert "Sent 0 ratings" in service.run("resend-dead-letters").stdout
