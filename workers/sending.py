"""Sends a data set to Kafka, as a producer would."""

import time
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from engine.ratings import Events, Ratings
from streams.decoding import FIRST_EPOCH_MS, RatingCodec
from streams.messages import Item, Rating
from streams.outbox import Outbox, Record
from streams.rendering import as_sent
from workers.files import read_items
from workers.settings import Settings

CHUNK = 100_000


def catalog_entries(file: Path | None, settings: Settings) -> list[Item]:
    found = read_items(file, settings) if file else []
    return [Item(one.item_id, one.title or None, one.categories, one.available) for one in found]


class Sender:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._codec = RatingCodec(settings, settings.rating_scale)
        self._outbox = Outbox(settings, linger_ms=2)

    def send_items(self, items: Iterable[Item]) -> None:
        records = (Record(str(item.item_id).encode(), msgspec.json.encode(item)) for item in items)
        self._outbox.send(self._settings.items_topic, records)

    def send_events(
        self, ratings: Ratings, events: Events, rate: float | None = None
    ) -> Iterator[int]:
        """Yields how many events Kafka has just acknowledged. `rate` is in events a second."""
        started, sent = time.monotonic(), 0
        while sent < len(events):
            count = CHUNK
            if rate:
                time.sleep(max(started + sent / rate - time.monotonic(), 0))
                count = min(max(int((time.monotonic() - started) * rate) - sent, 0) + 1, CHUNK)
            chunk = events[sent : sent + count]
            self._outbox.send(self._settings.ratings_topic, self._records(ratings, chunk))
            sent += len(chunk)
            yield len(chunk)

    def _records(self, ratings: Ratings, events: Events) -> Iterator[Record]:
        users = [ratings.user_ids[user] for user in events["user"].tolist()]
        items = [ratings.item_ids[item] for item in events["item"].tolist()]
        times = [at if at >= FIRST_EPOCH_MS else at / 1000 for at in events["time"].tolist()]
        values = map(
            self._codec.encode, map(Rating, users, items, as_sent(events["rating"]), times)
        )
        return map(Record, map(str.encode, users), values)
