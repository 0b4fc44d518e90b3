"""What often goes wrong in recommenders, each checked on the topic and over HTTP."""

import pytest

from tests.service import eventually, item_ids, rating
from tests.workers.api.client import HITS, RARE, Api, user_path


@pytest.fixture(params=["topic", "http"])
def way(request):
    return request.param


@pytest.fixture
def send(shop, api, way):
    def send_and_settle(*events):
        if way == "http":
            assert api.post("/v1/ratings", json=events).status_code == 202
        else:
            shop.send(*events)
        shop.settle()

    return send_and_settle


@pytest.fixture
def read(shop, api, way):
    if way == "http":
        return lambda user: api.read(user_path(user, "/recommendations"))
    return lambda user: shop.lists()[user]


def test_the_fallback_leaves_out_popular_items_that_the_user_has_rated(api, way, send, read):
    popular = {*HITS, *api.trending(n=20)}
    send(*(rating(f"glutton-{way}", item, 5, at=50) for item in popular))
    assert len(set(item_ids(read(f"glutton-{way}"))) - popular) == 10


def test_asking_for_more_after_rating_what_was_shown_brings_no_repeat(api, way, send, read):
    user = f"pager-{way}"
    send(rating(user, HITS[0], 5, at=50))
    shown = item_ids(read(user))
    send(*(rating(user, item, 5, at=60) for item in shown[:3]))
    assert len(set(item_ids(read(user))) - {HITS[0], *shown[:3]}) == 10
    assert len(set(api.list_for(user, exclude=shown)) - {HITS[0], *shown}) == 10


def test_an_item_that_changes_categories_leaves_the_old_and_enters_the_new(shop, api, series):
    reader, parts = series

    def places(category):
        return [
            api.list_for(reader, category=category),
            api.anonymous(parts[0], category=[category]),
            api.trending(category=category),
            api.similar(parts[0], category=category),
        ]

    for categories in (["a", "b"], ["b", "c"]):
        shop.send_items(**{parts[2]: {"categories": categories}})
        shop.settle()
        for category in "abc":
            assert places(category) == [[parts[2]] if category in categories else []] * 4
        assert parts[2] in item_ids(shop.lists()[reader])


def test_a_first_rating_changes_a_list_with_no_retraining(api, series, way, send, read):
    _, parts = series
    before = api.read(user_path(f"newcomer-{way}", "/recommendations"))
    send(rating(f"newcomer-{way}", parts[0], 5, at=300))
    after = read(f"newcomer-{way}")
    assert set(item_ids(after)[:3]) == set(parts[1:]) != set(item_ids(before)[:3])
    assert after["model_version"] == before["model_version"]


def test_an_item_with_nothing_similar_has_an_empty_list(api):
    assert api.similar(RARE[0]) == api.similar("no such item") == []


def test_a_catalog_smaller_than_n_gives_a_short_list(service):
    service.start()
    api = Api(service)
    api.wait_until_ready()
    assert api.list_for("ann") == api.trending() == api.anonymous("tea") == []
    service.send(rating("bob", "tea"), rating("bob", "jam"))
    service.settle()
    service.send(rating("ann", "tea"))
    service.settle()
    assert item_ids(service.lists()["ann"]) == api.list_for("ann", n=100) == ["jam"]
    assert item_ids(service.lists()["bob"]) == api.list_for("bob") == []
    assert sorted(api.trending(n=100)) == ["jam", "tea"]
    api.close()


def test_an_id_as_a_number_and_as_text_is_one_user(api, way, send, read):
    number = 1 if way == "topic" else 2
    send(rating(number, HITS[0], at=1), rating(str(number), HITS[1], at=2))
    send(rating(f"0{number}", HITS[2], at=3))
    assert api.ratings(number) == [(HITS[0], 4), (HITS[1], 4)]
    assert not set(item_ids(read(str(number)))) & set(HITS[:2])


@pytest.mark.parametrize("entry", [{"available": False}, None], ids=["unavailable", "removed"])
def test_a_withdrawn_item_leaves_every_path_at_once(shop, api, series, entry):
    reader, parts = series

    def holders():
        lists = (
            api.list_for(reader),
            api.list_for(reader, n=30),
            api.anonymous(*parts[:2]),
            api.trending(n=100),
            api.similar(parts[1]),
        )
        return [parts[2] in found for found in lists]

    assert all(holders())
    shop.send_items(**{parts[2]: entry})
    eventually(lambda: shop.status().total_lag == 0)
    assert not any(holders())
    assert len(api.list_for(reader)) == 10
    eventually(lambda: parts[2] not in item_ids(shop.lists()[reader]))
