"""An evaluation's lists, reduced to figures for each segment and model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from engine import metrics
from engine.arrays import Numbers
from engine.evaluation import Evaluation
from engine.metrics import Estimate
from engine.protocol import periods, segments
from engine.ratings import Ratings

SEGMENT_TITLES = {
    "all": "All events",
    "liked": "Liked events",
    "new_users": "New users",
    "returning_users": "Returning users",
}


@dataclass(frozen=True)
class Segment:
    title: str
    events: int
    users: int
    models: dict[str, dict[str, Estimate]]  # by model, then metric; empty without events
    gain: Estimate | None  # seqrec's NDCG less trending's, paired

    @property
    def size(self) -> str:
        return f"{self.events:,} from {self.users:,} user{'s' * (self.users != 1)}"

    @property
    def verdict(self) -> str:
        if self.gain is None:
            return "The test period has no such event."
        if self.gain.above_zero or self.gain.below_zero:
            side = "ahead of" if self.gain.above_zero else "behind"
            return f"seqrec is {side} trending: NDCG {self.gain:+.3f}."
        return f"seqrec and trending cannot be told apart: NDCG {self.gain:+.3f}."


@dataclass(frozen=True)
class Summary:
    ratings: Ratings
    top_n: int
    depth: int
    segments: dict[str, Segment]
    hit_rates: dict[str, list[float]]  # by model: HR@1 to HR@depth
    by_period: dict[str, Segment]  # by the span of the file, in percent

    @property
    def metric_titles(self) -> dict[str, str]:
        return {
            f"hr@{self.top_n}": f"HR@{self.top_n}",
            f"ndcg@{self.top_n}": f"NDCG@{self.top_n}",
            "mrr": "MRR",
            "coverage": "Coverage",
            "mae": "MAE",
        }

    @property
    def data_line(self) -> str:
        return (
            f"{len(self.ratings.events):,} ratings on a scale of {self.ratings.scale}, "
            f"{len(self.ratings.user_ids):,} users, {len(self.ratings.item_ids):,} items."
        )


def summarize(ratings: Ratings, evaluation: Evaluation, top_n: int) -> Summary:
    asked, count = evaluation.asked, len(ratings.events)
    events = ratings.events[asked]
    ranks = {name: metrics.ranks(lists, events["item"]) for name, lists in evaluation.lists.items()}

    def segment(title: str, chosen: NDArray[np.bool_]) -> Segment:
        if not chosen.any():
            return Segment(title, 0, 0, {}, None)
        users, models = events["user"][chosen], {}
        for name, lists in evaluation.lists.items():
            reach = metrics.coverage(lists[chosen, :top_n], users, len(ratings.item_ids))
            models[name] = _accuracy(ranks[name][chosen], users, top_n) | {"coverage": reach}
        for name, predicted in evaluation.predicted.items():
            errors = np.abs(predicted.astype(np.float64) - events["rating"])
            models.setdefault(name, {})["mae"] = metrics.mean(errors[chosen], users)
        ours, theirs = (metrics.ndcg(ranks[name][chosen], top_n) for name in ("seqrec", "trending"))
        gain = metrics.difference(ours, theirs, users)
        return Segment(title, len(users), len(np.unique(users)), models, gain)

    depth = evaluation.lists["seqrec"].shape[1]
    spans = {
        f"{100 * p.start / count:.0f}–{p.stop / count:.0%}": (p.start <= asked) & (asked < p.stop)
        for p in periods(count)
    }
    return Summary(
        ratings,
        top_n,
        depth,
        {key: segment(SEGMENT_TITLES[key], mask[asked]) for key, mask in segments(ratings).items()},
        {name: _hit_rates(places, depth) for name, places in ranks.items()},
        {span: segment(span, chosen) for span, chosen in spans.items() if chosen.any()},
    )


def _accuracy(ranks: metrics.Values, users: Numbers, top_n: int) -> dict[str, Estimate]:
    return {
        f"hr@{top_n}": metrics.mean(metrics.hits(ranks, top_n), users),
        f"ndcg@{top_n}": metrics.mean(metrics.ndcg(ranks, top_n), users),
        "mrr": metrics.mean(metrics.reciprocal(ranks), users),
    }


def _hit_rates(ranks: metrics.Values, depth: int) -> list[float]:
    return [float(metrics.hits(ranks, n).mean()) for n in range(1, depth + 1)]
