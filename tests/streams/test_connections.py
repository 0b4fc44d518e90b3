"""TLS, SASL and ACLs against the real servers, and topics that do not suit."""

from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import trustme
from confluent_kafka.admin import (
    AdminClient,
    NewTopic,
    ScramCredentialInfo,
    ScramMechanism,
    UserScramCredentialUpsertion,
)
from cryptography.hazmat.primitives import serialization

from engine.errors import SeqrecError
from streams import topics
from streams.config import KafkaConfig
from streams.kafka import librdkafka_settings
from tests.service import Service, item_ids, rating
from workers.local.kafka import KafkaServer
from workers.local.ports import free_port
from workers.local.redis import RedisServer

PASSWORD = "s3cret-pa55"
ACL = "~{prefix}:* resetchannels +@all -@dangerous +info"
LOGIN = "org.apache.kafka.common.security.{}LoginModule required {};"


def write_pem(certificate, path):
    key = serialization.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    pkcs8 = key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    path.write_bytes(pkcs8 + certificate.cert_chain_pems[0].bytes())
    return path


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    ca = folder / "ca.pem"
    authority.cert_pem.write_to_path(ca)
    pem = write_pem(authority.issue_cert("127.0.0.1"), folder / "server.pem")
    ports = {"SASL_SSL": free_port(), "SSL": free_port()}
    jaas = "listener.name.sasl_ssl.{}.sasl.jaas.config"
    kafka_settings = {
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": pem,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
        jaas.format("plain"): LOGIN.format("plain.Plain", f'user_shop="{PASSWORD}"'),
        jaas.format("scram-sha-256"): LOGIN.format("scram.Scram", ""),
        jaas.format("scram-sha-512"): LOGIN.format("scram.Scram", ""),
    }
    tls_port = free_port()
    redis_settings = {
        "tls-port": tls_port,
        "tls-cert-file": pem,
        "tls-key-file": pem,
        "tls-auth-clients": "no",
        "requirepass": "for-nobody",
        "user": f"shop on >{PASSWORD} {ACL.format(prefix='shop*')}",
    }
    kafka = KafkaServer(folder / "kafka", free_port(), kafka_settings, ports)
    redis = RedisServer(folder / "redis", free_port(), redis_settings)
    with ExitStack() as running:
        for server in kafka, redis:
            running.callback(server.stop)
            server.start()
        admin = AdminClient({"bootstrap.servers": kafka.address})
        for mechanism in ScramMechanism.SCRAM_SHA_256, ScramMechanism.SCRAM_SHA_512:
            info = ScramCredentialInfo(mechanism, 4096)
            change = UserScramCredentialUpsertion("shop", info, PASSWORD.encode())
            admin.alter_user_scram_credentials([change])["shop"].result()
        yield SimpleNamespace(
            plain=kafka.address,
            sasl=f"127.0.0.1:{ports['SASL_SSL']}",
            mutual=f"127.0.0.1:{ports['SSL']}",
            redis=f"rediss://shop:{PASSWORD}@127.0.0.1:{tls_port}?ssl_ca_certs={ca}",
            ca=ca,
            client_pem=write_pem(authority.issue_cert("shop"), folder / "client.pem"),
        )


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "certificate"])
def test_the_loop_runs_over_secured_connections(secured, tmp_path, mechanism):
    address, login = secured.mutual, {"kafka_certificate": secured.client_pem}
    if mechanism != "certificate":
        address = secured.sasl
        login = {"kafka_mechanism": mechanism, "kafka_username": "shop", "kafka_password": PASSWORD}
    client = {"bootstrap.servers": secured.plain}
    settings = login | {"kafka_ca": secured.ca, "key_prefix": f"shop-{mechanism}"}
    with Service(address, secured.redis, tmp_path, client, **settings) as service:
        worker = service.start(log_level="debug")
        service.send(rating("a", "x"), b"bad")
        service.settle()
        service.send(rating("b", "y"))
        service.settle()
        assert item_ids(service.lists()["b"]) == ["x"]
        assert PASSWORD not in worker.log.read_text() + service.run("status", "--json").stdout


def test_a_refusal_names_its_cause_and_no_secret(secured, service, monkeypatch):
    wrong = "wrong-s3cret"
    for url, cause in [
        (secured.redis.replace(PASSWORD, wrong), "invalid username-password"),
        (secured.redis.partition("?")[0], "certificate verify failed"),
        (f"redis://shop:{wrong}/with/slashes@127.0.0.1:1", "percent-encoded"),
        (f"shop:{wrong}@127.0.0.1:1", "not a Redis URL"),
    ]:
        done = service.run("status", "--redis", url, check=False)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr
        assert "s3cret" not in done.stderr

    monkeypatch.setattr(topics, "TIMEOUT", 2)
    config = KafkaConfig(
        kafka=secured.sasl, kafka_ca=secured.ca, kafka_username="shop", kafka_password=wrong
    )
    with pytest.raises(SeqrecError, match="Authentication failed") as raised:
        topics.Topics(config).ensure()
    assert wrong not in str(raised.value)

    untrusted = KafkaConfig(kafka=secured.sasl, kafka_username="shop", kafka_password=PASSWORD)
    with pytest.raises(SeqrecError, match="certificate verify failed"):
        topics.Topics(untrusted).ensure()


def test_a_password_is_sent_encrypted_unless_told_otherwise():
    login = {"kafka_username": "u", "kafka_password": "p"}
    assert librdkafka_settings(KafkaConfig(**login))["security.protocol"] == "SASL_SSL"
    assert KafkaConfig(**login, kafka_tls=False).security_protocol == "SASL_PLAINTEXT"


def test_a_compacted_ratings_topic_is_reported(service):
    admin, name = AdminClient(service.client), f"{service.settings.key_prefix}.compacted"
    admin.create_topics([NewTopic(name, 1, config={"cleanup.policy": "compact"})])[name].result()
    with pytest.raises(SeqrecError, match=f"{name} has cleanup.policy=compact"):
        topics.Topics(service.settings.model_copy(update={"ratings_topic": name})).ensure()


def test_two_deployments_share_servers(deploy):
    one, other = deploy(), deploy()
    for service, item in (one, "x"), (other, "y"):
        service.start()
        service.send(rating("u", item, at=0))
    one.settle(), other.settle()
    assert (one.history("u"), other.history("u")) == ([("x", 4, 0)], [("y", 4, 0)])
