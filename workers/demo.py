"""The demo: the whole loop on real servers in a temporary folder, told as it happens."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np

from engine.ratings import Events, Ratings
from engine.simulation import simulate_shop
from streams.clock import now_ms
from streams.following import Follower
from streams.messages import Item, Recommendations
from workers.display import console, plain, show_list, show_progress, show_table
from workers.files import items_beside, read_ratings
from workers.local.ports import free_port
from workers.local.stack import Stack, local_stack
from workers.sending import Sender, catalog_entries
from workers.settings import Settings

SIMULATED_EVENTS = 50_000
SHOWN_LIVE = 3
# With --keep the simulated shop goes on, for about half an hour.
LATER_EVENTS, LATER_RATE = 40_000, 20


@dataclass(frozen=True)
class Material:
    label: str
    ratings: Ratings
    items: list[Item]
    later: int  # how many of the last events are kept for after the summary


def run_demo(settings: Settings, file: Path | None, *, keep: bool) -> None:
    started = time.monotonic()
    material = _read(settings, file) if file else _simulate(settings, LATER_EVENTS * keep)
    own: dict[str, object] = {"rating_scale": material.ratings.scale, "refresh_rate": 100_000}
    if "http_port" not in settings.model_fields_set:
        own["http_port"] = free_port()
    console.print(f"{material.label}. Starting Kafka, Redis and a stream worker.")
    with (
        TemporaryDirectory(prefix="seqrec-demo-") as folder,
        local_stack(settings.model_copy(update=own), Path(folder), None, None) as stack,
    ):
        stack.start("stream")
        demo = Demo(stack, material)
        demo.play()
        demo.summarize(time.monotonic() - started)
        if keep:
            with suppress(KeyboardInterrupt):
                demo.stay_up()


def _read(settings: Settings, file: Path) -> Material:
    ratings = read_ratings(file, settings, settings.given_scale, skip_strays=True)
    items = catalog_entries(items_beside(file), settings)
    return Material(f"{len(ratings.events):,} ratings from {plain(file.name)}", ratings, items, 0)


def _simulate(settings: Settings, later: int) -> Material:
    shop = simulate_shop(SIMULATED_EVENTS + later, end=now_ms())
    items = list(map(Item, shop.ratings.item_ids, shop.titles, shop.categories))
    label = f"{SIMULATED_EVENTS:,} ratings from a simulated bookshop, with invented titles"
    return Material(label, shop.ratings, items, later)


class Demo:
    def __init__(self, stack: Stack, material: Material) -> None:
        self._stack, self._material, self._ratings = stack, material, material.ratings
        self._settings, self._sender = stack.settings, Sender(stack.settings)
        self._titles = {str(item.item_id): item.title for item in material.items if item.title}
        self._events = self._ratings.events[: len(self._ratings.events) - material.later]

    def play(self) -> None:
        # The last user's last ratings are kept back, to be shown one by one.
        live = np.flatnonzero(self._events["user"] == self._events["user"][-1])[-SHOWN_LIVE:]
        self._stream(np.delete(self._events, live))
        self._train()
        for at in live:
            self._show_live(self._events[at : at + 1])
        self._stack.wait_until(lambda: self._stack.status().caught_up)

    def summarize(self, seconds: float) -> None:
        status, lists = self._stack.status(), self._published()
        users = len(np.unique(self._events["user"]))
        console.print(f"\nSummary: {self._material.label}", style="bold")
        rows = [
            ("Ratings stored", f"{status.counts.events:,} of {len(self._events):,}"),
            ("Dead letters", f"{status.counts.dead_letters:,}"),
            ("Users with a list on the topic", f"{len(lists):,} of {users:,}"),
            ("Model", f"version {status.model_version}" if status.model_version else "none"),
            ("Time", f"{seconds:.0f} s"),
        ]
        show_table(["", ""], rows)

    def stay_up(self) -> None:
        self._stack.start("serve", "train")
        settings = self._settings
        console.print(
            f"\nDashboard: {self._stack.dashboard}",
            f"Other commands: --kafka {settings.kafka} --redis {settings.redis.get_secret_value()}",
            "Ctrl-C stops everything and removes the folder.",
            sep="\n",
            soft_wrap=True,
        )
        later = self._ratings.events[len(self._events) :]
        for _ in self._sender.send_events(self._ratings, later, LATER_RATE):
            self._stack.supervise()
        self._stack.wait_until(lambda: False, pause=0.5)

    def _stream(self, events: Events) -> None:
        started = time.monotonic()
        self._sender.send_items(self._material.items)
        show_progress("Streaming", len(events), self._sender.send_events(self._ratings, events))
        self._stack.wait_until(lambda: self._stack.status().caught_up)
        seconds = time.monotonic() - started
        console.print(f"Stored {len(events):,} ratings and published lists in {seconds:.1f} s.")

    def _train(self) -> None:
        console.print("Training SeqDMF and the ranker.")
        self._stack.child("train", "--once").run()
        for version in self._stack.store.models.versions():
            console.print(f"Version {version.number} is {version.state}. {version.reason}")
        if live := self._stack.store.models.live():
            self._stack.wait_until(lambda: self._stack.all_ranked_by(live[0]), pause=0.5)

    def _show_live(self, event: Events) -> None:
        user_id = self._ratings.user_ids[event["user"][0]]
        item_id = self._ratings.item_ids[event["item"][0]]
        with closing(Follower(self._settings, self._settings.recommendations_topic)) as follower:
            sent_at = now_ms()
            list(self._sender.send_events(self._ratings, event))
            message = next(self._lists_of(user_id, follower))
        title, wait = (
            self._titles.get(item_id, item_id),
            message.generated_at.timestamp() * 1000 - sent_at,
        )
        said = f"{user_id} rates {title} {event['rating'][0]:g}. A new list, {wait:.0f} ms later:"
        console.print("\n" + plain(said))
        show_list(message, self._titles)

    def _lists_of(self, user_id: str, follower: Follower) -> Iterator[Recommendations]:
        while True:
            self._stack.supervise()
            if (record := follower.poll(0.2)) is not None and record.key() == user_id.encode():
                yield msgspec.json.decode(record.value() or b"", type=Recommendations)

    def _published(self) -> set[bytes | None]:
        topic = self._settings.recommendations_topic
        with closing(Follower(self._settings, topic, from_start=True)) as follower:
            return {record.key() for record in follower.to_end()}
