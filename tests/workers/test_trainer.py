"""Training, promotion and rollback in a running service."""

import json
import signal
from pathlib import Path

import numpy as np
import pytest
from redis import Redis

from engine.model import Model
from engine.recommender import Recommender
from engine.simulation import simulate_shop
from streams.clock import now_ms
from tests.service import Service, eventually, item_ids, rating
from workers.files import read_ratings
from workers.sending import Sender
from workers.trainer import Trainer


@pytest.fixture(scope="module")
def trained(servers, tmp_path_factory):
    """A worker, and model 1 from the first part of a shop's events."""
    folder, ratings = tmp_path_factory.mktemp("trained"), simulate_shop(24_000).ratings
    settings = {"exploration": 0, "refresh_rate": 10_000, "max_epochs": 4}
    with Service(servers.kafka.address, servers.redis.url, folder, **settings) as service:
        service.worker, service.ratings = service.start(), ratings
        sum(Sender(service.settings).send_events(ratings, ratings.events[:8000]))
        service.settle()
        assert {found["model_version"] for found in service.lists().values()} == {None}
        assert "Version 1 was published" in service.run("train", "--once").stdout
        yield service


def wait_for_version(service, version):
    eventually(lambda: {found["model_version"] for found in service.lists().values()} == {version})


def test_idle_users_get_lists_from_the_new_model(trained):
    wait_for_version(trained, 1)


def test_a_user_whom_the_model_never_saw_is_ranked_by_it(trained):
    trained.send(rating("newcomer", trained.ratings.item_ids[0], 5))
    trained.settle()
    assert trained.lists()["newcomer"]["model_version"] == 1


def test_a_trainer_killed_while_it_publishes_changes_nothing(trained):
    sum(Sender(trained.settings).send_events(trained.ratings, trained.ratings.events[8000:]))
    trained.settle()
    before = trained.store.models.versions()
    # The first pipeline reads the counts, and the second uploads a chunk of the weights.
    doomed = trained.start_interrupted(
        "SIGKILL", "after", "redis.client:Pipeline.execute", 2, "train", "--once"
    )
    doomed.wait(200)
    redis = Redis.from_url(trained.settings.redis.get_secret_value())
    (upload,) = redis.keys(f"{trained.settings.key_prefix}:upload:*")
    assert (doomed.returncode, redis.ttl(upload) > 0) == (-signal.SIGKILL, True)
    assert trained.store.models.versions() == before


def test_the_schedule_trains_on_new_data_and_only_then(trained):
    trainer = trained.start("train", train_every=1)
    wait_for_version(trained, 2)
    assert not Trainer(
        trained.settings.model_copy(update={"train_every": 0}), trained.store
    ).is_time()
    trainer.stop()
    assert trainer.returncode == 0
    assert [version.state for version in trained.store.models.versions()] == ["kept", "live"]


def test_a_rollback_holds_until_it_is_released(trained):
    assert "Version 1 is live" in trained.run("models", "rollback").stdout
    wait_for_version(trained, 1)
    assert "a rollback holds" in trained.run("train", "--once").stdout
    assert "live, held" in trained.run("models", "list").stdout
    assert "Kept versions: 1, 2" in trained.run("models", "rollback", 9, check=False).stderr
    trained.run("models", "release")
    assert not trained.status().counts.held


@pytest.mark.parametrize("damage", ["flipped", "not a model"])
def test_a_corrupt_model_leaves_the_one_in_use(trained, damage):
    models, complaints = trained.store.models, trained.worker.log.read_text().count("keeping the")
    if damage == "flipped":
        redis = Redis.from_url(trained.settings.redis.get_secret_value())
        redis.lset(f"{trained.settings.key_prefix}:weights:2", 0, b"garbage")
        models.hold(2)
        models.release()
    else:
        with (lock := models.lock()):
            models.record(lock, b"garbage", "", {}, events=0, keep=5)
    eventually(lambda: trained.worker.log.read_text().count("keeping the") > complaints)
    trained.send(rating(damage, trained.ratings.item_ids[0]))
    trained.settle()
    assert trained.lists()[damage]["model_version"] == 1


def test_a_run_comes_early_only_when_the_events_have_grown_by_half(service):
    redis, trainer = (
        Redis.from_url(service.settings.redis.get_secret_value()),
        Trainer(service.settings, service.store),
    )
    for events, seconds, expected in [
        (140, 60, False),
        (160, 60, True),
        (160, 5, False),
        (101, 700, True),
    ]:
        noted = {"events": events, "trained_events": 100, "trained_at": now_ms() - 1000 * seconds}
        redis.hset(f"{service.settings.key_prefix}:meta", mapping=noted)
        assert trainer.is_time() == expected


def test_one_trainer_at_a_time(service):
    lock = service.store.models.lock()
    lock.timeout = 100
    with lock:
        assert "Another trainer" in service.run("train", "--once", check=False).stderr


def test_too_little_data_gives_a_message_and_no_model(service):
    assert "no ratings yet" in service.run("train", "--once").stdout
    service.start()
    service.send(*(rating(f"u{n}", f"i{n}") for n in range(5)))
    service.settle()
    said = Trainer(service.settings, service.store).train_once()
    assert said.startswith("Nothing was trained.")
    assert "needs 1000" in said
    assert json.loads(service.run("models", "list", "--json").stdout) == []


def test_a_real_file_through_kafka_gives_the_lists_of_the_engine_offline(
    deploy, data_dir, tmp_path
):
    lines = (data_dir / "ml-100k/u.data").read_text().splitlines(keepends=True)
    file = Path(tmp_path, "u.data")
    file.write_text("".join(sorted(lines, key=lambda line: line.split()[3])[:25_000]))
    service = deploy(exploration=0, refresh_rate=10_000, max_epochs=4, rating_scale="1:5")
    service.start(), service.start()
    service.joined(2)
    service.run("replay", file)
    service.settle()
    assert "was published" in Trainer(service.settings, service.store).train_once()
    wait_for_version(service, 1)

    # The ratings come from the file. Only the numbering, which breaks ties, is the store's.
    ratings, sequences = read_ratings(file), service.store.sequences
    users = sequences.user_ids(range(len(ratings.user_ids)))
    items = sequences.item_ids(range(len(ratings.item_ids)))
    events = ratings.events.copy()
    events["user"] = np.array([users.index(one) for one in ratings.user_ids])[events["user"]]
    events["item"] = np.array([items.index(one) for one in ratings.item_ids])[events["item"]]
    offline, models = Recommender(service.settings), service.store.models
    offline.load(events)
    model = Model.from_bytes(models.weights(*models.live()))
    offline.use(model, {item: number for number, item in enumerate(items)})
    expected = offline.rank(np.arange(len(users)), 10, now_ms()).items.tolist()

    published = {user: item_ids(found) for user, found in service.lists().items()}
    assert published == {u: [items[n] for n in row] for u, row in zip(users, expected, strict=True)}
