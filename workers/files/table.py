"""A file of any format as batches of rows, with the bad ones counted and reported."""

import re
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import polars as pl

from engine.errors import SeqrecError
from streams.messages import MAX_ID_BYTES
from workers.files.columns import Column, locate
from workers.files.delimited import Delimited
from workers.files.json_lines import JsonLines
from workers.files.parquet import MAGIC, Parquet
from workers.files.source import Source, open_bytes, open_text

SHOWN_BAD_ROWS = 20

# Where it fails, the role of the cell at fault, and what is wrong with it.
Check = tuple[pl.Expr, str, str]


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Whatever goes wrong with the file becomes one error that names it."""
    try:
        if path.exists() and not path.is_file():
            raise SeqrecError("it is a folder or a pipe. Give the path of a file.")
        yield
    except SeqrecError as error:
        raise SeqrecError(f"{path}: {error}") from None
    except (OSError, EOFError, zlib.error, pl.exceptions.PolarsError) as error:
        cause = getattr(error, "strerror", None) or str(error).partition("\n")[0]
        raise SeqrecError(
            f"{path} cannot be read: {cause}. Check the path, and that the file is whole."
        ) from None


def open_source(path: Path, encoding: str, columns: Sequence[Column]) -> Source:
    """The format is told from the content, as `.txt` and `.dat` say nothing."""
    with open_bytes(path) as stream:
        if stream.read(len(MAGIC)) == MAGIC:
            return Parquet(path)
    try:
        with open_text(path, encoding) as text:
            start = text.read(4096).lstrip()
    except (LookupError, UnicodeError) as error:
        raise SeqrecError(f"{error}. Check --file-encoding.") from None
    if "\0" in start:
        raise SeqrecError(
            f"it has NUL bytes, so it is not {encoding} text. Save a spreadsheet as CSV, and "
            "unpack anything not named .gz or .bz2; "
            "for Windows 'Unicode' text, pass --file-encoding utf-16."
        )
    if re.match(r"\[\s*\{", start):
        raise SeqrecError("it is a JSON array. Write one object on each line: jq -c '.[]'")
    if re.search(r'^\s*\{\s*"[^"]', start, re.MULTILINE):
        return JsonLines(path, encoding)
    return Delimited(path, encoding, columns)


class Table:
    def __init__(self, path: Path, source: Source, columns: Sequence[Column]) -> None:
        self._path, self._source = path, source
        self.reset_counts()
        self.unit = "row" if isinstance(source, Parquet) else "line"
        candidates = locate(columns, source.names, source.width)
        self.places = {role: places[0] for role, places in candidates.items()}
        for column in columns:
            if column.flag and source.names and len(candidates.get(column.role, [])) > 1:
                taken, other = (source.names[at] for at in candidates[column.role][:2])
                self.note(f"the {column.role} is {taken!r}, not {other!r}. See {column.flag}.")

    def reset_counts(self) -> None:
        self._good = self._bad = 0
        self._shown: list[str] = []

    def batches(self) -> Iterator[pl.DataFrame]:
        for rows in self._source.batches(self.places):
            yield rows if "short" in rows else rows.with_columns(short=False)

    def keep_good(self, rows: pl.DataFrame, checks: Sequence[Check]) -> pl.DataFrame:
        """The rows that pass. The others are counted, each under the first check that it fails."""
        failed = pl.coalesce(pl.when(check[0]).then(at) for at, check in enumerate(checks))
        rows = rows.with_columns(failed=failed)
        is_good = pl.col("problem").is_null() & pl.col("failed").is_null()
        good, bad = rows.filter(is_good), rows.filter(~is_good)
        self._good, self._bad = self._good + len(good), self._bad + len(bad)
        for row in bad.head(SHOWN_BAD_ROWS - len(self._shown)).iter_rows(named=True):
            problem = row["problem"]
            if problem is None:
                _, role, fault = checks[row["failed"]]
                cell = "" if row[role] is None else f" {row[role]!r:.60}"
                problem = f"the {role}{cell} {fault}"
            self._shown.append(f"  {self.unit} {row['line']}: {problem}")
        return good

    def report(self, advice: str) -> None:
        """Show the bad rows. If they are the majority, the file was misunderstood: refuse it."""
        if not self._good + self._bad:
            raise SeqrecError("the file has no rows.")
        count = f"{self._bad:,} of {self._good + self._bad:,} rows"
        more = self._bad - len(self._shown)
        listing = "\n".join(self._shown + [f"  and {more:,} more"] * bool(more))
        if self._bad > self._good:
            raise SeqrecError(f"{count} are bad. {advice}\n{listing}")
        if self._bad:
            self.note(f"skipped {count}:\n{listing}")

    def note(self, message: str) -> None:
        print(f"{self._path}: {message}", file=sys.stderr)


def short_check(role: str, harmless: pl.Expr) -> Check:
    """A short row does not say which cell it lacks, and those after the gap have moved left."""
    return pl.col("short") & ~harmless, role, "is in a row with too few cells"


def id_checks(role: str) -> list[Check]:
    cell = pl.col(role)
    return [
        (cell.is_null(), role, "is missing"),
        (cell.str.len_bytes() > MAX_ID_BYTES, role, f"is longer than {MAX_ID_BYTES} bytes"),
        (cell.str.contains("\ufffd"), role, "has bytes of another encoding: see --file-encoding"),
    ]
