"""The plots of docs/paper.md."""

from pathlib import Path

from matplotlib.figure import Figure

from benchmarks.paper.scoring import LENGTHS, Figures

_PANELS = {
    "sampled hr": "HR@n, among 100 items",
    "sampled ndcg": "NDCG@n, among 100 items",
    "mae": "MAE, each user's top n",
    "catalog hr": "HR@n, whole catalog",
    "catalog ndcg": "NDCG@n, whole catalog",
}
_SWEPT = {"sampled hr@10": "HR@10, among 100", "mae": "MAE"}


def plot_comparison(models: dict[str, Figures], path: Path) -> None:
    figure = Figure((10, 5.6), layout="constrained")
    *panels, corner = figure.subplots(2, 3).flat
    lines = {}
    for axes, (measure, heading) in zip(panels, _PANELS.items(), strict=True):
        for number, (title, figures) in enumerate(models.items()):
            if f"{measure}@1" in figures:
                values = [figures[f"{measure}@{n}"][0] for n in LENGTHS]
                style = "-" if "DMF" in title else "--"
                color = f"C{number}" if number < 10 else "black"
                (lines[title],) = axes.plot(LENGTHS, values, style, color=color)
        axes.set(title=heading, xlabel="n")
        axes.grid(alpha=0.3)
    corner.axis("off")
    corner.legend([lines[title] for title in models], models, loc="center", frameon=False)
    figure.savefig(path, dpi=90)


def plot_sweeps(sweeps: dict[str, dict[float, Figures]], path: Path) -> None:
    """The band is the range that three seeds span at the chosen settings."""
    figure = Figure((11, 4.2), layout="constrained")
    names = ["layers", "output width", "epochs", "δ", "λ"]
    rows = figure.subplots(len(_SWEPT), len(names), sharex="col", sharey="row")
    for row, (measure, heading) in zip(rows, _SWEPT.items(), strict=True):
        seeds = [figures[measure][0] for figures in sweeps["seed"].values()]
        row[0].set_ylabel(heading)
        for axes, name in zip(row, names, strict=True):
            points = sweeps[name]
            labels = list(points) if name == "epochs" else [f"{value:g}" for value in points]
            axes.axhspan(min(seeds), max(seeds), color="0.85")
            axes.plot(labels, [figures[measure][0] for figures in points.values()], ".-")
            axes.grid(alpha=0.3)
    rows[-1, 0].set_ylim(0.82, 0.96)  # one layer and one epoch lie far above
    for axes, name in zip(rows[-1], names, strict=True):
        axes.set_xlabel(name)
    figure.savefig(path, dpi=90)
