"""What the file formats have in common."""

import bz2
import gzip
import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, Protocol

import polars as pl

BATCH_CHARS = 4 << 20
OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}


class Source(Protocol):
    """A file as a grid of text."""

    @property
    def names(self) -> Sequence[str] | None: ...

    @property
    def width(self) -> int: ...

    def batches(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        """Rows with their `line`, a `problem` if they are malformed, and a cell for each role.

        Where cells go by position, `short` marks the rows that have too few.
        """


def open_bytes(path: Path) -> IO[bytes]:
    stream: IO[bytes] = OPENERS.get(path.suffix, open)(path, "rb")
    return stream


def open_text(path: Path, encoding: str) -> IO[str]:
    """Bytes that do not decode become U+FFFD, which matters only in a column that is used."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    return io.TextIOWrapper(open_bytes(path), codec, errors="replace")
