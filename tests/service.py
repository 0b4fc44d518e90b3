"""A seqrec deployment for tests, and a client that knows nothing but the contract."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections import defaultdict
from pathlib import Path

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from redis import RedisError

from engine.sequences import fold
from streams.kafka import KafkaUnavailableError
from streams.status import read_status
from streams.store import Store
from streams.topics import Topics
from workers.local.process import Child
from workers.settings import Settings

T0 = 1_700_000_000


def rating(user, item, value=4, at=None, **fields):
    """An event; `at` counts seconds from a fixed day."""
    when = {} if at is None else {"timestamp": T0 + at}
    return {"user_id": user, "item_id": item, "rating": value, **when, **fields}


def eventually(check, seconds=90, tolerate=(AssertionError,)):
    """Repeat `check` until it returns something true. The limit only ends a hung test."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            found = check()
            assert found, "the condition never held"
        except tolerate:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.05)
        else:
            return found


def item_ids(message):
    return [pick["item_id"] for pick in message["items"]]


class Service:
    """Topics and keys of its own on the given servers. Workers are real processes."""

    def __init__(self, kafka, redis, folder, client=None, **settings):
        name = f"t{uuid.uuid4().hex[:8]}"
        names = {
            f"{topic}_topic": f"{name}.{topic}" for topic in ("ratings", "items", "recommendations")
        }
        defaults = {"key_prefix": name, "partitions": 4, "session_timeout": 3, **names}
        self.settings = Settings(kafka=kafka, redis=redis, **(defaults | settings))
        self.folder, self.children = folder, []
        self.store, self.topics = Store(self.settings), Topics(self.settings)
        self.topics.ensure()
        self.client = {"bootstrap.servers": kafka, "log_level": 0, **(client or {})}
        self.producer = Producer(self.client | {"enable.idempotence": True, "linger.ms": 1})

    def __enter__(self):
        return self

    def __exit__(self, *error):
        for child in self.children:
            child.kill()
            print(f"--- {child.log}\n{child.log.read_text()[-4000:]}")

    def start(self, *arguments, program=("-m", "workers"), **settings):
        """Start a command in the background, a stream worker by default."""
        log = self.folder / f"{self.settings.key_prefix}-{len(self.children)}.log"
        env = self.settings.model_copy(update=settings).environment()
        child = Child("seqrec", [sys.executable, *program, *(arguments or ["stream"])], log, env)
        self.children.append(child)
        child.start()
        return child

    def start_interrupted(self, fault, when, step, call, *arguments, **settings):
        """As `start`, with a fault before or after the nth call of a method."""
        program = (Path(__file__).parent / "faults/interrupted.py", fault, when, step, str(call))
        return self.start(*arguments, program=program, **settings)

    def run(self, *arguments, check=True):
        """Run a command to its end."""
        argv = [sys.executable, "-m", "workers", *map(str, arguments)]
        env = os.environ | self.settings.environment() | {"COLUMNS": "200"}
        done = subprocess.run(argv, env=env, capture_output=True, text=True, check=False)
        assert not (check and done.returncode), done.stderr
        return done

    def send(self, *events, keyed=True, **options):
        for event in events:
            key = str(event["user_id"]) if keyed and isinstance(event, dict) else None
            value = json.dumps(event) if isinstance(event, dict) else event
            self._produce(self.settings.ratings_topic, value, key, **options)
        self._flush()

    def send_items(self, **entries):
        """Catalog entries by item id; None removes one."""
        for item_id, entry in entries.items():
            value = None if entry is None else json.dumps({"item_id": item_id, **entry})
            self._produce(self.settings.items_topic, value, item_id)
        self._flush()

    def _produce(self, topic, value, key, **options):
        def on_delivery(error, _):
            assert error is None

        self.producer.produce(topic, value, key, on_delivery=on_delivery, **options)

    def _flush(self):
        assert self.producer.flush(120) == 0

    def status(self):
        return read_status(self.store, self.topics)

    def settle(self):
        """Wait until every event is stored and every list that it calls for is published."""
        eventually(
            lambda: self.status().caught_up,
            150,
            (AssertionError, RedisError, KafkaUnavailableError),
        )

    def joined(self, count=1):
        """Wait until this many workers share all the work."""

        def shared():
            workers = [worker for worker in self.store.activity.workers() if worker.shards]
            shards = sorted(shard for worker in workers for shard in worker.shards)
            return len(workers) == count and shards == list(range(32)) and workers

        return eventually(shared, 150)

    def committed(self):
        """The sum of the offsets that the workers' group has committed on the ratings topic."""
        consumer = Consumer(self.client | {"group.id": self.settings.key_prefix})
        topic = self.settings.ratings_topic
        found = consumer.committed([TopicPartition(topic, at) for at in self.topics.ends(topic)])
        consumer.close()
        return sum(max(partition.offset, 0) for partition in found)

    def records(self, topic):
        """All that a topic holds now."""
        consumer = Consumer(
            self.client
            | {"group.id": "reader", "enable.partition.eof": True, "enable.auto.commit": False}
            | {"fetch.wait.max.ms": 10}
        )
        unfinished = set(consumer.list_topics(topic, 30).topics[topic].partitions)
        consumer.assign([TopicPartition(topic, at, OFFSET_BEGINNING) for at in unfinished])
        found = []
        while unfinished:
            record = consumer.poll(60)
            if not record.error():
                found.append(record)
            elif record.error().code() == KafkaError._PARTITION_EOF:
                unfinished.discard(record.partition())
        consumer.close()
        return found

    def all_lists(self):
        """Each user's lists in the topic's order; None for a tombstone."""
        lists = defaultdict(list)
        for record in self.records(self.settings.recommendations_topic):
            lists[record.key().decode()].append(record.value() and json.loads(record.value()))
        return dict(lists)

    def lists(self):
        """What compaction leaves."""
        return {user: lists[-1] for user, lists in self.all_lists().items() if lists[-1]}

    def history(self, user_id):
        """A user's stored ratings as (item id, rating, seconds from the fixed day)."""
        sequences = self.store.sequences
        entries = fold(sequences.log(self.store.lists.read(user_id).user))
        entries = entries[entries["kind"] < 2]
        ids = sequences.item_ids(entries["item"].tolist())
        times = (entries["time"] / 1000 - T0).tolist()
        return list(zip(ids, entries["rating"].tolist(), times, strict=True))
