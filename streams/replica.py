"""A process's own recommender, loaded from Redis and kept current from the change feed."""

import numpy as np
import structlog

from engine.config import RankingConfig
from engine.ratings import Kind
from engine.recommender import Recommender
from engine.recommender import warm_up as warm_up_engine
from streams.catalog import Catalog
from streams.live_model import LiveModel, Loaded
from streams.store import Store
from streams.store.entries import pack_log, unpack_logs
from streams.store.sequences import Changes, FeedBrokenError, Place

NOWHERE = Place(0, "not loaded")

log = structlog.get_logger()


def warm_up() -> None:
    """Compile or load every kernel of the live path, so that no event waits for one."""
    warm_up_engine()
    pack_log(unpack_logs(0, []))


class Replica:
    """One thread at a time may use it."""

    def __init__(self, config: RankingConfig, store: Store) -> None:
        warm_up()
        self._config, self._sequences = config, store.sequences
        self.live_model = LiveModel(store.models)
        self.place = NOWHERE
        # Counts the changes after which stored lists may hold an item or a user that must go.
        self.removals = 0
        self.sync()

    @property
    def model_version(self) -> int:
        """0 while there is no model."""
        return self._model.version if self._model else 0

    def sync(self) -> None:
        """Catch up with Redis."""
        self.follow(self.live_model.latest, None)

    def follow(self, latest: Loaded | None, changes: Changes | None) -> None:
        """As `sync`, for a caller who has read the feed after `place`.

        They take the `latest` model first, so that the changes bring every item that it knows.
        """
        while True:
            try:
                self._load() if self.place is NOWHERE else self._apply(changes)
                break
            except FeedBrokenError:
                log.warning("reloading: Redis went back in time, or its feed is far ahead")
                self.place = NOWHERE
        if latest is not self._model:
            self._model: Loaded | None = latest
            self.recommender.use(latest.model if latest else None, self.catalog.numbers)

    def _load(self) -> None:
        # The old state goes first, so that two are never in memory.
        self.recommender, self.catalog, self._model = Recommender(self._config), Catalog(), None
        _, end = self._sequences.snapshot(self.recommender.load)
        self._update_catalog(end, list(range(end.item_count)))
        self.place = end.place
        self.removals += 1
        log.info("loaded", users=end.user_count, items=end.item_count)

    def _apply(self, changes: Changes | None) -> None:
        changes = changes or self._sequences.changes(self.place)
        self._update_catalog(changes, changes.items)
        if len(changes.events):
            self.recommender.apply(changes.events)
            self.removals += Kind.FORGET in changes.events["kind"].tobytes()
        self.place = changes.place

    def _update_catalog(self, changes: Changes, changed: list[int]) -> None:
        known = len(self.catalog.ids)
        if changes.item_count > known:
            self.catalog.add_ids(self._sequences.item_ids(range(known, changes.item_count)))
        if changed and (entries := self._sequences.catalog(changed)):
            self.catalog.update(entries)
            available = np.array([entry.available for entry in entries.values()])
            self.recommender.set_available(np.fromiter(entries, np.int32), available)
            self.removals += not available.all()
