"""Answers every record with an empty list, which makes two bare Kafka hops: BROKER IN OUT."""

import sys

from streams.config import KafkaConfig
from streams.following import Follower
from streams.outbox import Outbox, Record

config, source, target = KafkaConfig(kafka=sys.argv[1]), sys.argv[2], sys.argv[3]
follower, outbox = Follower(config, source), Outbox(config)
print("ready", flush=True)
while True:
    if (first := follower.poll(1)) is not None:
        records = [first, *iter(lambda: follower.poll(0), None)]
        outbox.send(target, [Record(record.key(), b'{"items": []}') for record in records])
