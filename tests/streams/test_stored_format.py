"""What each released format stored opens whole. The fixtures are never made again."""

import gzip
import json
from base64 import b64decode
from pathlib import Path

import numpy as np
import pytest
from redis import Redis

from streams.replica import Replica
from streams.store.entries import SHORT
from streams.store.keys import FORMAT, Keys
from tests.service import T0, item_ids, rating


def restore(service, number):
    """Each key is a list of commands, with their arguments in base64."""
    fixture = Path(__file__).with_name(f"format-{number}.json.gz")
    dump, prefix = json.loads(gzip.decompress(fixture.read_bytes())), service.settings.key_prefix
    redis = Redis.from_url(service.settings.redis.get_secret_value())
    for name, commands in dump["keys"].items():
        for command, *arguments in commands:
            redis.execute_command(command, f"{prefix}:{name}", *map(b64decode, arguments))
    return redis, dump["expected"]


def test_a_stored_model_ranks_as_in_the_release_that_trained_it(deploy):
    """Its weights mean something only while every feature does. The lists are those of 0.1."""
    service = deploy(rating_scale="1:5", exploration=0)
    restore(service, 1)
    recommender = Replica(service.settings, service.store).recommender
    lists = recommender.rank(range(0, 200, 10), 5, (T0 + 200) * 1000)
    rows = Path(__file__).with_name("format-1-lists.jsonl").read_text().splitlines()
    items, scores = zip(*map(json.loads, rows), strict=True)
    np.testing.assert_array_equal(lists.items, items)
    np.testing.assert_allclose(lists.scores, scores, atol=5e-5)


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_format_opens_whole_and_moves_on_to_the_current_one(service, number):
    store, (redis, expected) = service.store, restore(service, number)

    histories = {user: list(map(list, service.history(user))) for user in expected["histories"]}
    assert histories == expected["histories"]
    assert store.activity.counts().users == len(histories)
    assert store.activity.scale() == (1, 5)
    assert store.sequences.titles(list(expected["titles"])) == expected["titles"]
    assert [version.state for version in store.models.versions()] == ["live"]
    assert store.activity.quality(1).events > 0
    assert "off the scale" in store.activity.dead_letters()[0].reason
    assert store.inbox.offsets() == expected["offsets"]
    listed = json.loads(service.run("recommend", "plain", "--json").stdout)
    assert listed == expected["list"]

    service.start(exploration=0)
    service.send(rating("forgotten", "old", at=1), rating("plain", "unrated", at=1))
    service.send(rating("plain", item_ids(listed)[0]))
    service.settle()
    fresh = service.lists()["plain"]
    assert (fresh["model_version"], len(fresh["items"])) == (1, 10)
    assert fresh["revision"] > listed["revision"]
    assert expected["withdrawn"] not in item_ids(fresh)
    assert service.history("forgotten") == []
    assert list(map(list, service.history("plain")))[:-1] == histories["plain"]

    keys, user = Keys(service.settings.key_prefix), store.lists.read("plain").user
    assert int(redis.hget(keys.meta, "format")) == FORMAT
    assert redis.strlen(f"{keys.sequence}{user}") == SHORT * len(store.sequences.log(user))
