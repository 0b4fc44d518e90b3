"""A local Apache Kafka node, broker and KRaft controller in one process."""

import json
import secrets
import struct
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from workers.local import install
from workers.local.ports import LOOPBACK, ask, free_port
from workers.local.process import Child
from workers.local.server import Server

SETTINGS = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "log.dirs": "data",
    "auto.create.topics.enable": "false",
    # Kafka ages records by their timestamps, which a replayed file may put decades back.
    "log.retention.ms": -1,
    "offsets.retention.minutes": 10 * 365 * 24 * 60,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
    "group.min.session.timeout.ms": 1000,
    "group.coordinator.append.linger.ms": 0,
    # After a crash, the node cannot register again until its old session has run out.
    "broker.session.timeout.ms": 3000,
    "broker.heartbeat.interval.ms": 500,
    # Fewer threads wake each other less often.
    "num.network.threads": 1,
    "num.io.threads": 2,
    "log.cleaner.dedupe.buffer.size": 32 * 2**20,
}

JVM_OPTIONS = [
    "-Xms320m",
    "-Xmx640m",
    # Each collection of the young generation stops the broker for several ms, whatever its size.
    "-Xmn192m",
    "-XX:+UseSerialGC",
    # The optimizing compiler would take a quarter off the latency in the end. On two cores it
    # slows a backlog and the lists by as much or more for the first minute, even at low priority.
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSXXX",
]

# Size, API key, version, correlation id, length of the client id.
API_VERSIONS_REQUEST = struct.pack(">ihhih", 10, 18, 0, 0, 0)


@dataclass(frozen=True)
class Quorum:
    """The nodes of one cluster. Node n's controller listens on `controller_ports[n]`."""

    controller_ports: tuple[int, ...]
    cluster_id: str = field(default_factory=lambda: secrets.token_hex(11))

    @classmethod
    def of(cls, nodes: int) -> "Quorum":
        return cls(tuple(free_port() for _ in range(nodes)))

    def settings(self) -> dict[str, object]:
        # Voters named here are not stored with the data, so their ports may change on a restart.
        voters = [f"{node}@{LOOPBACK}:{port}" for node, port in enumerate(self.controller_ports)]
        replicas = min(len(voters), 3)
        return {
            "controller.quorum.voters": ",".join(voters),
            "default.replication.factor": replicas,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": replicas // 2 + 1,
        }


class KafkaServer(Server):
    """`settings` are further broker properties.

    `listeners` adds ports by security protocol, such as `{"SASL_SSL": 9093}`. For a cluster,
    give each node the same `quorum` and a `node_id` from 0 up, `launch` all, then `wait_ready`.
    """

    def __init__(
        self,
        folder: Path,
        port: int,
        settings: Mapping[str, object] | None = None,
        listeners: Mapping[str, int] | None = None,
        node_id: int = 0,
        quorum: Quorum | None = None,
    ) -> None:
        super().__init__("Kafka", folder, port)
        self.url = f"kafka://{self.address}"
        self.env = install.JAVA_ENV
        self.quorum = quorum or Quorum.of(1)
        controller = self.quorum.controller_ports[node_id]
        ports = {"PLAINTEXT": port, **(listeners or {}), "CONTROLLER": controller}
        self.settings = {
            "node.id": node_id,
            "listeners": ",".join(f"{name}://{LOOPBACK}:{at}" for name, at in ports.items()),
            "listener.security.protocol.map": ",".join(
                f"{name}:{name.replace('CONTROLLER', 'PLAINTEXT')}" for name in ports
            ),
            **SETTINGS,
            **self.quorum.settings(),
            **(settings or {}),
        }

    def _prepare(self) -> None:
        # A properties file takes the same escapes as a JSON string.
        lines = [f"{key}={json.dumps(str(value))[1:-1]}\n" for key, value in self.settings.items()]
        (self.folder / "server.properties").write_text("".join(lines))
        jvm = [str(install.java()), *JVM_OPTIONS, "-cp", f"{install.kafka_jars()}/*"]
        if not (self.folder / "data/meta.properties").exists():
            options = ["--config", "server.properties", "--cluster-id", self.quorum.cluster_id]
            argv = [*jvm, "kafka.tools.StorageTool", "format", *options]
            Child("Kafka's storage tool", argv, self.log, self.env, self.folder).run()
        self.argv = [*jvm, "kafka.Kafka", "server.properties"]

    def _answers(self) -> bool:
        return bool(ask(self.port, API_VERSIONS_REQUEST))
