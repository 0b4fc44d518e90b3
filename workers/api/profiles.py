"""What is known about one user: their ratings and their neighbors."""

import numpy as np
from numpy.typing import NDArray

from engine.ratings import Events, Kind
from engine.sequences import fold
from streams.clock import now_ms, to_datetime
from streams.rendering import as_sent
from streams.store import Store
from streams.store.lists import NEIGHBORS
from workers.api.mirror import Mirror
from workers.api.shapes import History, Neighbor, Neighbors, StoredRating


class Profiles:
    """Every method blocks. `neighbors` may need the replica."""

    def __init__(self, store: Store, mirror: Mirror) -> None:
        self._store, self._mirror = store, mirror

    def entries(self, user_id: str) -> Events:
        """The user's ratings and views, oldest first."""
        entries = fold(self._store.sequences.log(self._store.lists.read(user_id).user))
        return entries.compress(entries["kind"] != Kind.UNRATE)

    def history(self, user_id: str) -> History:
        return History(self.ratings(self.entries(user_id)))

    def ratings(self, entries: Events) -> list[StoredRating]:
        ids = self._store.sequences.item_ids(entries["item"].tolist())
        values = as_sent(entries["rating"])
        times = map(to_datetime, entries["time"].tolist())
        implicit = (entries["kind"] == Kind.IMPLICIT).tolist()
        return list(map(StoredRating, ids, values, times, implicit))

    def neighbors(self, user_id: str) -> Neighbors:
        """The stored set while it is current and full, else one that is searched for now."""
        state = self._store.lists.read(user_id)
        if state.record is not None and not state.due:
            stored = self._named(state.record["neighbors"][0], state.record["similarities"][0])
            if len(stored) == NEIGHBORS:
                return Neighbors(stored)
        with self._mirror.current() as replica:
            lists = replica.recommender.rank([state.user], 1, now_ms())
        return Neighbors(self._named(lists.neighbors[0], lists.similarities[0]))

    def _named(self, users: NDArray[np.int32], similarities: NDArray[np.float32]) -> list[Neighbor]:
        """Padding and forgotten users have no id, and so drop out."""
        ids = self._store.sequences.user_ids(users.tolist())
        return [
            Neighbor(user_id, round(similarity, 6))
            for user_id, similarity in zip(ids, similarities.tolist(), strict=True)
            if user_id
        ]
