"""What format 1 stored opens whole. The fixture is never made again."""

import gzip
import json
from base64 import b64decode
from pathlib import Path

from redis import Redis

from tests.service import item_ids, rating

FIXTURE = Path(__file__).with_name("format-1.json.gz")


def restore(redis, prefix, keys):
    """Each key is a list of commands, with their arguments in base64."""
    for name, commands in keys.items():
        for command, *arguments in commands:
            redis.execute_command(command, f"{prefix}:{name}", *map(b64decode, arguments))


def test_format_1_opens_whole(service):
    dump = json.loads(gzip.decompress(FIXTURE.read_bytes()))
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
