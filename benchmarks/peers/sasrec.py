"""SASRec (Kang and McAuley 2018): RecTools' network under a full softmax.

RecTools' own `fit` reads only the end of a long history, cannot warm-start on new items, and
computes the softmax for padding too. This loop trains the same network without those handicaps.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from rectools.models.nn.transformers.net_blocks import LearnableInversePositionalEncoding
from rectools.models.nn.transformers.sasrec import SASRecTransformerLayers
from rectools.models.nn.transformers.torch_backbone import TransformerTorchBackbone as Network
from safetensors.torch import load_file, save_file

from benchmarks.peers.cache import cache_path
from benchmarks.peers.questions import (
    Positions,
    Questions,
    Scorer,
    Scores,
    Setting,
    recency_weights,
)

HEADS = 2
PRETRAINING_RATE = 3e-3
BATCH_EVENTS = 1024
CHECKPOINT_EPOCHS = 2
SHAPE = ("factors", "blocks", "length", "dropout")
ITEM_TABLE = "item_model.weight"


def fit(questions: Questions, setting: Setting) -> Iterator[Scorer]:
    """Pretrain once, then go on from the last weights at each refit, favoring recent events."""
    weights = _pretrained(questions, setting, int(setting["epochs"]))
    for period in questions.periods:
        network = _network(questions.catalog_size(period.start), setting, weights)
        chances = recency_weights(period.start, setting["half_life"])
        rates = np.linspace(setting["refit_rate"], 0, int(setting["refit_epochs"]) + 1)
        _train(network, questions, chances, rates, int(setting["length"]), seed=period.start)
        weights = network.state_dict()
        yield _scorer(network, questions)


def _pretrained(questions: Questions, setting: Setting, epochs: int) -> dict[str, torch.Tensor]:
    """Checkpoints let a longer trial go on from a shorter one, and the test run from either."""
    if epochs <= 0:
        return {}
    stop, key = questions.pretrain_stop, {name: setting[name] for name in SHAPE}
    path = cache_path(questions.cache, "sasrec.safetensors", questions.events[:stop], key, epochs)
    if not path.exists():
        earlier = _pretrained(questions, setting, epochs - CHECKPOINT_EPOCHS)
        network = _network(questions.catalog_size(stop), setting, earlier)
        rates = np.full(CHECKPOINT_EPOCHS + 1, PRETRAINING_RATE)
        _train(network, questions, np.ones(stop), rates, int(setting["length"]), seed=epochs)
        save_file(network.state_dict(), path)
    return load_file(path)


def _network(items: int, setting: Setting, weights: dict[str, torch.Tensor]) -> Network:
    """A network that starts from `weights`, if any. Row 0 of its item table is padding."""
    torch.manual_seed(0)
    factors, dropout = int(setting["factors"]), setting["dropout"]
    network = Network(
        n_heads=HEADS,
        dropout_rate=dropout,
        item_model=torch.nn.Embedding(items + 1, factors),
        pos_encoding_layer=LearnableInversePositionalEncoding(
            True, int(setting["length"]), factors, use_scale_factor=True
        ),
        transformer_layers=SASRecTransformerLayers(int(setting["blocks"]), factors, HEADS, dropout),
        similarity_module=None,
        use_key_padding_mask=True,
    )
    for parameter in network.parameters():
        if parameter.dim() > 1:
            torch.nn.init.xavier_normal_(parameter)
    if weights:
        new_items = network.get_parameter(ITEM_TABLE)[len(weights[ITEM_TABLE]) :]
        network.load_state_dict(weights | {ITEM_TABLE: torch.cat([weights[ITEM_TABLE], new_items])})
    return network


def _train(
    network: Network,
    questions: Questions,
    chances: NDArray[np.float64],
    rates: NDArray[np.float64],
    length: int,
    seed: int,
) -> None:
    """An epoch takes each event as a target by its chance, and moves from one rate to the next."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    table = network.get_parameter(ITEM_TABLE)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.98), fused=True)
    items = torch.from_numpy(np.append(questions.items, -1) + 1).long()  # position -1 is padding
    network.train()
    for epoch in range(len(rates) - 1):
        is_target = np.zeros(len(items), bool)
        is_target[: len(chances)] = random.random(len(chances)) < chances
        batches = _batches(_windows(questions, len(chances), length, random), is_target)
        steps = np.linspace(rates[epoch], rates[epoch + 1], len(batches), endpoint=False)
        for rate, index in zip(steps, random.permutation(len(batches)), strict=True):
            positions = batches[index]
            inputs, targets = items[positions[:, :-1]], items[positions[:, 1:]]
            wanted = torch.from_numpy(is_target[positions[:, 1:]]) & (inputs > 0)
            # Half precision for the one large product halves the time of an epoch.
            logits = _encode(network, inputs)[wanted].bfloat16() @ table[1:].bfloat16().T
            optimizer.param_groups[0]["lr"] = float(rate)
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(logits.float(), targets[wanted] - 1)
            torch.autograd.backward(loss)
            optimizer.step()


def _windows(
    questions: Questions, stop: int, length: int, random: np.random.Generator
) -> list[Positions]:
    """Every history, cut at a random offset into runs of `length` inputs and a last target."""
    positions, starts, _ = questions.by_user
    windows = []
    for history in np.split(positions, starts[1:-1]):
        history = history[history < stop]
        offset = random.integers(length) if len(history) > length + 1 else 0
        for first in range(-offset, len(history) - 1, length):
            windows.append(history[max(first, 0) : first + length + 1])
    return [windows[index] for index in random.permutation(len(windows))]


def _batches(windows: list[Positions], is_target: NDArray[np.bool_]) -> list[Positions]:
    """Windows of like length go together, so that little is padding."""
    windows = sorted((window for window in windows if is_target[window[1:]].any()), key=len)
    numbers = np.cumsum([len(window) - 1 for window in windows]) // BATCH_EVENTS
    groups = np.split(np.arange(len(windows)), np.flatnonzero(np.diff(numbers)) + 1)
    return [_padded([windows[index] for index in group]) for group in groups]


def _padded(rows: Sequence[NDArray[np.integer]]) -> Positions:
    padded = np.full((len(rows), max(1, *map(len, rows))), -1)
    for target, row in zip(padded, rows, strict=True):
        target[len(target) - len(row) :] = row
    return padded


def _encode(network: Network, inputs: torch.Tensor) -> torch.Tensor:
    states: torch.Tensor = network.encode_sessions({"x": inputs}, network.get_parameter(ITEM_TABLE))
    return states


def _scorer(network: Network, questions: Questions) -> Scorer:
    table = network.eval().get_parameter(ITEM_TABLE)[1:]

    @torch.no_grad()
    def score(asked: Positions, setting: Setting) -> Scores:
        histories = map(questions.history, asked)
        known = [items[items < len(table)][-int(setting["length"]) :] for items in histories]
        inputs = torch.from_numpy(_padded(known) + 1)
        states = torch.cat([_encode(network, batch)[:, -1] for batch in torch.split(inputs, 50)])
        scores: torch.Tensor = states @ table.T
        scores[inputs[:, -1] == 0] = -torch.inf
        return scores.numpy()

    return score
