"""Sending events and erasing users."""

import json
import time

import pytest

from streams.messages import Rating
from tests.service import T0, rating
from tests.workers.api.client import HITS, user_path
from workers.api.intake import Intake
from workers.api.mirror import Mirror
from workers.api.shapes import MAX_BODY_BYTES

JSON = {"Content-Type": "application/json"}


def sent_by(shop, user_id):
    records = shop.records(shop.settings.ratings_topic)
    return [json.loads(record.value()) for record in records if record.key() == user_id.encode()]


def test_202_means_that_kafka_has_the_event_with_a_time(shop, api):
    before = time.time()
    response = api.post("/v1/ratings", json=rating("poster", "0104257", 4.1, colour="red"))
    assert (response.status_code, response.json()) == (202, {"accepted": 1})
    [event] = sent_by(shop, "poster")
    assert before - 0.001 <= event.pop("timestamp") / 1000 <= time.time()
    assert event == rating("poster", "0104257", 4.1)


def test_events_reach_the_topic_in_the_shops_own_layout(deploy):
    own = deploy(event_fields={"user_id": "customer.id", "item_id": "sku"})
    Intake(own.store, Mirror(own.settings, own.store)).accept(Rating("ann", "tea", 4, T0))
    expected = {"customer": {"id": "ann"}, "sku": "tea", "rating": 4, "timestamp": T0}
    assert sent_by(own, "ann") == [expected]


def test_ratings_read_as_they_were_sent_oldest_first(shop, api):
    events = [
        rating("diarist", "late", 4.1, at=30),
        rating("diarist", "early", "3.3", at=10),
        rating("diarist", "regretted", 1, at=15),
        rating("diarist", "regretted", None, at=40, type="unrate"),
        rating("diarist", "seen", None, at=20, type="view"),
    ]
    assert api.post("/v1/ratings", json=events).json() == {"accepted": 5}
    shop.settle()
    assert api.read(user_path("diarist", "/ratings"))["ratings"] == [
        {"item_id": "early", "rating": 3.3, "timestamp": "2023-11-14T22:13:30Z"},
        {"item_id": "seen", "rating": 3, "timestamp": "2023-11-14T22:13:40Z", "implicit": True},
        {"item_id": "late", "rating": 4.1, "timestamp": "2023-11-14T22:13:50Z"},
    ]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rating": 9}, "index 1: rating 9 is off the scale"),
        ({"rating": "NaN"}, "index 1: rating nan is off the scale"),
        ({"rating": "4." + "0" * 300_000}, "index 1: the record is too large"),
        ({"item_id": None}, "index 1: item_id is missing"),
        ({"item_id": "é" * 200}, "index 1: item_id is longer than 256 bytes"),
        ({"type": "wink"}, "index 1: unknown type 'wink'"),
        ({"timestamp": 2 * T0 * 1000}, "index 1: timestamp is more than a day in the future"),
        ({"user_id": [1]}, "$[1].user_id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_one_bad_event_is_named_and_none_is_sent(shop, api, change, cause):
    sound = rating("careless", HITS[0])
    response = api.post("/v1/ratings", json=[sound, sound | change])
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert sent_by(shop, "careless") == []


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b'{"user_id": "\xff"}', b'{"user_id": "\\ud800"}', b'{"x": ' + b"[" * 100_000],
    ids=["empty", "cut off", "not UTF-8", "half a character", "deep"],
)
def test_a_body_that_is_not_json_is_refused(api, body):
    assert api.post("/v1/ratings", content=body, headers=JSON).status_code == 422


@pytest.mark.parametrize("chunked", [False, True])
def test_the_size_of_a_body_is_limited(api, chunked):
    def post(size):
        body = b"[]".ljust(size)
        return api.post("/v1/ratings", content=iter([body]) if chunked else body, headers=JSON)

    assert post(MAX_BODY_BYTES).status_code == 202
    refusal = post(MAX_BODY_BYTES + 1)
    assert refusal.status_code == 413
    assert str(MAX_BODY_BYTES) in refusal.json()["detail"]


def test_a_form_is_told_which_header_to_send(api):
    response = api.post("/v1/ratings", data={"user_id": "u"})
    assert response.status_code == 415
    assert "Content-Type: application/json" in response.json()["detail"]


@pytest.mark.parametrize("name", ["a/b", "a/ratings", "/", "50%2F", "why?#", "é 書+", "end\n"])
def test_an_id_may_hold_anything(shop, api, name):
    events = [rating(name, name, 5, at=1), rating(name, f"after {name}", 5, at=2)]
    api.post("/v1/ratings", json=events).raise_for_status()
    shop.settle()
    assert api.ratings(name) == [(name, 5), (f"after {name}", 5)]
    assert api.read(user_path(name, "/recommendations"))["user_id"] == name
    assert api.similar(name) == [f"after {name}"]
    assert api.similar(f"after {name}", exclude=name) == []
    assert api.delete(user_path(name)).status_code == 202
    shop.settle()
    assert api.ratings(name) == []


@pytest.mark.parametrize("rest", ["/ratings", "/ratings/42", "/"])
def test_deleting_a_part_of_a_user_is_no_route(shop, api, rest):
    assert api.delete(f"/v1/users/crowd0{rest}").status_code == 405
    assert sent_by(shop, f"crowd0{rest}") == []


@pytest.mark.parametrize("removal", ["unrate", "forget_user"])
def test_a_rating_that_follows_a_removal_in_one_array_counts(shop, api, removal):
    events = [rating(removal, "x", 2), rating(removal, "x", type=removal), rating(removal, "x", 5)]
    api.post("/v1/ratings", json=events).raise_for_status()
    shop.settle()
    assert api.ratings(removal) == [("x", 5)]


def test_delete_erases_a_user_everywhere_and_for_good(shop, api, series):
    reader, parts = series
    fan = next(iter(api.neighbors(reader)))
    ahead = rating(fan, HITS[0], timestamp=time.time() + 3600)
    shop.send(ahead)
    shop.settle()
    assert fan in api.neighbors(reader)

    assert api.delete(user_path(fan)).status_code == 202
    shop.settle()
    assert shop.all_lists()[fan][-1] is None
    shop.send(ahead, rating(fan, parts[0], 5, at=100))
    shop.settle()
    assert shop.store.lists.read(fan).user == -1
    assert (api.ratings(fan), api.neighbors(fan)) == ([], {})
    assert api.list_for(fan) == api.trending()
    assert len(api.neighbors(reader)) == 4
    assert fan not in api.neighbors(reader)


def test_a_forgotten_user_leaves_a_full_stored_set_of_neighbors(shop, api):
    shop.send(*(rating(f"member{n}", "club", at=0) for n in range(22)))
    shop.settle()
    shop.send(rating("guest", "club", at=1))
    shop.settle()
    stored = shop.store.lists.read("guest").record["neighbors"][0].tolist()
    members = shop.store.sequences.user_ids(stored)
    assert api.neighbors("guest") == dict.fromkeys(members, 1)
    api.delete(user_path(members[0])).raise_for_status()
    shop.settle()
    assert len(api.neighbors("guest").keys() - {members[0]}) == 20
