"""Catalogs, in the layouts that they come in."""

import gzip

import polars as pl
import pytest

from engine.errors import SeqrecError
from workers.files import Item, items_beside, read_items
from workers.files.config import FileConfig

ITEMS = [
    Item("007", "Café Été, The", ["Comedy", "Drama"], available=True),
    Item("7", "Dunes", [], available=True),
]
DAT = "007::Café Été, The::Comedy|Drama\n7::Dunes::\n"
CSV = 'movieId,title,genres\n007,"Café Été, The",Comedy|Drama\n7,Dunes,(no genres listed)\n'
FLAGGED = (
    "007|Café Été, The|01-Jan-1995||http://example.com/|0|0|0|0|0|1|0|0|1|0|0|0|0|0|0|0|0|0|0\n"
    "7|Dunes||||1|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0|0\n"
)
SAME = {
    "double colons": DAT.encode(),
    "double colons in Latin-1": DAT.encode("latin-1"),
    "genre flags in Latin-1": FLAGGED.encode("latin-1"),
    "CSV": CSV.encode(),
    "CSV with a BOM": CSV.encode("utf-8-sig"),
    "CSV in UTF-16": CSV.encode("utf-16"),
    "CSV in gzip": gzip.compress(CSV.encode(), mtime=0),
    "other order": "Category;Name;SKU\nComedy, Drama;Café Été, The;007\n;Dunes;7\n".encode(),
    "lists": "id\tname\ttags\n007\tCafé Été, The\t['Comedy', 'Drama']\n7\tDunes\t[]".encode(),
    "JSON Lines": (
        '{"item_id": "007", "title": "Café Été, The", "categories": ["Comedy", "Drama"]}\n'
        '{"item_id": 7, "title": "Dunes", "available": true}\n'
    ).encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **flags):
        path = tmp_path / ("catalog" + ".gz" * content.startswith(b"\x1f\x8b"))
        path.write_bytes(content)
        return read_items(path, FileConfig(**flags))

    return read


@pytest.mark.parametrize("name", SAME)
def test_layouts(read, capsys, name):
    assert read(SAME[name]) == ITEMS
    assert capsys.readouterr().err == ""


def test_parquet_with_a_list_column(tmp_path):
    items = [*ITEMS, Item("8", "Gone", ["Toys, Games"], available=False)]
    pl.DataFrame([item._asdict() for item in items]).write_parquet(tmp_path / "items.parquet")
    assert read_items(tmp_path / "items.parquet") == items


def test_availability_bad_rows_and_repeats(read, capsys):
    items = read(b"id,title,In stock\n1,A,yes\n2,B,\n3,C,soon\n,D,1\n1,A,FALSE\n")
    assert items == [Item("1", "A", [], available=False), Item("2", "B", [], available=True)]
    report = capsys.readouterr().err
    assert "line 4: the available 'soon'" in report
    assert "line 5: the item is missing" in report


def test_other_names_need_flags(read):
    content = b"Titel;Nummer;Fach\nDunes;7;Travel\n"
    with pytest.raises(SeqrecError, match="--catalog-id-column"):
        read(content)
    items = read(content, item_column="Nummer", title_column="Titel", categories_column="Fach")
    assert items == [Item("7", "Dunes", ["Travel"], available=True)]


def test_a_title_file_is_found_beside_the_ratings(tmp_path):
    assert items_beside(tmp_path / "ratings.csv") is None
    (tmp_path / "movies.csv").write_text(CSV)
    assert items_beside(tmp_path / "ratings.csv") == tmp_path / "movies.csv"


@pytest.mark.parametrize(
    "content",
    [b"sku,description,dept\nA1,Dunes,Travel\n", b"id,label\nA1,Dunes\n", b"label,id\nDunes,A1\n"],
)
def test_one_known_name_makes_a_header(read, capsys, content):
    assert read(content) == [Item("A1", "", [], available=True)]
    assert "--title-column" in capsys.readouterr().err


@pytest.mark.parametrize("content", [b"A1,Dunes,Book\n", b"A1,Dunes,Book,0\n"])
def test_without_a_header_every_row_is_an_available_item(read, content):
    assert read(content) == [Item("A1", "Dunes", ["Book"], available=True)]


def test_a_short_row_is_bad_if_it_could_hide_availability(read, capsys):
    assert read(b"id,title,tags\n7,Dunes\n") == ITEMS[1:]
    assert read(b"id,title,tags,available\n7,Dunes,,\n8,Gone,false\n") == ITEMS[1:]
    assert "line 3: the item '8' is in a row with too few cells" in capsys.readouterr().err
