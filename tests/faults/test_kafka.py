"""Brokers restart and die, topics change, and producers abort."""

import json
import os
import signal
import time

from confluent_kafka import Producer
from confluent_kafka.admin import AdminClient, NewPartitions

from tests.clusters import running_cluster
from tests.faults.trial import Trial
from tests.service import Service, eventually, rating
from workers.local.kafka import KafkaServer, Quorum
from workers.local.ports import free_port


def test_broker_killed_and_restarted(running, own):
    own.kafka.kill()
    own.kafka.start()
    running.verify()


def test_broker_frozen_until_it_is_fenced(running, own):
    os.kill(own.kafka.pid, signal.SIGSTOP)
    time.sleep(5)
    os.kill(own.kafka.pid, signal.SIGCONT)
    running.verify()


def test_partitions_added_to_the_input(running):
    service = running.service
    topic, admin = service.settings.ratings_topic, AdminClient(service.client)
    admin.create_partitions([NewPartitions(topic, 7)])[topic].result()
    running.pause()
    eventually(lambda: len(service.producer.list_topics(topic).topics[topic].partitions) == 7)
    running.send(300, partition=6)
    running.verify()


def test_input_topic_deleted_and_made_again(running):
    service = running.service
    running.pause()
    service.settle()
    topic, admin = service.settings.ratings_topic, AdminClient(service.client)
    admin.delete_topics([topic])[topic].result()
    eventually(lambda: topic not in admin.list_topics().topics)
    service.topics.ensure()
    service.producer = Producer(service.client)
    # The new topic soon outgrows the old offsets, which then look valid.
    running.verify()


def test_aborted_ratings_are_not_stored(running):
    service = running.service
    producer = Producer(service.client | {"transactional.id": service.settings.key_prefix})
    producer.init_transactions(60)
    running.pause()
    for commit in (False, True, False):
        producer.begin_transaction()
        chunk = running.events[running.sent :][:50] if commit else [rating("ghost", "x")] * 50
        for n, event in enumerate(chunk):
            producer.produce(service.settings.ratings_topic, json.dumps(event), partition=n % 4)
        producer.flush()
        producer.commit_transaction(60) if commit else producer.abort_transaction(60)
        running.sent += 50 * commit
    service.settle()  # also when a partition ends in aborted records
    running.verify()
    assert service.history("ghost") == []


def test_leader_killed_in_a_cluster_of_three(servers, ratings, seed, tmp_path):
    quorum = Quorum.of(3)
    nodes = [
        KafkaServer(tmp_path / f"node{n}", free_port(), node_id=n, quorum=quorum) for n in range(3)
    ]
    with running_cluster(nodes) as running:
        addresses = ",".join(node.address for node in nodes)
        admin = AdminClient({"bootstrap.servers": addresses, "log_level": 0})
        eventually(lambda: len(admin.list_topics(timeout=30).brokers) == 3)
        service = running.enter_context(Service(addresses, servers.redis.url, tmp_path))
        workers = [service.start(), service.start()]
        service.joined(2)
        topic = service.settings.ratings_topic
        partition = admin.list_topics(topic).topics[topic].partitions[0]
        assert len(partition.replicas) == 3

        trial = Trial(service, ratings, seed)
        trial.flow()
        trial.wait_for_lists()
        nodes[partition.leader].kill()
        trial.verify()
        assert all(worker.running for worker in workers)
