"""The commands that talk to a running service."""

import json
import re
import urllib.request

import pytest

from tests.service import Service, eventually, item_ids, rating

RATINGS = "user,item,rating,time\n" + "".join(
    f"{user:03},{item},{8 + item % 3},{1_700_000_000 + 100 * user + item}\n"
    for user in range(1, 7)
    for item in range(1, 2 * user + 3)
)


@pytest.fixture(scope="module")
def shop(servers, tmp_path_factory):
    folder = tmp_path_factory.mktemp("commands")
    (folder / "ratings.csv").write_text(RATINGS)
    (folder / "items.csv").write_text("item_id,title\n5,[bold]Five\x1b[2J\n")
    with Service(servers.kafka.address, servers.redis.url, folder, exploration=0) as service:
        service.worker = service.start("stream", "--rating-scale", "0:10")
        service.joined()
        service.run(
            "replay", folder / "ratings.csv", "--items", folder / "items.csv", "--rate", 200
        )
        service.settle()
        yield service


def test_replay_sends_a_file_in_time_order(shop):
    assert shop.history("001") == [(str(n), 8 + n % 3, 100 + n) for n in range(1, 5)]


def test_replay_sends_nothing_of_a_file_that_is_off_the_services_scale(shop, tmp_path):
    (tmp_path / "percent.csv").write_text("user,item,rating\na,b,5\nc,d,80\n")
    before = shop.topics.ends(shop.settings.ratings_topic)
    done = shop.run("replay", tmp_path / "percent.csv", check=False)
    assert (done.returncode, "0:10" in done.stderr) == (1, True)
    assert shop.topics.ends(shop.settings.ratings_topic) == before


def test_recommend_prints_the_published_list(shop):
    eventually(lambda: len(shop.lists()["001"]["items"]) == 10)
    assert json.loads(shop.run("recommend", "001", "--json").stdout) == shop.lists()["001"]
    assert "[bold]Five\\x1b[2J" in shop.run("recommend", "001").stdout


@pytest.mark.parametrize("length", [3, 12])  # a worker's list is enough, or is too short
def test_recommend_gives_a_stranger_what_is_trending(shop, length):
    done = shop.run("recommend", "stranger", "--json", "--top-n", length)
    assert len(json.loads(done.stdout)["items"]) == length
    assert json.loads(done.stdout)["user_id"] == "stranger"
    assert {pick["reason"] for pick in json.loads(done.stdout)["items"]} == {"trending"}
    assert "no ratings" in done.stderr


def test_recommend_from_a_file_needs_no_server(shop):
    arguments = ("--ratings", shop.folder / "ratings.csv", "--redis", "redis://127.0.0.1:1")
    found = json.loads(shop.run("recommend", "001", "--json", *arguments).stdout)
    assert sorted(map(int, item_ids(found))) == list(range(5, 15))


def test_tail_follows_one_users_lists(shop):
    tail = shop.start("tail", "--from-start", "--json", "--user", "live")
    shop.send(rating("another", "1"), rating("live", "1"))
    eventually(lambda: tail.log.read_text().endswith("\n"))
    assert json.loads(tail.log.read_text()) == shop.lists()["live"]


def test_status_shows_counts_and_lag(deploy):
    idle = deploy()
    idle.send(rating("a", "b"), rating("c", "d"))
    said = idle.run("status").stdout
    assert "2 records" in said
    assert "none is running" in said


def test_a_worker_logs_json_and_serves_metrics_and_probes(shop):
    port = shop.joined()[0].metrics_port
    pages = {
        path: urllib.request.urlopen(f"http://127.0.0.1:{port}/{path}").read().decode()
        for path in ("healthz", "readyz", "metrics")
    }
    stored = re.search(r'seqrec_records_total\{topic="\w+.ratings"\} (\d+)', pages["metrics"])
    assert int(stored[1]) == shop.status().counts.events
    assert all("level" in json.loads(line) for line in shop.worker.log.read_text().splitlines())


def test_absent_servers_get_a_message_that_says_what_to_do(shop):
    done = shop.run("status", "--redis", "redis://127.0.0.1:1", check=False)
    assert done.returncode == 1
    assert done.stderr.startswith("Error: Cannot use Redis")
    assert "seqrec up" in done.stderr
