"""Parquet, a slice of rows at a time."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import polars as pl

from workers.files.json_lines import cell_text
from workers.files.source import open_bytes

MAGIC = b"PAR1"
BATCH_ROWS = 500_000


class Parquet:
    def __init__(self, path: Path) -> None:
        with path.open("rb") as stored, open_bytes(path) as unpacked:
            compressed = stored.read(len(MAGIC)) != MAGIC
            self._scan = pl.scan_parquet(unpacked.read() if compressed else path, glob=False)
        self._types = self._scan.collect_schema()
        self.names, self.width = self._types.names(), len(self._types)

    def batches(self, places: Mapping[str, int]) -> Iterator[pl.DataFrame]:
        types = self._types.dtypes()
        cells = {role: _as_text(pl.nth(at), types[at]) for role, at in places.items()}
        for start in range(0, self._scan.select(pl.len()).collect().item(), BATCH_ROWS):
            rows = self._scan.slice(start, BATCH_ROWS).select(**cells).collect()
            yield rows.with_row_index("line", start + 1).with_columns(
                problem=pl.lit(None, pl.String)
            )


def _as_text(column: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.List):
        return column.map_elements(lambda values: cell_text(list(values)), pl.String)
    text = column.cast(pl.String)
    return text.str.strip_suffix(".0") if dtype.is_float() else text.replace("", None)
