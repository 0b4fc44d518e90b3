"""An API process on a test deployment, and a client for it."""

from urllib.parse import quote

import httpx
from prometheus_client.parser import text_string_to_metric_families

from tests.service import eventually, item_ids
from workers.local.ports import free_port

HITS = [f"hit{n}" for n in range(20)]
RARE = [f"rare{n}" for n in range(30)]
TOKENS = {right: f"{right}-0123456789abcdef" for right in ("read", "write", "admin")}


def user_path(user_id, tail=""):
    return f"/v1/users/{quote(str(user_id), safe='')}{tail}"


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


class Api(httpx.Client):
    def __init__(self, service, *flags):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.child = service.start("serve", "--http-port", str(self.port), *flags)
        super().__init__(base_url=self.url, timeout=60, trust_env=False)

    def wait_until_ready(self):
        def ready():
            self.child.check()
            return self.get("/readyz").is_success

        eventually(ready, 180, (AssertionError, httpx.TransportError))

    def read(self, path, **query):
        return self.get(path, params=query).raise_for_status().json()

    def list_for(self, user_id, **query):
        return item_ids(self.read(user_path(user_id, "/recommendations"), **query))

    def anonymous(self, *items, **filters):
        ratings = [{"item_id": item, "rating": 5} for item in items]
        response = self.post("/v1/recommendations", json={"ratings": ratings, **filters})
        return item_ids(response.raise_for_status().json())

    def trending(self, **query):
        return item_ids(self.read("/v1/trending", **query))

    def similar(self, item_id, **query):
        return item_ids(self.read(f"/v1/items/{quote(item_id, safe='')}/similar", **query))

    def ratings(self, user_id):
        found = self.read(user_path(user_id, "/ratings"))["ratings"]
        return [(one["item_id"], one["rating"]) for one in found]

    def neighbors(self, user_id):
        found = self.read(user_path(user_id, "/neighbors"))["neighbors"]
        return {one["user_id"]: one["similarity"] for one in found}

    def metric(self, name, **labels):
        """The sum of the samples that have these labels, or None if there is none."""
        families = text_string_to_metric_families(self.get("/metrics").text)
        values = [
            sample.value
            for family in families
            for sample in family.samples
            if sample.name == name and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None
