"""What the file formats have in common."""

from collections.abc import Iterator, Mapping, Sequence
from fileinput import hook_compressed
from pathlib import Path
from typing import IO, Protocol

import polars as pl

BATCH_CHARS = 4 << 20


class Source(Protocol):
    """A file as a grid of text."""

    @property
    def names(self) -> Sequence[str] | None: ...

    @property
    def width(self) -> int: ...

    def batches(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        """Rows with their `line`, a `problem` if they are malformed, and a cell for each role."""


def open_bytes(path: Path) -> IO[bytes]:
    return hook_compressed(path, "rb")


def open_text(path: Path, encoding: str) -> IO[str]:
    """Bytes that do not decode become U+FFFD, which matters only in a column that is used."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    return hook_compressed(path, "r", encoding=codec, errors="replace")
