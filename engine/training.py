"""One round of the trainer: fit a model, and let it through only if it is no worse."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from engine.config import RankingConfig, TrainingConfig
from engine.fitting import Fitted, fit_model
from engine.metrics import Values, ndcg, ranks
from engine.model import Model
from engine.ratings import Events, Ratings
from engine.replay import Replay
from engine.seqdmf.device import choose_device

FEWEST_RATINGS = 1000
_FEWEST_SHARED = 100
_FEWEST_HELD_OUT = 300  # on fewer, a useless model can tie with a good one
_MOST_HELD_OUT = 3000
_BACKFILLED = 1.25


@dataclass(frozen=True)
class Outcome:
    model: Model | None  # None if the live model should stay
    reason: str
    report: dict[str, Any]


def train(
    ratings: Ratings, ranking: RankingConfig, training: TrainingConfig, live: Model | None
) -> Outcome:
    """The latest ratings are held out from the new model, to compare it with the live one."""
    events, device = ratings.events, choose_device(training.device).type
    report = {"events": len(events), "device": device, "curve": [], "ndcg": None, "live_ndcg": None}
    seen = int(np.searchsorted(events["time"], live.trained_until, "right")) if live else 0
    # Many ratings that are older than the live model's latest, and yet new to it:
    backfilled = live is not None and seen > live.trained_on * _BACKFILLED
    later = len(events) - seen
    wanted = min(max(len(events) // 10, _FEWEST_HELD_OUT), _MOST_HELD_OUT)
    held_out = min(wanted, later if backfilled else later * 3 // 4)
    if shortfall := _shortfall(events, later, held_out):
        return Outcome(None, shortfall, report)
    stop = len(events) - held_out
    warm = live is not None and not backfilled and seen >= stop / 2
    replay = Replay(ratings, ranking)
    fitted = fit_model(replay, stop, training, live if warm else None, seen)
    return judge(replay, fitted, live, report | {"warm_start": warm})


def _shortfall(events: Events, later: int, held_out: int) -> str | None:
    if len(events) < FEWEST_RATINGS:
        return f"Too little data: {len(events)} ratings, and training needs {FEWEST_RATINGS}."
    raters = np.bincount(events["item"])
    if raters[raters > 1].sum() < _FEWEST_SHARED:
        return "No overlap: too few items have been rated by more than one user to learn from."
    if held_out < _FEWEST_HELD_OUT:
        return (
            f"Too little new data: {later} ratings are later than those that the "
            f"live model learned from, and a new one needs {_FEWEST_HELD_OUT * 4 // 3}."
        )
    return None


def judge(replay: Replay, fitted: Fitted, live: Model | None, report: dict[str, Any]) -> Outcome:
    """The promotion gate, on the events from the replay's position on."""
    curve = [asdict(epoch) for epoch in fitted.curve]
    report = report | {"curve": [row for row in curve if all(map(math.isfinite, row.values()))]}
    report["device_seconds"] = round(fitted.device_seconds, 1)
    try:
        fitted.model.check()
    except ValueError as error:
        return Outcome(None, f"Rejected: {error}.", report)
    new, old = _gains(replay, [fitted.model, live])
    report |= {"ndcg": float(new.mean()), "live_ndcg": float(old.mean()), "held_out": len(new)}
    scores = (
        f"NDCG@10 {new.mean():.4f} against {old.mean():.4f} for the "
        f"{'live model' if live else 'starting weights'}, on {len(new):,} held-out ratings."
    )
    # No allowance for noise: it would let quality ratchet down. An unlucky model costs one round.
    if new.mean() < old.mean():
        return Outcome(None, f"Rejected: {scores}", report)
    return Outcome(fitted.model, f"Accepted: {scores}", report)


def _gains(replay: Replay, models: list[Model | None]) -> list[Values]:
    events, switches = replay.ratings.events, [replay.switch_to(model) for model in models]
    asked = np.arange(replay.position, len(events))
    lists = np.empty((len(models), len(asked), 10), np.int32)
    for row, question in enumerate(replay.questions(asked)):
        for shown, switch in zip(lists, switches, strict=True):
            switch()
            shown[row] = replay.rank([question.user], 10, question.now).items[0]
    return [ndcg(ranks(shown, events["item"][asked]), 10) for shown in lists]
