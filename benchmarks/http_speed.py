"""One API process under an open loop of requests, on a simulated shop with a trained model.

A wait runs from when its request was scheduled, so a stall counts against all that it held up.
"""

import json
import select
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import cycle
from urllib.parse import urlencode

import httptools
import numpy as np
import psutil

from benchmarks.bench import bench, report, send, settle
from engine.simulation import Shop, simulate_shop
from streams.clock import now_ms
from streams.messages import Item
from workers.local.ports import LOOPBACK, free_port
from workers.sending import Sender

EVENTS = 50_000
CONNECTIONS = 32
SECONDS = 5
WARM_SECONDS = 1
RANKED_RATE = 500


class Connection:
    """Kept alive, with one request at a time."""

    def __init__(self, connected: socket.socket) -> None:
        self._socket, self._parser = connected, httptools.HttpResponseParser(self)
        self.fileno, self.scheduled, self._complete = connected.fileno, 0.0, False

    def ask(self, request: bytes, scheduled: float) -> None:
        self.scheduled, self._complete = scheduled, False
        self._socket.sendall(request)

    def answered(self) -> bool:
        self._parser.feed_data(self._socket.recv(1 << 16))
        return self._complete

    def on_message_complete(self) -> None:
        if (status := self._parser.get_status_code()) != 200:
            raise RuntimeError(f"the API answered {status}")
        self._complete = True


def waits(port: int, requests: Iterator[bytes], rate: int, seconds: float) -> np.ndarray:
    """Milliseconds for each request that was answered in the time given."""
    with ExitStack() as sockets:
        opened = (socket.create_connection((LOOPBACK, port)) for _ in range(CONNECTIONS))
        idle, busy = [Connection(sockets.enter_context(one)) for one in opened], []
        started, sent, found = time.perf_counter(), 0, []
        while (now := time.perf_counter()) < started + seconds:
            while idle and started + sent / rate <= now:
                busy.append(idle.pop())
                busy[-1].ask(next(requests), started + sent / rate)
                sent += 1
            pause = max(started + sent / rate - time.perf_counter(), 0) if idle else 0.1
            for connection in select.select(busy, [], [], pause)[0]:
                if connection.answered():
                    found.append(time.perf_counter() - connection.scheduled)
                    busy.remove(connection)
                    idle.append(connection)
    return 1000 * np.array(found)


def request(path: str, body: object = None) -> bytes:
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: {LOOPBACK}\r\n\r\n".encode()
    text = json.dumps(body)
    head = f"Host: {LOOPBACK}\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    return f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode()


def workloads(shop: Shop) -> Iterator[tuple[str, list[bytes], int, str]]:
    """What is asked, at which rate, and the target. Every user is asked for in turn."""
    ratings, draw = shop.ratings, np.random.default_rng(0)
    names = sorted({name for categories in shop.categories for name in categories})
    stored, filtered, anonymous = [], [], []
    for user in draw.permutation(len(ratings.user_ids)):
        path = f"/v1/users/{ratings.user_ids[user]}/recommendations"
        shown = ",".join(
            ratings.item_ids[at] for at in draw.integers(len(ratings.item_ids), size=10)
        )
        own = ratings.events[ratings.events["user"] == user][-20:][["item", "rating"]].tolist()
        history = [{"item_id": ratings.item_ids[item], "rating": value} for item, value in own]
        stored.append(request(path))
        query = urlencode({"category": draw.choice(names), "exclude": shown})
        filtered.append(request(f"{path}?{query}"))
        anonymous.append(request("/v1/recommendations", {"ratings": history}))
    yield "Stored lists", stored, 2000, "2,000/s, p99 under 10 ms"
    yield "Filtered lists", filtered, RANKED_RATE, "p99 under 15 ms"
    yield "Anonymous lists", anonymous, RANKED_RATE, "p99 under 15 ms"


def measure(api: psutil.Process, port: int, requests: list[bytes], rate: int) -> str:
    turns = cycle(requests)
    waits(port, turns, rate, WARM_SECONDS)
    before = sum(api.cpu_times()[:2])
    found = waits(port, turns, rate, SECONDS)
    cpu = (sum(api.cpu_times()[:2]) - before) / len(found)
    p50, p99 = np.percentile(found, [50, 99])
    most = len(waits(port, turns, 10**6, 2)) / 2
    return (
        f"{len(found) / SECONDS:,.0f}/s served, p50 {p50:.1f} ms, p99 {p99:.1f} ms, "
        f"{cpu * 1e6:.0f} µs of CPU each; at most {most:,.0f}/s"
    )


def main() -> None:
    shop, port = simulate_shop(EVENTS, end=now_ms()), free_port()
    with bench() as on, on.deployment(shop.ratings) as stack:
        stack.settings = stack.settings.model_copy(update={"http_port": port})
        stack.start("stream", "serve")
        entries = map(Item, shop.ratings.item_ids, shop.titles, shop.categories)
        Sender(stack.settings).send_items(entries)
        send(stack, shop.ratings)
        settle(stack)
        stack.child("train", "--once").run()
        if live := stack.store.models.live():
            stack.wait_until(lambda: stack.all_ranked_by(live[0]), pause=0.5)
        api = next(one for one in psutil.Process().children() if one.cmdline()[-1] == "serve")
        for what, requests, rate, target in workloads(shop):
            what += f" over HTTP at {rate:,}/s" + ("" if live else ", with no model")
            report(what, measure(api, port, requests, rate), target)


if __name__ == "__main__":
    main()
