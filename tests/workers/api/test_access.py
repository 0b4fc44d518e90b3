"""Tokens, and pages from other origins."""

import json

import pytest

from engine.errors import SeqrecError
from tests.service import eventually, rating
from tests.workers.api.client import HITS, TOKENS, bearer
from workers.api.access import Gate
from workers.api.config import ApiConfig
from workers.settings import load_settings

EVENT = rating("visitor", HITS[0], at=0)
NEEDS = [
    ("read", "GET", "/v1/users/crowd0/recommendations", None),
    ("read", "GET", "/v1/trending", None),
    ("read", "GET", "/v1/items/hit0/similar", None),
    ("read", "POST", "/v1/recommendations", {"ratings": []}),
    ("write", "POST", "/v1/ratings", EVENT),
    ("write", "DELETE", "/v1/users/visitor", None),
    ("admin", "GET", "/v1/users/crowd0/recommendations?explain=true", None),
    ("admin", "GET", "/v1/users/crowd0/ratings", None),
    ("admin", "GET", "/v1/users/crowd0/neighbors", None),
    ("admin", "GET", "/dashboard/overview", None),
    ("admin", "GET", "/dashboard/user?user_id=crowd0", None),
]


@pytest.mark.parametrize(("right", "method", "path", "body"), NEEDS)
def test_each_token_reaches_only_its_routes(guarded, right, method, path, body):
    def status(headers):
        return guarded.request(method, path, json=body, headers=headers).status_code

    admin = TOKENS["admin"]
    for wrong in ({}, bearer(admin[:-1]), bearer(admin + "x"), {"Authorization": b"Bearer \xe9"}):
        assert status(wrong) == 401
    success = 202 if right == "write" else 200
    for name, token in TOKENS.items():
        assert status(bearer(token)) == (success if name in (right, "admin") else 403)


@pytest.mark.parametrize("path", ["/healthz", "/readyz", "/metrics", "/", "/openapi.json"])
def test_what_names_no_user_needs_no_token(guarded, path):
    assert guarded.get(path, headers={"Host": "seqrec.example"}).status_code == 200


def test_logs_are_json_and_hold_no_token_or_user(guarded):
    guarded.get("/v1/users/private-person/ratings", headers=bearer(TOKENS["admin"]))
    eventually(lambda: '"route": "user_ratings"' in guarded.child.log.read_text())
    log = guarded.child.log.read_text()
    assert all("timestamp" in json.loads(line) for line in log.splitlines())
    assert not [secret for secret in ("private-person", *TOKENS.values()) if secret in log]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "seqrec.example"])
def test_an_address_beyond_loopback_needs_a_token(host):
    with pytest.raises(SeqrecError, match="SEQREC_ADMIN_TOKEN"):
        Gate(ApiConfig(http_host=host))
    Gate(ApiConfig(http_host=host, read_token=TOKENS["read"]))


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"admin_token": "hunter2"}, "at least 16"),
        ({"admin_token": "hunter2" * 3, "read_token": "hunter2" * 3}, "must differ"),
    ],
)
def test_a_weak_token_is_refused_without_being_shown(flags, cause):
    with pytest.raises(SeqrecError, match=cause) as refusal:
        load_settings(flags)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://shop.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_a_page_from_another_origin_cannot_write_or_delete(api, headers):
    assert api.post("/v1/ratings", json=EVENT, headers=headers).status_code == 403
    assert api.delete("/v1/users/visitor", headers=headers).status_code == 403
    asking = headers | {"Access-Control-Request-Method": "DELETE"}
    for response in api.options("/v1/users/x", headers=asking), api.get("/", headers=headers):
        assert "access-control-allow-origin" not in response.headers


def test_a_page_from_the_same_origin_can_write(api):
    for headers in {"Origin": api.url}, {"Sec-Fetch-Site": "same-origin"}:
        assert api.post("/v1/ratings", json=EVENT, headers=headers).status_code == 202


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:80", 200), ("[::1]", 200), ("localhost.example", 403), ("[", 403), ("", 403)],
)
def test_without_tokens_only_a_loopback_name_is_answered(api, host, status):
    assert api.get("/v1/users/crowd0/ratings", headers={"Host": host}).status_code == status
