"""What each released format stored opens whole. The fixtures are never made again."""

import gzip
import json
from base64 import b64decode
from pathlib import Path

import pytest
from redis import Redis

from streams.store.entries import SHORT
from streams.store.keys import FORMAT, Keys
from tests.service import item_ids, rating


def restore(redis, prefix, keys):
    """Each key is a list of commands, with their arguments in base64."""
    for name, commands in keys.items():
        for command, *arguments in commands:
            redis.execute_command(command, f"{prefix}:{name}", *map(b64decode, arguments))


@pytest.mark.parametrize("number", range(1, FORMAT + 1))
def test_a_format_opens_whole_and_moves_on_to_the_current_one(service, number):
    fixture = Path(__file__).with_name(f"format-{number}.json.gz")
    dump = json.loads(gzip.decompress(fixture.read_bytes()))
    redis = Redis.from_url(service.settings.redis.get_secret_value())
    restore(redis, service.settings.key_prefix, dump["keys"])
    store, expected = service.store, dump["expected"]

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
