"""CSV and its relatives. Polars splits the lines; its own reader knows no `::` or line numbers."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from pathlib import Path
from statistics import multimode
from typing import NamedTuple

import polars as pl

from engine.errors import SeqrecError
from workers.files.columns import Column, is_header, names_a_column
from workers.files.source import BATCH_CHARS, open_text

# In order of precedence: a comma may be a decimal mark, and a bar or a space part of a cell.
SEPARATORS = ("::", "\t", ";", ",", "|", " ")
UNIT = "\x1f"  # stands for the separator once quotes are resolved
SAMPLE_LINES = 200


class Layout(NamedTuple):
    separator: str
    width: int
    names: list[str] | None = None
    header_line: int = 0
    rows_above: Sequence[int] = ()  # lines above the header with too many cells for a title


class Delimited:
    def __init__(self, path: Path, encoding: str, columns: Sequence[Column]) -> None:
        self._path, self._encoding = path, encoding
        with open_text(path, encoding) as text:
            filled = ((at, line) for at, line in enumerate(text, 1) if line.strip(" \t\n,;"))
            sample = dict(islice(filled, SAMPLE_LINES))
        self._layout = _find_layout(sample, columns)
        self.names, self.width = self._layout.names, self._layout.width

    def batches(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        cells = pl.col("cells")
        too_wide = cells.list.slice(self.width).list.join("").str.contains(r"\S")
        undivided = cells.list.len() == 1
        problem = pl.format(f"expected {self.width} cells, found {{}}", cells.list.len())
        if above := self._layout.rows_above:
            fault = f"it is above the header. Move line {self._layout.header_line} to the top"
            yield pl.DataFrame({"line": above}).with_columns(
                problem=pl.lit(fault), **dict.fromkeys(places, pl.lit(None, pl.String))
            )
        for rows in self._rows():
            yield rows.select(
                "line",
                problem=pl.when(too_wide | undivided).then(problem),
                short=cells.list.len() < self.width,
                **{
                    role: cells.list.get(at, null_on_oob=True).str.strip_chars().replace("", None)
                    for role, at in places.items()
                },
            )

    def _rows(self) -> Iterator[pl.DataFrame]:
        separator, last_line = self._layout.separator, self._layout.header_line
        with open_text(self._path, self._encoding) as text:
            for _ in range(last_line):
                text.readline()
            while lines := text.readlines(BATCH_CHARS):
                records = pl.Series(lines)
                if separator == " ":
                    records = records.str.strip_chars().str.replace_all(r"[ \t]+", " ")
                split_at = separator
                if separator != "::" and records.str.contains('"', literal=True).any():
                    records = pl.Series(_unquote(lines, text, self._layout, last_line))
                    split_at = UNIT
                rows = records.to_frame("text").with_row_index("line", last_line + 1)
                last_line += len(rows)
                filled = rows.filter(pl.col("text").str.contains(rf"[^\s{re.escape(split_at)}]"))
                yield filled.select("line", cells=pl.col("text").str.split(split_at))


def _unquote(lines: list[str], rest: Iterator[str], layout: Layout, last_line: int) -> list[str]:
    """One entry a line: a record stands on its first line, and leaves its other lines blank."""
    separator = layout.separator
    reader = csv.reader(chain(lines, rest), delimiter=separator, skipinitialspace=True, strict=True)
    records: list[str] = []
    while len(records) < len(lines):
        try:
            cells = next(reader)
        except csv.Error as error:
            if reader.line_num > len(records) + 1:
                raise _open_quote(last_line + len(records) + 1, str(error)) from None
            cells = lines[len(records)].split(separator)  # its quotes are just part of the text
        more_lines = reader.line_num - len(records) - 1
        if more_lines and _swallows_rows(cells, layout):
            raise _open_quote(last_line + len(records) + 1, "it takes in the rows below")
        records += [UNIT.join(cells)] + [""] * more_lines
    return records


def _open_quote(line: int, sign: str) -> SeqrecError:
    return SeqrecError(
        f"line {line} opens a quote that does not end with its cell ({sign}). "
        "Close the quote or remove it."
    )


def _swallows_rows(cells: list[str], layout: Layout) -> bool:
    """Whether a record's first line and a later one would each be a whole row, but for quotes."""
    separator = layout.separator
    first, *later = (line.split(separator) for line in separator.join(cells).split("\n"))
    # Prose has commas, though seldom tabs, or a number just where the row above has one.
    return any(
        separator == "\t"
        or any(_is_number(a) and _is_number(b) for a, b in zip(first, row, strict=True))
        for row in later
        if len(first) == len(row) == layout.width
    )


def _find_layout(sample: dict[int, str], columns: Sequence[Column]) -> Layout:
    """A header of known names settles it. Failing that, what most lines are divided by."""
    if not sample:
        raise SeqrecError("the file is empty.")
    needed = max(2, sum(column.required for column in columns))
    for at, line in islice(sample.items(), 20):
        for separator in SEPARATORS:
            cells = _cells(line, separator)
            # Split at its spaces, a title such as "Ratings by user" would pass for a header.
            if is_header(cells, columns) and (separator != " " or _all_spaced(sample)):
                above = [
                    n for n in sample if n < at and len(_cells(sample[n], separator)) >= needed
                ]
                return Layout(separator, len(cells), cells, at, above)

    for separator in SEPARATORS:
        rows = {at: _cells(line, separator) for at, line in sample.items()}
        rows = {at: cells for at, cells in rows.items() if len(cells) >= needed}
        if 2 * len(rows) > len(sample):
            width = max(multimode(map(len, rows.values())))
            at, first = next(iter(rows.items()))
            stands_out = names_a_column(first, columns) or any(map(_has_number, rows.values()))
            if _has_number(first) or not stands_out:
                return Layout(separator, width)
            return Layout(separator, len(first), first, at)
    raise SeqrecError(
        f"most lines do not have {needed} columns, divided by commas, semicolons, tabs, spaces, "
        f"| or ::. The first is {next(iter(sample.values()))!r:.80}."
    )


def _all_spaced(sample: dict[int, str]) -> bool:
    return not any(
        2 * sum(separator in line for line in sample.values()) > len(sample)
        for separator in SEPARATORS[:-1]
    )


def _has_number(cells: list[str]) -> bool:
    return any(map(_is_number, cells))


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()))


def _cells(line: str, separator: str) -> list[str]:
    """A sample line's cells, up to the last that is filled."""
    line, delimiter = line[: csv.field_size_limit()].rstrip(), separator
    if separator == "::":
        line, delimiter = line.replace(separator, UNIT), UNIT
    cells = [
        c.strip() for c in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells
