"""Reading lists: stored, filtered, explained, anonymous, trending and similar."""

import jsonschema
import psutil
import pytest

from streams.clock import now_ms
from streams.decoding import RatingCodec
from streams.messages import Rating, json_schemas
from streams.store.inbox import Span
from tests.service import eventually, item_ids, rating
from tests.workers.api.client import HITS, RARE, user_path
from workers.api.lists import Shelf
from workers.api.mirror import Mirror
from workers.api.shapes import MAX_EXCLUDED, MAX_HISTORY, MAX_N, Filters


def test_a_stored_list_is_the_one_on_the_topic(shop, api, series):
    reader, parts = series
    path = user_path(reader, "/recommendations")
    eventually(lambda: api.read(path) == shop.lists()[reader])
    assert set(api.list_for(reader)[:2]) == set(parts[2:])
    assert api.list_for(reader, n=3) == api.list_for(reader)[:3]
    assert api.list_for(reader, n="", category="", exclude="", explain="") == api.list_for(reader)


def test_a_stored_list_is_not_served_beyond_its_age(shop, series):
    def stored(seconds):
        mirror = Mirror(shop.settings.model_copy(update={"max_list_age": seconds}), shop.store)
        return Shelf(shop.store, mirror).stored(series[0], Filters())

    eventually(lambda: stored(600))
    assert stored(1e-6) is None


def test_a_longer_list_is_ranked_on_request_in_the_same_shape(shop, api, series):
    reader, parts = series
    message = api.read(user_path(reader, "/recommendations"), n=40)
    jsonschema.validate(message, json_schemas()["recommendations"])
    assert message.keys() == shop.lists()[reader].keys()
    assert len(set(item_ids(message)) - set(parts[:2])) == 40


def test_a_read_reflects_a_stored_rating_before_its_list_is_published(shop, api, series):
    reader, parts = series
    row = RatingCodec(shop.settings, shop.settings.rating_scale).row(
        Rating(reader, parts[2], 5), now_ms(), now_ms()
    )
    worker = psutil.Process(shop.children[0].pid)
    worker.suspend()
    try:
        # Its other threads run on until the main one has taken the signal.
        eventually(lambda: worker.status() == psutil.STATUS_STOPPED)
        assert shop.store.inbox.write_events([Span("by-hand:0", None, 1)], [row], [], now_ms())
        assert parts[2] in item_ids(shop.lists()[reader])
        assert set(api.list_for(reader)) & set(parts) == {parts[3]}
        assert api.ratings(reader)[-1] == (parts[2], 5)
        assert max(api.neighbors(reader).values()) == pytest.approx(3**2 / (3 * 4))
    finally:
        worker.resume()


def test_an_unknown_user_gets_what_is_trending(api):
    message = api.read(user_path("stranger", "/recommendations"))
    assert item_ids(message) == api.trending() == api.anonymous() == api.anonymous("no such item")
    assert [pick["reason"] for pick in message["items"]] == ["trending"] * 10
    assert (api.ratings("stranger"), api.neighbors("stranger")) == ([], {})


def test_filters_apply_before_the_cut(shop, api):
    shop.send_items(**{item: {"categories": [f"shelf{n % 2}"]} for n, item in enumerate(RARE)})
    shop.send(rating("browser", HITS[0], 5))
    shop.settle()
    even, odd = set(RARE[::2]), set(RARE[1::2])
    assert not set(api.list_for("browser")) & even
    for ask in (
        lambda **filters: api.list_for("browser", **filters),
        lambda **filters: api.anonymous(HITS[0], **filters),
        api.trending,
    ):
        assert len(set(ask(category=["shelf0"])) & even) == 10
        assert set(ask(category=["shelf0"], exclude=RARE[:20])) == even - set(RARE[:20])
        assert set(ask(category=["shelf0", "shelf1"], n=50)) == even | odd
        assert ask(category=["no such shelf"]) == []


def test_exclude_takes_commas_unless_they_belong_to_an_id(shop, api):
    names = ["salt", "pepper", "oil", "salt,pepper"]
    shop.send_items(**{name: {"categories": ["pantry, dry"]} for name in names})
    shop.settle()

    def left(*exclude):
        return sorted(api.trending(category="pantry, dry", exclude=exclude))

    assert left("salt,oil,unknown") == ["pepper", "salt,pepper"]
    assert left("salt,pepper") == ["oil", "pepper", "salt"]
    assert left("salt", "pepper") == ["oil", "salt,pepper"]


def test_explain_names_the_users_own_items_and_no_other_user(shop, api, series):
    reader, parts = series
    shop.send_items(**{parts[1]: {"title": "The Second"}, parts[2]: {"title": "The Third"}})
    shop.settle()
    response = api.get(user_path(reader, "/recommendations"), params={"explain": "true"})
    picks = response.json()["items"]
    assert item_ids(response.json()) == api.list_for(reader)
    [third] = [pick for pick in picks if pick["item_id"] == parts[2]]
    assert third["title"] == "The Third"
    assert third["because"][0] == {"item_id": parts[1], "title": "The Second"}
    assert {cause["item_id"] for pick in picks for cause in pick["because"]} == set(parts[:2])
    assert "-fan" not in response.text


def test_an_anonymous_history_is_followed_and_not_stored(shop, api, series):
    _, parts = series
    before = shop.store.activity.counts()
    found = api.anonymous(*parts[:3])
    assert (found[0], len(set(found) - set(parts[:3]))) == (parts[3], 10)
    views = {"ratings": [{"item_id": part, "type": "view"} for part in parts[:3]]}
    response = api.post("/v1/recommendations?n=4", json=views)
    assert parts[3] in item_ids(response.json())
    assert len(item_ids(response.json())) == 4
    shop.settle()
    after = shop.store.activity.counts()
    assert (after.users, after.events) == (before.users, before.events)


def test_a_stored_history_can_be_posted_as_it_is(api, series):
    reader, parts = series
    history = api.read(user_path(reader, "/ratings"))
    found = item_ids(api.post("/v1/recommendations", json=history).json())
    assert set(found[:2]) == set(parts[2:])


def test_similar_items_are_those_rated_around_it(api, series):
    _, parts = series
    assert api.similar(parts[3]) == parts[2::-1]
    assert api.similar(parts[3], n=1, exclude=parts[2]) == [parts[1]]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"n": 0}, "$.n"),
        ({"n": MAX_N + 1}, str(MAX_N)),
        ({"n": "ten"}, "$.n"),
        ({"explain": "perhaps"}, "$.explain"),
        ({"exclude": ["x"] * (MAX_EXCLUDED + 1)}, str(MAX_EXCLUDED)),
        ({"exclude": "x," * MAX_EXCLUDED + "x"}, str(MAX_EXCLUDED)),
    ],
)
def test_a_bad_query_is_named(api, query, cause):
    response = api.get(user_path("crowd0", "/recommendations"), params=query)
    assert response.status_code == 422
    assert cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"history": []}, "unknown field `history`"),
        ({"ratings": [{"item_id": 1, "rating": 3}, {"item_id": 2}]}, "index 1: rating is missing"),
        ({"ratings": [{"item_id": 1, "type": "forget_user"}]}, "no user to forget"),
        ({"ratings": [{"item_id": 1, "rating": 3}] * (MAX_HISTORY + 1)}, str(MAX_HISTORY)),
    ],
)
def test_a_bad_anonymous_history_is_named(api, body, cause):
    response = api.post("/v1/recommendations", json=body)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
