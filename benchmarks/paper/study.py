"""Which models are fitted, how their settings are chosen, and the paper's sweeps."""

import json
import sys
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

from benchmarks.paper import libraries, models
from benchmarks.paper.scoring import Figures, Predictor, measure, rating_figures
from benchmarks.paper.split import Split

Settings = dict[str, Any]
Fitter = Callable[..., Predictor]

PAPER, DMF = "SeqDMF, paper", "DMF (λ = 0)"
SWEPT_EPOCHS = 30
SWEEPS: dict[str, dict[float, Settings]] = {
    "layers": {depth: {"layers": [256, 128, 64, 32][-depth:]} for depth in (1, 2, 3, 4)},
    "output width": {width: {"layers": [4 * width, 2 * width, width]} for width in (8, 16, 32, 64)},
    "δ": {delta: {"delta": delta} for delta in (0, 1, 2, 4)},
    "λ": {weight: {"neighbor_weight": weight} for weight in (0, 0.01, 0.1, 1, 10)},
    "seed": {seed: {"seed": seed} for seed in range(3)},
}


def grid(**choices: list[Any]) -> list[Settings]:
    return [dict(zip(choices, values, strict=True)) for values in product(*choices.values())]


class Study:
    """Each result is written to `journal` as it comes, and a run takes up where one stopped."""

    def __init__(self, split: Split, journal: Path) -> None:
        self._split, self._sample, self._journal = split, split.sample(), journal
        self._done = json.loads(journal.read_text()) if journal.exists() else {}
        self._paper = self._choose_for_paper()

    def comparison(self) -> dict[str, dict[str, Any]]:
        """By model: the settings that did best on validation, and its figures on the test part."""
        masked = {
            "form": ["masked"],
            "rate": [0.01],
            "table_rate": [0.002],
            "neighbor_weight": [0.01],
        }
        clusters = [{"n_cltr_u": count, "n_cltr_i": count} for count in (1, 3)]
        pmf = grid(learning_rate=[0.002], max_iter=[10, 25], lambda_reg=[0.001, 0.01])
        contenders: dict[str, tuple[Fitter, list[Settings], str]] = {
            PAPER: (models.rating_form, [self._paper], "mae"),
            DMF: (models.rating_form, [self._paper | {"neighbor_weight": 0}], "mae"),
            "SeqDMF, ours, squared error": (
                models.rating_form,
                grid(**masked, epochs=[4, 6]),
                "rmse",
            ),
            "SeqDMF, ours, absolute error": (
                models.rating_form,
                grid(**masked, epochs=[6], error=["absolute"]),
                "mae",
            ),
            "SeqDMF, ours, ranking": (models.ranking_form, [{}], ""),
            "Pearson filtering": (models.pearson, grid(count=[20, 500]), "mae"),
            "NeuMF": (libraries.neumf, [self._choose_for_neumf()], ""),
            "PMF (for SPMF)": (libraries.pmf, pmf, "mae"),
            "Co-clustering (for CBCF)": (libraries.co_clustering, clusters, "mae"),
            "Popularity": (models.popularity, [{}], ""),
            "Global mean": (models.global_mean, [{}], ""),
        }
        return {
            title: self._once([title, entry[1]], partial(self._contend, *entry))
            for title, entry in contenders.items()
        }

    def sweeps(self) -> dict[str, dict[float, Figures]]:
        """The paper's form on the sample's validation ratings, one setting changed at a time."""
        swept = {
            name: {
                value: self._trial(models.rating_form, self._paper | change)
                for value, change in points.items()
            }
            for name, points in SWEEPS.items()
        }
        return swept | {
            "epochs": dict(enumerate(self._once(["epochs", self._paper], self._by_epoch), 1))
        }

    def _choose_for_paper(self) -> Settings:
        def error(settings: Settings) -> float:
            return self._trial(models.rating_form, settings)["mae"][0]

        fixed = {"layers": [128, 64, 32], "delta": 1, "neighbor_weight": 0.1, "seed": 0}
        steps = grid(rate=[0.001, 0.003, 0.01], l2=[0.001, 0.02])
        best = min((fixed | step | {"table_rate": step["rate"]} for step in steps), key=error)
        return min((best | change for weight, change in SWEEPS["λ"].items() if weight), key=error)

    def _choose_for_neumf(self) -> Settings:
        return max(
            grid(lr=[0.001, 0.005], num_epochs=[3, 8]),
            key=lambda settings: self._trial(libraries.neumf, settings)["sampled ndcg@10"][0],
        )

    def _contend(self, fit: Fitter, candidates: list[Settings], error: str) -> dict[str, Any]:
        split = self._split
        fitted = [fit(split, **settings) for settings in candidates]
        errors = [
            rating_figures(model, split, split.validation)[error][0] if error else 0
            for model in fitted
        ]
        best = errors.index(min(errors))
        figures = measure(fitted[best], split, split.test)
        return {"settings": candidates[best], "validation": errors, "figures": figures}

    def _trial(self, fit: Fitter, settings: Settings) -> Figures:
        sample = self._sample
        return self._once(
            [fit.__name__, settings],
            lambda: measure(fit(sample, **settings), sample, sample.validation),
        )

    def _by_epoch(self) -> list[Figures]:
        epochs = models.rating_form_epochs(self._sample, **self._paper, epochs=SWEPT_EPOCHS)
        return [measure(model, self._sample, self._sample.validation) for model in epochs]

    def _once(self, inputs: list[Any], work: Callable[[], Any]) -> Any:
        key = json.dumps(inputs, sort_keys=True, ensure_ascii=False)
        if key not in self._done:
            print(f"Running {key}", file=sys.stderr)
            self._done[key] = work()
            self._journal.write_text(json.dumps(self._done))
        return self._done[key]
