"""`python -m benchmarks.paper OUT --data FOLDER` prints the table of docs/paper.md."""

from pathlib import Path
from typing import Annotated

import typer

from benchmarks.data_sets import DataFolder, path_of
from benchmarks.paper.plots import plot_comparison, plot_sweeps
from benchmarks.paper.split import Split
from benchmarks.paper.study import Study
from engine.errors import SeqrecError
from engine.metrics import Estimate

_COLUMNS = {
    "mae": "MAE",
    "rmse": "RMSE",
    "sampled hr@10": "HR@10 of 100",
    "sampled ndcg@10": "NDCG@10 of 100",
    "catalog hr@10": "HR@10, catalog",
    "catalog ndcg@10": "NDCG@10, catalog",
}


def main(
    out: Annotated[Path, typer.Argument(file_okay=False, help="Gets the plots and results.json.")],
    data: DataFolder,
) -> None:
    """Reproduce the SeqDMF paper on Epinions. Results that OUT already holds are not run again."""
    try:
        split = Split.of(path_of(data, "epinions"))
    except SeqrecError as error:
        raise typer.BadParameter(str(error), param_hint="--data") from error
    out.mkdir(parents=True, exist_ok=True)
    study = Study(split, out / "results.json")
    results = study.comparison()
    models = {title: result["figures"] for title, result in results.items()}
    print("| model |", " | ".join(_COLUMNS.values()), "|\n|---|" + "---|" * len(_COLUMNS))
    for title, figures in models.items():
        cells = (
            f"{Estimate(*figures[name]):.{4 if 'catalog' in name else 3}f}"
            if name in figures
            else ""
            for name in _COLUMNS
        )
        print(f"| {title} |", " | ".join(cells), "|")
    for title, result in results.items():
        print(f"{title}: {result['settings']}")
    plot_comparison(models, out / "paper-comparison.png")
    plot_sweeps(study.sweeps(), out / "paper-sweeps.png")


if __name__ == "__main__":
    typer.run(main)
