"""The catalog, named events, erasure and live quality, on the topic."""

import math
import time

import pytest
from redis import Redis

from tests.service import T0, Service, eventually, item_ids, rating

GOODS = [f"good{n}" for n in range(14)]


@pytest.fixture(scope="module")
def shop(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    settings = {"exploration": 0, "event_types": {"milk": {"strength": 1, "hide": "P7D"}}}
    with Service(servers.kafka.address, servers.redis.url, folder, **settings) as service:
        service.start(), service.start()
        service.joined(2)
        # Each of them is rated by fewer than the one before.
        service.send(*(rating(f"u{n}", GOODS[k], 5, at=k) for n in range(14) for k in range(n + 1)))
        service.settle()
        yield service


def event(kind, user, item=None, at=None, **fields):
    return rating(user, item, None, at, type=kind, **fields)


def apply(shop, *events):
    shop.send(*events)
    shop.settle()
    return shop.lists().get(events[-1]["user_id"])


@pytest.mark.parametrize("entry", [{"available": False}, None])
def test_a_withdrawn_item_leaves_every_published_list(shop, entry):
    apply(shop, rating("idle", GOODS[0]))
    gone = item_ids(shop.lists()["idle"])[0]
    shop.send_items(**{gone: entry})
    eventually(lambda: not any(gone in item_ids(found) for found in shop.lists().values()))
    assert len(shop.lists()["idle"]["items"]) == 10

    shop.send_items(**{gone: {"title": "Back"}})
    shop.settle()
    assert gone in item_ids(apply(shop, rating("idle", GOODS[0], 5)))


def test_each_type_hides_an_item_for_its_own_time(shop):
    now, day = time.time(), 86400
    listed = item_ids(
        apply(
            shop,
            *(rating("buyer", good, at=0) for good in GOODS[4:]),
            event("view", "buyer", GOODS[0]),
            event("purchase", "buyer", GOODS[1], at=0),
            event("milk", "buyer", GOODS[2], timestamp=now - 6 * day),
            event("milk", "buyer", GOODS[3], timestamp=now - 8 * day),
        )
    )
    assert set(listed) & set(GOODS) == {GOODS[0], GOODS[3]}


def test_a_later_view_lowers_neither_a_purchase_nor_a_rating(shop):
    a, b, c = GOODS[:3]
    first = [event("purchase", "v", a, at=1), rating("v", b, 1, at=2), event("view", "v", c, at=3)]
    apply(shop, *first)
    listed = apply(shop, event("view", "v", a, at=4), event("view", "v", b, at=5))
    assert shop.history("v") == [(a, 4.5, 1), (b, 1, 2), (c, 3, 3)]
    assert not {a, b} & set(item_ids(listed))


def test_an_unrated_item_may_return_but_its_old_rating_may_not(shop):
    rated = [rating("undo", good, at=n) for n, good in enumerate(GOODS[:8])]
    apply(shop, *rated)
    apply(shop, event("unrate", "undo", GOODS[0], at=50))
    assert GOODS[0] in item_ids(apply(shop, *rated))
    assert [item for item, _, _ in shop.history("undo")] == GOODS[1:8]
    apply(shop, rating("undo", GOODS[0], 2, at=60))
    assert shop.history("undo")[-1] == (GOODS[0], 2, 60)


def everything_in(shop):
    redis = Redis.from_url(shop.settings.redis.get_secret_value())
    read = {b"hash": redis.hgetall, b"string": redis.get, b"stream": redis.xrange}
    read |= {
        b"zset": lambda key: redis.zrange(key, 0, -1),
        b"list": lambda key: redis.lrange(key, 0, -1),
    }
    keys = redis.keys(f"{shop.settings.key_prefix}:*")
    return repr({key: read.get(redis.type(key), repr)(key) for key in keys})


def test_a_forgotten_user_is_gone_and_stays_gone(shop):
    old = [rating("secret-name", item, 5, at=100 + n) for n, item in enumerate(["p", "q", "rare"])]
    apply(shop, *old)
    assert item_ids(apply(shop, *(rating("twin", item, 5, at=200) for item in "pq")))[0] == "rare"
    number = shop.store.lists.read("secret-name").user

    def neighbors():
        return {int(one) for _, found in shop.store.lists.scan() for one in found["neighbors"].flat}

    assert number in neighbors()
    apply(shop, event("forget_user", "secret-name", at=300))
    eventually(lambda: number not in neighbors())
    shop.settle()
    for _ in range(2):
        assert shop.all_lists()["secret-name"][-1] is None
        assert "secret-name" not in everything_in(shop)
        assert len(shop.store.sequences.log(number)) == 0
        apply(shop, *old)

    # Users are sharded by number, so these two reach both workers' indexes.
    for user in ("probe1", "probe2"):
        apply(shop, rating(user, "rare", 5, at=400))
    assert number not in neighbors()

    assert apply(shop, rating("secret-name", "p", at=500)) is not None
    apply(shop, event("forget_user", "secret-name", at=300), *old)
    assert shop.history("secret-name") == [("p", 4, 500)]


def test_a_rating_from_a_fast_clock_is_forgotten_too(shop):
    apply(shop, rating("hasty", GOODS[0], timestamp=time.time() + 3600))
    assert apply(shop, event("forget_user", "hasty")) is None
    assert shop.store.lists.read("hasty").user == -1


def test_live_quality_scores_the_list_from_before_the_rating(service):
    service.start(exploration=0)
    service.send(*(rating(f"u{n}", f"i{k}", 5, at=k) for n in range(13) for k in range(n + 1)))
    service.settle()
    apply(service, rating("judged", "i0", at=20))
    before = service.store.activity.quality(0) or [0] * 5

    state = service.store.lists.read("judged")
    third = int(state.record["items"][0, 2])
    trending_rank = state.record["trending"][0].tolist().index(third) + 1
    apply(service, rating("judged", state.item_ids[third], at=21))
    apply(service, rating("judged", "never-listed", at=22), event("unrate", "judged", "i0"))

    after = service.store.activity.quality(0)
    added = [new - old for new, old in zip(after, before, strict=True)]
    assert added == pytest.approx([2, 1, 1 / math.log2(4), 1, 1 / math.log2(trending_rank + 1)])


def test_a_shops_own_topic_works_as_it_is(deploy):
    fields = {"user_id": "who.id", "item_id": "sku", "type": "action", "timestamp": "ts"}
    service = deploy(event_fields=fields, event_types={"bought": {"strength": 1}, "find": "ignore"})
    service.start()
    theirs = {"who": {"id": 5}, "sku": "s", "action": "bought", "ts": T0}
    service.send(theirs, {"action": "find"}, keyed=False)
    service.settle()
    assert service.history("5") == [("s", 5, 0)]
    assert service.status().counts.dead_letters == 0


def test_an_item_with_no_ratings_is_explored(deploy):
    service = deploy(exploration=0.3)
    service.send_items(fresh={"title": "New"})
    service.send(*(rating(f"u{n}", f"i{n}") for n in range(40)))
    service.start()
    service.settle()
    service.send(*(rating(f"u{n}", "i0") for n in range(40)))
    service.settle()
    picks = [pick for found in service.lists().values() for pick in found["items"]]
    assert {pick["item_id"] for pick in picks if pick["reason"] == "explore"} == {"fresh"}


def test_an_idle_users_old_list_is_made_again(deploy):
    service = deploy(max_list_age=1, top_n=1, exploration=0)
    service.start()
    apply(service, rating("a", "x"), rating("idle", "y"))
    assert item_ids(service.lists()["idle"]) == ["x"]
    service.send(*(rating(f"u{n}", "hit", 5) for n in range(20)))
    eventually(lambda: item_ids(service.lists()["idle"]) == ["hit"])
