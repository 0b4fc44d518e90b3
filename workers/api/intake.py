"""Events that arrive over HTTP: checked as a stream worker checks them, then sent to Kafka."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import astuple, replace

from engine.ratings import Kind
from streams.clock import now_ms
from streams.decoding import BadRecordError, RatingCodec, Row
from streams.messages import Rating
from streams.outbox import Outbox, Record
from streams.store import Store
from workers.api.mirror import Mirror
from workers.api.shapes import Accepted, Events, Visit


class Intake:
    """`accept` and `forget` block until Kafka has answered."""

    def __init__(self, store: Store, mirror: Mirror) -> None:
        self._store, self._mirror = store, mirror
        self._outbox = Outbox(mirror.settings)

    def accept(self, events: Events) -> Accepted:
        return self._send(events if isinstance(events, list) else [events])

    def forget(self, user_id: str) -> Accepted:
        # Forgetting reaches back from its own time, and a producer's clock may run ahead of ours.
        times = self._store.sequences.log(self._store.lists.read(user_id).user)["time"]
        latest = int(times.max(initial=now_ms()))
        return self._send([Rating(user_id, timestamp=latest, type="forget_user")])

    def rows(self, history: list[Visit]) -> list[Row]:
        """An anonymous history, which is sent nowhere."""
        codec, now, rows = self._codec(), now_ms(), []
        for index, visit in enumerate(history):
            with _naming(index):
                row = codec.row(Rating("anonymous", *astuple(visit)), now, now)
                if row and row[-1] == Kind.FORGET:
                    raise BadRecordError("an anonymous history has no user to forget")
            rows += [row] if row else []
        return rows

    def _send(self, events: list[Rating]) -> Accepted:
        """Nothing is sent unless every event is sound."""
        codec, now, records = self._codec(), now_ms(), []
        for index, event in enumerate(events):
            # With its own time, an event keeps its place if it is ever copied to another topic.
            value = codec.encode(
                replace(event, timestamp=now) if event.timestamp is None else event
            )
            with _naming(index):
                row = codec.decode(value, now, now)
            records.append(Record(str(event.user_id).encode(), value, time=now))
            # A removal wins a tie, so what follows it in the array has to be later.
            now += bool(row and row[5] >= Kind.UNRATE)
        return Accepted(self._outbox.send(self._mirror.settings.ratings_topic, records))

    def _codec(self) -> RatingCodec:
        settings = self._mirror.settings
        return RatingCodec(settings, settings.rating_scale)


@contextmanager
def _naming(index: int) -> Iterator[None]:
    try:
        yield
    except BadRecordError as error:
        raise BadRecordError(f"The event at index {index}: {error}") from None
