"""Every route of a running API, one request at a time, for users and items drawn by activity."""

import json
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlencode

import numpy as np

from engine.simulation import Shop
from workers.local.ports import LOOPBACK

REQUESTS = 200


def requests(shop: Shop, event: int) -> Iterator[tuple[str, str, str, object]]:
    """A name, a method, a path and a body for each route."""
    ratings = shop.ratings
    user, item = ratings.events[["user", "item"]][event].tolist()
    user_id, item_id = ratings.user_ids[user], ratings.item_ids[item]
    own, category = f"/v1/users/{user_id}", urlencode({"category": shop.categories[item][0]})
    history = [
        {"item_id": ratings.item_ids[one], "rating": 5}
        for one in ratings.events["item"][event : event + 20]
    ]
    yield "A stored list", "GET", f"{own}/recommendations", None
    yield "A list of one category", "GET", f"{own}/recommendations?{category}", None
    yield "A list of 100", "GET", f"{own}/recommendations?n=100", None
    yield "An explained list", "GET", f"{own}/recommendations?explain=true", None
    yield "A stranger's list", "GET", "/v1/users/nobody/recommendations", None
    yield "An anonymous list", "POST", "/v1/recommendations", {"ratings": history}
    yield "Trending in one category", "GET", f"/v1/trending?{category}", None
    yield "Similar items", "GET", f"/v1/items/{item_id}/similar", None
    yield "A user's ratings", "GET", f"{own}/ratings", None
    yield "A user's neighbors", "GET", f"{own}/neighbors", None
    yield "The dashboard's look-up", "GET", f"/dashboard/user?user_id={user_id}", None
    for path in ("/", "/dashboard/overview", "/healthz", "/readyz", "/metrics"):
        yield f"`{path}`", "GET", path, None
    yield "Sending a rating", "POST", "/v1/ratings", history[0] | {"user_id": f"new{event}"}
    yield "Forgetting a user", "DELETE", f"/v1/users/new{event}", None


def time_routes(port: int, shop: Shop) -> dict[str, str]:
    events = np.random.default_rng(0).choice(len(shop.ratings.events), REQUESTS, replace=False)
    figures = {}
    with closing(HTTPConnection(LOOPBACK, port)) as api:
        for same_route in zip(*(requests(shop, event) for event in events), strict=True):
            p50, p99 = np.percentile([_wait(api, *asked[1:]) for asked in same_route], [50, 99])
            figures[same_route[0][0]] = f"{p50:.1f} ms, p99 {p99:.1f}"
    return figures


def _wait(api: HTTPConnection, method: str, path: str, body: object) -> float:
    payload, started = body and json.dumps(body).encode(), time.perf_counter()
    api.request(method, path, payload, {"Content-Type": "application/json"})
    response = api.getresponse()
    answer = response.read()
    if response.status not in (200, 202):
        raise RuntimeError(f"{path} answered {response.status}: {answer!r}")
    return 1000 * (time.perf_counter() - started)
