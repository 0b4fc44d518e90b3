"""Metrics, and starting up."""

from pathlib import Path

import pytest

from tests.service import eventually, item_ids, rating

MANUAL = Path(__file__).parents[3] / "docs" / "http.md"


def test_metrics_count_the_whole_service_and_live_quality(shop, api, series):
    reader, _ = series

    def settled():
        shop.settle()
        counts = shop.store.activity.counts()
        eventually(lambda: api.metric("seqrec_service_events_total") == counts.events)
        return [
            api.metric("seqrec_service_dead_letters_total"),
            api.metric("seqrec_service_quality_events_total"),
            api.metric("seqrec_service_quality_hits_total", list="seqrec"),
            api.metric("seqrec_service_quality_gain_total", list="seqrec"),
        ]

    before = settled()
    second = item_ids(shop.lists()[reader])[1]
    shop.send(b"not JSON")
    shop.settle()
    shop.send(rating(reader, second, 5, at=300))
    growth = [now - (then or 0) for now, then in zip(settled(), before, strict=True)]
    assert growth == pytest.approx([1, 1, 1, 0.631], abs=0.002)
    assert api.metric("seqrec_service_lag_records", partition="3") == 0
    assert api.metric("seqrec_service_redis_memory_bytes") > 0
    eventually(lambda: api.metric("seqrec_service_workers") == 1)


def test_requests_are_counted_by_route_and_every_metric_is_in_the_manual(api):
    def counted():
        labels = {"route": "user_recommendations", "status": "200"}
        return api.metric("seqrec_http_request_seconds_count", **labels) or 0

    before = counted()
    api.list_for("private-person")
    assert counted() == before + 1
    lines = api.get("/metrics").text.splitlines()
    assert not [line for line in lines if "private-person" in line]
    names = {line.split()[2] for line in lines if line.startswith("# TYPE seqrec_")}
    manual = MANUAL.read_text()
    assert [name for name in names if name.removesuffix("_created") not in manual] == []


def test_a_taken_port_is_named(shop, api):
    done = shop.run("serve", "--http-port", api.port, check=False)
    assert done.returncode == 1
    assert "--http-port" in done.stderr
    assert "Traceback" not in done.stderr
