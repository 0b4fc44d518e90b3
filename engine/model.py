"""A trained model, and its bytes. It holds item ids and weights, and nothing about any user."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError

from engine.arrays import Floats, Longs, Numbers, Records
from engine.errors import SeqrecError
from engine.features import CONTEXT, FEATURES
from engine.lanes import WIDTH
from engine.ranker import Ranker
from engine.seqdmf.tower import Tower

FORMAT = 1
STARTING_WEIGHTS = Path(__file__).with_name("starting_weights.safetensors")


@dataclass(frozen=True)
class Model:
    item_ids: list[str]  # by row of the tower
    tower: Tower
    ranker: Ranker
    trained_until: int  # epoch ms of the latest event that it learned from
    trained_on: int = 0  # how many events that was

    def rows_by_item(self, item_numbers: Mapping[str, int]) -> Numbers:
        """For each item number, up to the highest that the model knows, its row or -1."""
        items = np.array([item_numbers.get(item_id, -1) for item_id in self.item_ids], np.int64)
        rows = np.full(items.max(initial=-1) + 1, -1, np.int32)
        rows[items[items >= 0]] = np.flatnonzero(items >= 0)
        return rows

    def to_bytes(self) -> bytes:
        header = {
            "format": FORMAT,
            "item_ids": self.item_ids,
            "trained_until": self.trained_until,
            "trained_on": self.trained_on,
        }
        arrays = {f"tower.{name}": array for name, array in self.tower._asdict().items()}
        arrays |= {f"ranker.{name}": array for name, array in self.ranker._asdict().items()}
        arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
        return safetensors.numpy.save(arrays | {"checksum": _checksum(arrays)})

    @classmethod
    def from_bytes(cls, data: bytes) -> "Model":
        try:
            arrays = safetensors.numpy.load(data)
            header = json.loads(arrays["header"].tobytes())
            if header["format"] != FORMAT:
                raise SeqrecError(
                    f"The model has format {header['format']}, and this release reads {FORMAT}. "
                    "Upgrade seqrec, or train a new model with this release."
                )
            if not np.array_equal(arrays.pop("checksum"), _checksum(arrays)):
                raise ValueError("its checksum is wrong")
            model = cls(
                [str(item_id) for item_id in header["item_ids"]],
                Tower(*(_own(arrays[f"tower.{name}"]) for name in Tower._fields)),
                Ranker(*(_own(arrays[f"ranker.{name}"]) for name in Ranker._fields)),
                int(header["trained_until"]),
                int(header["trained_on"]),
            )
            model.check()
        except (SafetensorError, KeyError, TypeError, ValueError, OverflowError) as error:
            raise SeqrecError(
                f"The model is corrupt ({error}). Train a new one, or roll back."
            ) from error
        return model

    def check(self) -> None:
        """Raise ValueError unless kernels, which check no bounds, can safely read the weights."""
        if not all(np.isfinite(array).all() for array in (*self.tower, *self.ranker)):
            raise ValueError("its weights are not all finite")
        if not (self.tower.fits(len(self.item_ids)) and _ranker_fits(self.ranker)):
            raise ValueError("its weights have the wrong shapes")


@cache
def starting_model() -> Model:
    """A ranker with no SeqDMF, for a service that has trained nothing yet."""
    return Model.from_bytes(STARTING_WEIGHTS.read_bytes())


def _checksum(arrays: Mapping[str, Records]) -> Longs:
    return np.array([zlib.crc32(arrays[name].tobytes()) for name in sorted(arrays)], np.int64)


def _own(array: Floats) -> Floats:
    return np.require(array, np.float32, ["C", "W", "A"])


def _ranker_fits(ranker: Ranker) -> bool:
    first, second = ranker.second.shape
    shapes = [(FEATURES, first), (CONTEXT, first), (first,), (first, second), (second,), (second,)]
    return [array.shape for array in ranker] == shapes and first % WIDTH == second % WIDTH == 0
