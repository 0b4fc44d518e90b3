"""One JSON object a line."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import polars as pl

from engine.errors import SeqrecError
from workers.files.source import BATCH_CHARS, open_text

_decode = msgspec.json.Decoder(dict[str, Any]).decode


class JsonLines:
    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        keys: dict[str, Any] = {}
        for rows in self._rows():  # an optional key may first occur anywhere
            for _, _, record in rows:
                keys |= record
        if not keys:
            raise SeqrecError("no line is a whole JSON object. Write one object on each line.")
        self.names, self.width = list(keys), len(keys)

    def batches(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        keys = {role: self.names[at] for role, at in places.items()}
        schema = {"line": pl.Int64, "problem": pl.String} | dict.fromkeys(keys, pl.String)
        for rows in self._rows():
            cells = [[cell_text(row[2].get(key)) for row in rows] for key in keys.values()]
            lines, problems = [row[0] for row in rows], [row[1] for row in rows]
            yield pl.DataFrame([lines, problems, *cells], schema, orient="col")

    def _rows(self) -> Iterator[list[tuple[int, str | None, dict[str, Any]]]]:
        first = 1
        with open_text(self._path, self._encoding) as text:
            while lines := text.readlines(BATCH_CHARS):
                yield [(at, *_parse(line)) for at, line in enumerate(lines, first) if line.strip()]
                first += len(lines)


def _parse(line: str) -> tuple[str | None, dict[str, Any]]:
    try:
        return None, _decode(line)
    except (msgspec.DecodeError, RecursionError) as error:
        return f"the line is not a JSON object: {error}", {}


def cell_text(value: object) -> str | None:
    """A JSON value as a cell. A column of ids with gaps is often exported as 1.0, 2.0, ..."""
    if value is None or isinstance(value, str):
        return value or None
    return msgspec.json.encode(value).decode().removesuffix(".0")
