"""SeqDMF's training against a plain PyTorch loop of the same model, to the same validation NDCG.

    python -m benchmarks.training_speed FOLDER [SET...] [--device cuda]

Both learn from the same ratings, on one thread, and are scored on the tenth of the tuning data
that follows. The neighbor term is off in both. Scoring and imports are not timed.
"""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import numpy as np
import torch
import typer
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding_bag

from benchmarks.data_sets import Names, load
from engine import metrics, protocol
from engine.config import TrainingConfig
from engine.errors import SeqrecError
from engine.ratings import Ratings
from engine.seqdmf.config import SeqDMFConfig
from engine.seqdmf.device import choose_device
from engine.seqdmf.network import Network
from engine.seqdmf.objective import DISLIKED_WEIGHT
from engine.seqdmf.popularity import Popularity
from engine.seqdmf.timeline import LOOKBACK
from engine.seqdmf.tower import DISLIKED, WINDOW, Tower, embed_user, item_logits, scratch_size
from engine.seqdmf.training import Neighbors, fit

CONFIG = SeqDMFConfig(neighbor_weight=0)
LEVEL = 0.97
"""The goal, as a share of the plain loop's best NDCG, whose last gains are slow."""

_SETS = ("ml-100k", "ml-1m-half")  # on the larger catalogs the plain loop takes many minutes
_TARGETS = {"cpu": 3, "cuda": 10}
_EPOCHS, _PATIENCE, _BATCH, _ASKED = 12, 2, 512, 8000


class Point(NamedTuple):
    seconds: float
    ndcg: float


class Task:
    def __init__(self, ratings: Ratings) -> None:
        self.ratings, self.stop = ratings, len(ratings.events) * 9 // 10
        events, (low, high) = ratings.events, ratings.scale
        order = np.argsort(events["user"], kind="stable")
        self.items, self.shares = (
            events["item"][order],
            (events["rating"][order] - low) / (high - low),
        )
        self.places = np.argsort(order)  # by event, in the ratings sorted by user
        self.firsts = np.searchsorted(events["user"][order], events["user"])

    def ndcg(self, tower: Tower) -> float:
        asked = np.random.default_rng(0).permutation(np.arange(self.stop, len(self.items)))[:_ASKED]
        scratch, ranks = np.empty(scratch_size(tower), np.float32), []
        logits = np.empty_like(tower.item_bias)
        for first, place in zip(self.firsts[asked], self.places[asked], strict=True):
            rated = self.items[first:place]
            item_logits(tower, embed_user(tower, rated, self.shares[first:place], scratch), logits)
            logits[rated] = -np.inf
            ranks.append(np.count_nonzero(logits >= logits[self.items[place]]))
        return float(metrics.ndcg(np.array(ranks), 10).mean())


def plain_epochs(task: Task, device: torch.device, rate: float) -> Iterator[Tower]:
    """One example a row, `embedding_bag`, dropout, the full softmax, autograd and AdamW."""
    torch.manual_seed(0)
    item_count = len(task.ratings.item_ids)
    network = Network.fresh(item_count, CONFIG, torch.Generator(device).manual_seed(0))
    weights = [tensor.requires_grad_() for tensor in (*network.layers, network.item_vectors)]
    optimizer, dropout = (
        torch.optim.AdamW(weights, rate, weight_decay=0.1),
        nn.Dropout(CONFIG.dropout),
    )
    items, shares, places, firsts = (
        torch.tensor(column, device=device)
        for column in (task.items.astype(np.int64), task.shares, task.places, task.firsts)
    )
    popularity = Popularity.of(items[places[: task.stop]], item_count)
    pulls = torch.where(shares > DISLIKED, 0.5 + 0.5 * shares, 0)

    def loss(events: Tensor) -> Tensor:
        earlier = places[events, None] - 1 - torch.arange(LOOKBACK, device=device)
        own, earlier = earlier >= firsts[events, None], earlier.clamp(min=0)
        window, pull = items[earlier[:, :WINDOW]], (pulls[earlier] * own)[:, :WINDOW]
        bags = [
            embedding_bag(window, network.item_vectors, mode="sum", per_sample_weights=pull * decay)
            for decay in network.decay
        ]
        logits = network.users(dropout(torch.stack(bags, 1))) @ network.item_vectors.T
        offsets = popularity.by_period[events // popularity.period]
        logits = logits + offsets.scatter_add_(1, items[earlier], own * -1e4)
        losses = cross_entropy(logits, items[places[events]], reduction="none")
        return (losses * torch.where(shares[places[events]] > DISLIKED, 1, DISLIKED_WEIGHT)).mean()

    for _ in range(_EPOCHS):
        for events in torch.randperm(task.stop, device=device).split(_BATCH):
            optimizer.zero_grad()
            loss(events).backward()
            optimizer.step()
        yield network.tower(popularity.latest)


def our_fits(task: Task, device: torch.device) -> Iterator[Tower]:
    """Whole fits from nothing, each allowed one more epoch."""
    ratings, shape = task.ratings, (len(task.ratings.user_ids), 1)
    nobody = Neighbors(np.full(shape, -1, np.int32), np.zeros(shape, np.float32))
    for epochs in range(1, _EPOCHS + 1):
        training = TrainingConfig(device=device.type, max_epochs=epochs)
        events = ratings.events[: task.stop]
        yield fit(
            events, ratings.scale, len(ratings.item_ids), nobody, training, config=CONFIG
        ).tower


def timed(task: Task, towers: Iterator[Tower], device: torch.device) -> Iterator[Point]:
    """CPU time on a CPU, which other programs disturb less, and wall time on a GPU."""
    clock = time.process_time if device.type == "cpu" else time.perf_counter
    start = clock()
    for tower in towers:
        yield Point(clock() - start, task.ndcg(tower))
        start = clock()


def race(task: Task, device: torch.device, rate: float) -> str:
    if device.type == "cuda":  # it loads each kernel on first use, which is not training
        next(plain_epochs(task, device, rate))
        next(our_fits(task, device))
    plain: list[Point] = []
    for seconds, ndcg in timed(task, plain_epochs(task, device, rate), device):
        plain.append(Point(seconds + (plain[-1].seconds if plain else 0), ndcg))
        if len(plain) - 1 - np.argmax([point.ndcg for point in plain]) == _PATIENCE:
            break
    goal = LEVEL * max(point.ndcg for point in plain)
    theirs = next(point for point in plain if point.ndcg >= goal)
    ours = next(
        (point for point in timed(task, our_fits(task, device), device) if point.ndcg >= goal), None
    )
    beside = f"NDCG@10 {goal:.4f}, which takes the plain loop {theirs.seconds:.1f} s"
    if ours is None:
        return f"did not reach {beside}"
    return f"{theirs.seconds / ours.seconds:.1f}x: {ours.seconds:.1f} s to {beside}"


def main(
    data: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="Holds the sets.")],
    names: Names = None,
    device: Literal["cpu", "cuda"] = "cpu",
    rate: Annotated[float, typer.Option(help="The plain loop's learning rate.")] = 0.01,
) -> None:
    try:
        chosen = choose_device(device)
    except SeqrecError as error:
        raise typer.BadParameter(str(error), param_hint="--device") from error
    torch.set_num_threads(1)
    torch.optim.AdamW([torch.zeros(1, device=chosen)])  # the first one imports for seconds
    for name in names or _SETS:
        task = Task(protocol.tuning_data(load(data, name)))
        print(
            f"| Training on {name} | {race(task, chosen, rate)} | {_TARGETS[device]}x |", flush=True
        )


if __name__ == "__main__":
    typer.run(main)
