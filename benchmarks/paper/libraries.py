"""The paper's rivals, from libraries. PMF stands in for SPMF, and co-clustering for CBCF."""

from collections import defaultdict
from collections.abc import Iterator

import cornac
import numpy as np
import surprise

from benchmarks.paper.scoring import Predictor
from benchmarks.paper.split import Split
from engine.seqdmf.device import fast_math

_NEUMF_STEPS_IN_EPOCH = 100
_PMF_FACTORS = 10


class _Dataset(cornac.data.Dataset):
    @classmethod
    def of(cls, split: Split) -> "_Dataset":
        users, items = (
            {number: number for number in range(count)} for count in (split.users, split.items)
        )
        train = split.train
        columns = (
            train["user"].astype(int),
            train["item"].astype(int),
            train["rating"].astype(float),
        )
        return cls(split.users, split.items, users, items, columns, seed=0)

    def uir_iter(
        self, batch_size: int, shuffle: bool, binary: bool, num_zeros: int
    ) -> Iterator[tuple[np.ndarray, ...]]:
        """Cornac's batches with sampled zeros, which it draws one by one in Python."""
        for users, items, ratings in super().uir_iter(batch_size, shuffle, binary):
            askers = users.repeat(num_zeros)
            zeros, clashes = np.empty_like(askers), np.arange(len(askers))
            while len(clashes):
                zeros[clashes] = self.rng.randint(self.num_items, size=len(clashes))
                clashes = clashes[self.matrix[askers[clashes], zeros[clashes]].A1 > 0]
            yield np.r_[users, askers], np.r_[items, zeros], np.r_[ratings, np.zeros_like(zeros)]


def neumf(split: Split, **settings: object) -> Predictor:
    """It learns which items were rated, not how, so it predicts no rating."""
    batch = len(split.train) // _NEUMF_STEPS_IN_EPOCH
    model = cornac.models.NeuMF(
        backend="pytorch", batch_size=batch, verbose=False, seed=0, **settings
    )
    with fast_math(threads=1):
        model.fit(_Dataset.of(split))
    return Predictor(model.score)


def pmf(split: Split, **settings: object) -> Predictor:
    """PMF has no biases, so its factors start where their product is the mean rating.

    From Cornac's own start, near zero, it does no better than the global mean on sparse data.
    """
    random, level = np.random.default_rng(0), (split.train["rating"].mean() / _PMF_FACTORS) ** 0.5
    rows = {"U": split.users, "V": split.items}
    start = {
        side: random.normal(level, 0.01, (count, _PMF_FACTORS)) for side, count in rows.items()
    }
    model = cornac.models.PMF(_PMF_FACTORS, variant="linear", init_params=start, seed=0, **settings)
    model.fit(_Dataset.of(split))
    return Predictor(model.score, lambda users, items: (model.U[users] * model.V[items]).sum(1))


def co_clustering(split: Split, **settings: object) -> Predictor:
    users, user_rows = np.unique(split.train["user"], return_inverse=True)
    items, item_rows = np.unique(split.train["item"], return_inverse=True)
    by_user, by_item = defaultdict(list), defaultdict(list)
    for user, item, rating in zip(
        user_rows.tolist(), item_rows.tolist(), split.train["rating"].tolist(), strict=True
    ):
        by_user[user].append((item, rating))
        by_item[item].append((user, rating))
    trainset = surprise.Trainset(
        by_user, by_item, len(users), len(items), len(split.train), split.scale, {}, {}
    )
    model = surprise.CoClustering(random_state=0, **settings).fit(trainset)
    user_row, item_row = np.zeros(split.users, int), np.zeros(split.items, int)
    user_row[users], item_row[items] = np.arange(len(users)), np.arange(len(items))
    user_cluster, item_cluster = model.cltr_u[user_row], model.cltr_i[item_row]
    user_shift = model.user_mean[user_row] - model.avg_cltr_u[user_cluster]
    item_shift = model.item_mean[item_row] - model.avg_cltr_i[item_cluster]

    seen_users, seen_items = (
        users[user_row] == np.arange(split.users),
        items[item_row] == np.arange(split.items),
    )

    def estimate(users: np.ndarray | int, items: np.ndarray | slice) -> np.ndarray:
        """`model.estimate`, for many pairs at once."""
        together = model.avg_cocltr[user_cluster[users], item_cluster[items]]
        seen = seen_users[users] & seen_items[items]
        return np.where(
            seen, together + user_shift[users] + item_shift[items], trainset.global_mean
        )

    return Predictor(lambda user: estimate(user, slice(None)), estimate)
