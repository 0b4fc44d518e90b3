"""Goes over the stored lists, and makes users due whose list has gone wrong or grown old."""

import time
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from streams.clock import now_ms
from streams.config import PublishConfig
from streams.replica import Replica
from streams.store.lists import ListRecords, Lists

# A pass for old lists takes about this share of the publisher's time, and then rests.
SHARE_OF_TIME = 0.05
REST_SECONDS = 2.0


class Refresher:
    """Keeps nothing in Redis: whoever takes over a shard goes over all of it again."""

    def __init__(self, config: PublishConfig, lists: Lists, replica: Replica) -> None:
        self._config, self._lists, self._replica = config, lists, replica
        self._checked: tuple[list[int], int] | None = None
        self._urgent: Iterator[int] = iter(())
        self._gradual: Iterator[int] = iter(())
        self._resume_at = 0.0
        self._available = 0
        self._grew_at = 0

    def step(self, shards: list[int], removals: int) -> bool:
        """Do a few milliseconds' work. True if there is more that must not wait."""
        # A pass that an error has ended looks finished, so it counts as checked only until then.
        checked, self._checked = self._checked, None
        if next(self._urgent, None) is not None:
            self._checked = checked
            return True
        self._checked = (shards, removals)
        if checked != self._checked:
            self._urgent = self._sweep(shards, self._wrong)
            return True
        self._step_gradually(shards)
        return False

    def _step_gradually(self, shards: list[int]) -> None:
        started = time.monotonic()
        if started < self._resume_at:
            return
        if (available := int(self._replica.recommender.available.sum())) != self._available:
            self._available, self._grew_at = available, now_ms()
        marked = 0
        for count in self._gradual:
            marked += count
            if time.monotonic() - started > 0.002:
                rest = (time.monotonic() - started) / SHARE_OF_TIME
                break
        else:
            self._gradual, rest = self._sweep(shards, self._old), REST_SECONDS
        self._resume_at = started + max(rest, marked / self._config.refresh_rate)

    def _sweep(
        self, shards: list[int], outdated: Callable[[ListRecords], NDArray[np.bool_]]
    ) -> Iterator[int]:
        for users, records in self._lists.scan(shards):
            if stale := users[outdated(records)].tolist():
                self._lists.refresh(stale)
            yield len(stale)

    def _wrong(self, records: ListRecords) -> NDArray[np.bool_]:
        """Lists that hold a withdrawn item, or whose neighbors include a forgotten user."""
        recommender = self._replica.recommender
        items, neighbors = records["items"], records["neighbors"]
        # Padding, and items that this replica has yet to hear of, read the appended last place.
        available = np.append(recommender.available, True)
        withdrawn = ~available[np.minimum(items, len(available) - 1)]
        sizes = recommender.history_sizes(np.maximum(neighbors, 0).ravel()).reshape(neighbors.shape)
        return np.asarray(withdrawn.any(axis=1) | ((sizes == 0) & (neighbors >= 0)).any(axis=1))

    def _old(self, records: ListRecords) -> NDArray[np.bool_]:
        config, now, made_at = self._config, now_ms(), records["revision"] // 1000
        fillable = (records["items"][:, -1] < 0) & (made_at < self._grew_at)
        outdated = (
            (made_at < now - config.max_list_age * 1000)
            | (records["model_version"] != self._replica.model_version)
            | (records["length"] != config.top_n)
        )
        active = records["active_at"] > now - config.active_days * 86_400_000
        return np.asarray(fillable | (outdated & active) | self._wrong(records))
