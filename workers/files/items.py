"""A catalog file as items."""

import re
from pathlib import Path
from typing import NamedTuple

import msgspec
import polars as pl
from charset_normalizer import from_bytes

from workers.files.columns import ITEM_NAMES, Column, plain
from workers.files.config import FileConfig
from workers.files.source import open_bytes
from workers.files.table import Check, Table, id_checks, open_source, reading, short_check

# Left to choose among all encodings, the detector takes a few accents for Baltic or Czech.
ENCODINGS = ["utf_8", "utf_16", "cp1252", "latin_1"]
TITLE_NAMES = "title name movietitle booktitle producttitle productname itemname itemtitle"
CATEGORY_NAMES = "categories category genres genre tags"
AVAILABLE = dict.fromkeys(["true", "t", "yes", "y", "1"], True)
AVAILABLE |= dict.fromkeys(["false", "f", "no", "n", "0"], False)
TITLE_FILES = ["u.item", "movies.dat", "movies.csv", "items.csv", "items.tsv", "items.jsonl"]

# MovieLens 100K's u.item ends in a 0 or 1 for each of these, after five columns and "unknown".
FIRST_GENRE = 6
GENRES = [
    "Action", "Adventure", "Animation", "Children's", "Comedy", "Crime", "Documentary", "Drama",
    "Fantasy", "Film-Noir", "Horror", "Musical", "Mystery", "Romance", "Sci-Fi", "Thriller", "War",
    "Western",
]  # fmt: skip


class Item(NamedTuple):
    item_id: str
    title: str  # empty if the file gives none
    categories: list[str]
    available: bool


def items_beside(ratings_path: Path) -> Path | None:
    """The title file in the ratings file's folder, if there is one of a known name."""
    return next((f for name in TITLE_FILES if (f := ratings_path.parent / name).is_file()), None)


def read_items(path: Path, config: FileConfig | None = None) -> list[Item]:
    """The catalog in file order. Of two rows for one item, the later holds."""
    with reading(path):
        table = _open_catalog(path, config or FileConfig())
        if "title" not in table.places and not (config and config.title_column):
            table.note("no title column was found. See --title-column.")
        checks = _checks(table.places)
        items = {
            row["item"]: _item(row)
            for rows in table.batches()
            for row in table.keep_good(rows, checks).iter_rows(named=True)
        }
        table.report("Check --catalog-id-column, --title-column and --categories-column.")
    return list(items.values())


def _open_catalog(path: Path, config: FileConfig) -> Table:
    id_names = f"{plain(config.item_column or 'itemid')} {ITEM_NAMES} id"
    columns = [
        Column("item", id_names, "--catalog-id-column", config.catalog_id_column, required=True),
        Column("title", TITLE_NAMES, "--title-column", config.title_column),
        Column("categories", CATEGORY_NAMES, "--categories-column", config.categories_column),
        Column("available", "available isavailable instock active"),
    ]
    with open_bytes(path) as stream:
        match = from_bytes(stream.read(), threshold=1, cp_isolation=ENCODINGS).best()
    encoding = match.encoding.replace("_", "-") if match else "utf-8"
    source = open_source(path, encoding, columns)
    if source.names is None and source.width == FIRST_GENRE + len(GENRES):
        places = {"item": 0, "title": 1} | {name: at for at, name in enumerate(GENRES, FIRST_GENRE)}
        columns = [Column(role, "", chosen=str(at + 1)) for role, at in places.items()]
    return Table(path, source, columns)


def _checks(places: dict[str, int]) -> list[Check]:
    # An id in the first cell cannot move, and titles and categories may be left off the end.
    harmless = places["item"] == 0 and "available" not in places
    checks = [*id_checks("item"), short_check("item", pl.lit(harmless))]
    if "available" in places:
        unknown = ~pl.col("available").str.to_lowercase().is_in(list(AVAILABLE))
        checks.append((unknown, "available", "cell is neither true nor false"))
    return checks


def _item(row: dict[str, str]) -> Item:
    flagged = [genre for genre in GENRES if row[genre] == "1"] if GENRES[0] in row else []
    return Item(
        item_id=row["item"],
        title=row.get("title") or "",
        categories=flagged or _categories(row.get("categories") or ""),
        available=AVAILABLE[(row.get("available") or "true").lower()],
    )


def _categories(cell: str) -> list[str]:
    """From a JSON or Python list, or from names between bars, semicolons or else commas."""
    try:
        return msgspec.json.decode(cell, type=list[str])
    except msgspec.DecodeError:
        names = re.split("[|;]" if re.search("[|;]", cell) else ",", cell)
        stripped = (name.strip(" []'\"") for name in names)
        return [name for name in stripped if name not in ("", "(no genres listed)")]
