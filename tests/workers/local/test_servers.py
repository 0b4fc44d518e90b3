import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress

import psutil
import pytest
from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic
from redis import Redis, Sentinel

from engine.errors import SeqrecError
from tests.clusters import running_cluster
from workers.local.kafka import KafkaServer, Quorum
from workers.local.ports import LOOPBACK, free_port
from workers.local.process import ChildError
from workers.local.redis import RedisServer
from workers.local.servers import local_servers

PARENT = """
import pathlib, signal, sys
from workers.local.servers import local_servers
signal.signal(signal.SIGINT, signal.default_int_handler)
with local_servers(pathlib.Path(sys.argv[1])):
    print("ready", flush=True)
    signal.pause()
"""


def create_topic(kafka, name):
    admin = AdminClient({"bootstrap.servers": kafka.address})
    admin.create_topics([NewTopic(name, 1)])[name].result()


def send(kafka, topic, value):
    producer = Producer({"bootstrap.servers": kafka.address, "transactional.id": topic})
    producer.init_transactions(60)
    producer.begin_transaction()
    producer.produce(topic, value)
    producer.commit_transaction(60)


def read(kafka, topic, count):
    with closing(Consumer({"bootstrap.servers": kafka.address, "group.id": topic})) as consumer:
        consumer.assign([TopicPartition(topic, 0, 0)])
        return [record.value() for record in consumer.consume(count, timeout=30)]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def test_every_listener_is_on_loopback(servers):
    for server, count in (servers.kafka, 2), (servers.redis, 1):
        sockets = psutil.Process(server.pid).net_connections()
        hosts = [each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN]
        assert hosts == [LOOPBACK] * count


def test_the_state_is_private(servers):
    folders = servers.kafka.folder, servers.redis.folder, servers.redis.folder.parent
    assert [folder.stat().st_mode & 0o777 for folder in folders] == [0o700] * 3


def test_a_group_may_have_two_second_sessions(servers):
    create_topic(servers.kafka, "local-sessions")
    send(servers.kafka, "local-sessions", b"hello")
    settings = {
        "bootstrap.servers": servers.kafka.address,
        "group.id": "local-sessions",
        "session.timeout.ms": 2000,
        "heartbeat.interval.ms": 500,
        "auto.offset.reset": "earliest",
    }
    with closing(Consumer(settings)) as consumer:
        consumer.subscribe(["local-sessions"])
        assert consumer.poll(30).value() == b"hello"


def test_state_survives_a_kill_and_a_restart_on_other_ports(tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "xx_YY.not-installed")
    folder = tmp_path / "my 数据, 'quoted'"
    with local_servers(folder) as first:
        create_topic(first.kafka, "kept")
        producer = Producer({"bootstrap.servers": first.kafka.address})
        producer.produce("kept", b"from 1997", timestamp=874_724_710_000)
        assert producer.flush(30) == 0
        del producer
        Redis.from_url(first.redis.url).rpush("kept", "before")
        for server in first.kafka, first.redis:
            server.kill()
        # Retention would otherwise run only after the test has ended.
        first.kafka.settings["log.initial.task.delay.ms"] = 0
        first.kafka.settings["log.retention.check.interval.ms"] = 50
        for server in first.kafka, first.redis:
            server.start()
        assert read(first.kafka, "kept", 1) == [b"from 1997"]
        send(first.kafka, "kept", b"from today")
        Redis.from_url(first.redis.url).rpush("kept", "after")
    with local_servers(folder) as second:
        assert second.kafka.port != first.kafka.port
        assert read(second.kafka, "kept", 2) == [b"from 1997", b"from today"]
        assert Redis.from_url(second.redis.url).lrange("kept", 0, -1) == [b"before", b"after"]


@pytest.mark.parametrize("name", ["kafka", "redis"])
def test_a_taken_port_is_named_with_its_flag(tmp_path, name):
    port = free_port()
    with (
        socket.create_server((LOOPBACK, port)),
        pytest.raises(SeqrecError, match=f"Port {port} is taken.*--{name}-port"),
    ):
        local_servers(tmp_path, **{f"{name}_port": port}).__enter__()


def test_one_port_for_both_is_refused(tmp_path):
    port = free_port()
    with pytest.raises(SeqrecError, match=f"both {port}"):
        local_servers(tmp_path, port, port).__enter__()


def test_a_folder_in_use_is_refused(servers):
    with pytest.raises(SeqrecError, match="Another seqrec is using"):
        local_servers(servers.redis.folder.parent).__enter__()
    assert Redis.from_url(servers.redis.url).ping()


def test_a_file_is_no_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SeqrecError, match=r"Cannot keep data in .*--data-dir"):
        local_servers(tmp_path / "file").__enter__()


def test_a_server_that_cannot_start_shows_why(tmp_path):
    with pytest.raises(ChildError, match=r"(?s)Redis exited.*misspelled"):
        RedisServer(tmp_path, free_port(), {"misspelled": "yes"}).start()


@pytest.mark.parametrize("blow", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_parent(tmp_path, blow):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path], stdout=subprocess.PIPE) as up:
        assert up.stdout.readline() == b"ready\n"
        children = psutil.Process(up.pid).children(recursive=True)
        up.send_signal(blow)
    deadline = time.monotonic() + (10 if blow == signal.SIGKILL else 0)
    while any(map(alive, children)) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert [alive(child) for child in children] == [False, False]
    assert (tmp_path / "kafka/data/.kafka_cleanshutdown").exists() == (blow == signal.SIGINT)


def test_nodes_form_a_cluster_with_a_sasl_listener(tmp_path):
    quorum, sasl_ports = Quorum.of(2), [free_port(), free_port()]
    login = "org.apache.kafka.common.security.plain.PlainLoginModule"
    sasl = {
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.sasl_plaintext.plain.sasl.jaas.config": f'{login} required user_ann="é";',
    }
    nodes = [
        KafkaServer(tmp_path / str(n), free_port(), sasl, {"SASL_PLAINTEXT": port}, n, quorum)
        for n, port in enumerate(sasl_ports)
    ]
    with running_cluster(nodes):
        admin = AdminClient(
            {
                "bootstrap.servers": f"{LOOPBACK}:{sasl_ports[0]}",
                "security.protocol": "SASL_PLAINTEXT",
                "sasl.mechanism": "PLAIN",
                "sasl.username": "ann",
                "sasl.password": "é",
            }
        )
        nodes[0].wait_until(lambda: len(admin.list_topics(timeout=30).brokers) == 2)
        assert {node.port for node in admin.list_topics().brokers.values()} == set(sasl_ports)


def test_a_sentinel_finds_a_redis_with_a_password(tmp_path):
    redis = RedisServer(tmp_path / "redis", free_port(), {"requirepass": "word"})
    watch = {
        "sentinel monitor": f"main {LOOPBACK} {redis.port} 1",
        "sentinel auth-pass": "main word",
    }
    sentinel = RedisServer(tmp_path / "sentinel", free_port(), watch, sentinel=True)
    with ExitStack() as running:
        for server in redis, sentinel:
            running.callback(server.stop)
            server.start()
        assert Sentinel([(LOOPBACK, sentinel.port)]).master_for("main", password="word").ping()
