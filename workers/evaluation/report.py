"""The summary as one HTML page that loads nothing else."""

import base64
import io

from jinja2 import Environment, PackageLoader, StrictUndefined
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from workers.evaluation.summary import Summary

WIDTH_INCHES = 9.5


def as_html(summary: Summary, file_name: str) -> str:
    pages = Environment(
        loader=PackageLoader("workers.evaluation", "."), autoescape=True, undefined=StrictUndefined
    )
    return pages.get_template("report.html").render(
        summary=summary,
        file_name=file_name,
        by_segment=_data_url(_by_segment(summary)),
        curves=_data_url(_curves(summary)),
    )


def _by_segment(summary: Summary) -> Figure:
    names = list(summary.hit_rates)
    segments = [segment for segment in summary.segments.values() if segment.events]
    figure = Figure((WIDTH_INCHES, 1 + 0.33 * len(names)), layout="constrained")
    panels = figure.subplots(1, len(segments), sharey=True, squeeze=False)[0]
    for axes, segment in zip(panels, segments, strict=True):
        figures = [segment.models[name][f"ndcg@{summary.top_n}"] for name in names]
        axes.barh(
            names,
            [estimate.value for estimate in figures],
            xerr=[estimate.margin or 0 for estimate in figures],
            color=[f"C{number}" for number in range(len(names))],
        )
        axes.set(title=segment.title, xlabel=f"NDCG@{summary.top_n}", xlim=(0, None))
    panels[0].invert_yaxis()
    return figure


def _curves(summary: Summary) -> Figure:
    figure = Figure((WIDTH_INCHES, 3.6), layout="constrained")
    by_length, by_period = figure.subplots(1, 2)
    metric = f"ndcg@{summary.top_n}"
    for name, rates in summary.hit_rates.items():
        width = 2.6 if name == "seqrec" else 1.3
        by_length.plot(range(1, len(rates) + 1), rates, label=name, linewidth=width)
        values = [period.models[name][metric].value for period in summary.by_period.values()]
        by_period.plot(list(summary.by_period), values, marker="o", linewidth=width)
    _label(by_length, "As lists grow", "List length n", "HR@n")
    _label(by_period, "Over time", "Part of the file", summary.metric_titles[metric])
    figure.legend(loc="outside right upper", frameon=False)
    return figure


def _label(axes: Axes, title: str, x: str, y: str) -> None:
    axes.set(title=title, xlabel=x, ylabel=y, ylim=(0, None))
    axes.grid(alpha=0.25)


def _data_url(figure: Figure) -> str:
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg")
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()
