"""seqrec against its tuned peers: `python -m benchmarks.quality [SET...] --data FOLDER`.

Prints the tables of docs/quality.md.
"""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Annotated

import numpy as np
import typer
from numpy.typing import NDArray

import engine
from benchmarks.data_sets import FILES, CacheFolder, DataFolder, Names, load
from benchmarks.peers.cache import DEFAULT_CACHE, cache_path
from benchmarks.peers.grids import ALS, EASE, PEERS, SASREC, TRENDING
from benchmarks.peers.lists import SAMPLE, final_questions, peer_lists
from benchmarks.peers.questions import LIST_LENGTH, Lists, Positions
from engine import metrics, protocol
from engine.arrays import Numbers
from engine.config import RankingConfig, TrainingConfig
from engine.metrics import Estimate
from engine.ratings import Ratings
from workers.evaluation.summary import SEGMENT_TITLES

OURS = "seqrec"
RIVALS = [peer.title for peer in PEERS.values()]
FLOORS = {"ml-100k": 0.111, "ml-1m-half": 0.120, "movietweetings": 0.152, "amazon-toys": 0.062}
TARGET_RATIO = 1.6


@dataclass(frozen=True)
class Comparison:
    """Where each model ranked the targets of one data set."""

    name: str
    users: Numbers
    segments: dict[str, NDArray[np.bool_]]
    ranks: dict[str, metrics.Values]

    def hit_rate(self, model: str, segment: str) -> float:
        return float(metrics.hits(self.ranks[model], LIST_LENGTH)[self.segments[segment]].mean())

    def ndcg(self, model: str, segment: str = "all") -> Estimate:
        return metrics.mean(self._gains(model, segment), self.users[self.segments[segment]])

    def lead(self, rival: str, segment: str) -> Estimate:
        users = self.users[self.segments[segment]]
        return metrics.difference(self._gains(OURS, segment), self._gains(rival, segment), users)

    @property
    def ratio(self) -> float:
        """seqrec's NDCG over that of the best trained peer."""
        best = max(self.ndcg(peer.title).value for peer in (ALS, EASE, SASREC))
        return self.ndcg(OURS).value / best

    def _gains(self, model: str, segment: str) -> metrics.Values:
        return metrics.ndcg(self.ranks[model][self.segments[segment]], LIST_LENGTH)


def seqrec_lists(ratings: Ratings, cache: Path) -> Lists:
    """With default settings. Any change to the engine's files makes the cached lists stale."""
    files = sorted(Path(engine.__file__).parent.rglob("*.*"))
    sources = (
        path.read_bytes() for path in files if path.parent.name != "__pycache__" and path.is_file()
    )
    version = hashlib.sha256(b"".join(sources)).hexdigest()
    path = cache_path(cache, "seqrec.npy", ratings.events, version, SAMPLE)
    if not path.exists():
        from engine.evaluation import evaluate

        ranking = RankingConfig(rating_scale=ratings.scale)
        result = evaluate(ratings, ranking, TrainingConfig(), SAMPLE, LIST_LENGTH, None)
        np.save(path, result.lists[OURS])
    lists: Lists = np.load(path)
    return lists


def compare(name: str, ratings: Ratings, asked: Positions, lists: dict[str, Lists]) -> Comparison:
    events = ratings.events[asked]
    return Comparison(
        name,
        events["user"],
        {key: chosen[asked] for key, chosen in protocol.segments(ratings).items()},
        {model: metrics.ranks(rows, events["item"]) for model, rows in lists.items()},
    )


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def figure_tables(comparisons: list[Comparison]) -> Iterator[str]:
    models = list(comparisons[0].ranks)
    for segment, title in SEGMENT_TITLES.items():
        rows = [
            [
                c.name,
                f"{c.segments[segment].sum():,}",
                *(f"{c.ndcg(m, segment):.3f} ({c.hit_rate(m, segment):.3f})" for m in models),
            ]
            for c in comparisons
        ]
        yield table(f"{title}: NDCG@10 (HR@10)", ["set", "events", *models], rows)


def lead_table(comparisons: list[Comparison]) -> str:
    def cell(lead: Estimate) -> str:
        return f"**{lead:+.4f}**" if lead.above_zero or lead.below_zero else f"{lead:+.4f}"

    rows = [
        [c.name, title.lower(), *(cell(c.lead(rival, segment)) for rival in RIVALS)]
        for c in comparisons
        for segment, title in SEGMENT_TITLES.items()
    ]
    title = "seqrec's lead in NDCG@10, paired (bold where the interval excludes 0)"
    return table(title, ["set", "segment", *RIVALS], rows)


def verdicts(c: Comparison) -> dict[str, str]:
    def ahead(segment: str) -> str:
        level = [rival for rival in RIVALS if not c.lead(rival, segment).above_zero]
        return f"**missed**: {', '.join(level)}" if level else "met"

    def no_worse(segment: str) -> str:
        lead = c.lead(TRENDING.title, segment)
        if lead.value < 0 and not lead.below_zero:
            return f"behind, within noise ({lead:+.3f})"
        return _met(lead.value >= 0)

    value, floor = c.ndcg(OURS).value, FLOORS[c.name]
    return {
        "NDCG@10 at its floor": f"{_met(value >= floor)}: {value:.4f}, floor {floor:.3f}",
        "Ahead of every peer, all events": ahead("all"),
        "Ahead of every peer, liked events": ahead("liked"),
        "No worse than trending, new users": no_worse("new_users"),
        "No worse than trending, returning users": no_worse("returning_users"),
        "Ratio to the best of ALS, EASE and SASRec": f"{c.ratio:.2f}x",
    }


def target_table(comparisons: list[Comparison]) -> str:
    columns = [verdicts(comparison) for comparison in comparisons]
    rows = [[target, *(column[target] for column in columns)] for target in columns[0]]
    ratio = geometric_mean(comparison.ratio for comparison in comparisons)
    targets = table("Targets", ["target", *(c.name for c in comparisons)], rows)
    verdict = f"The target of {TARGET_RATIO}x is {_met(ratio >= TARGET_RATIO)}."
    return f"{targets}\nThe geometric mean of the ratios is {ratio:.2f}x. {verdict}\n"


def _met(condition: bool) -> str:
    return "met" if condition else "**missed**"


def main(
    data: DataFolder,
    names: Names = None,
    peers_only: Annotated[bool, typer.Option("--peers-only", help="Leave seqrec out.")] = False,
    cache: CacheFolder = DEFAULT_CACHE,
) -> None:
    """Compare seqrec with its peers. Lists that the cache lacks are computed first."""
    comparisons = []
    for name in names or FILES:
        typer.echo(f"{name}...", err=True)
        ratings = load(data, name)
        lists = {peer.title: peer_lists(name, ratings, peer, cache) for peer in PEERS.values()}
        if not peers_only:
            lists = {OURS: seqrec_lists(ratings, cache)} | lists
        comparisons.append(compare(name, ratings, final_questions(ratings, cache).asked, lists))
    tables = list(figure_tables(comparisons))
    if not peers_only:
        tables = [target_table(comparisons), *tables, lead_table(comparisons)]
    print("\n".join(tables), end="")


if __name__ == "__main__":
    typer.run(main)
