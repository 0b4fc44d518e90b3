"""Every usual way of writing the same ratings gives the same data set."""

import gzip

import polars as pl
import pytest

from tests.workers.files.ratings.samples import (
    CLEAN,
    EXPECTED,
    HEADER,
    JSON_LINES,
    KEYS,
    ROWS,
    lines,
    listed,
)

SAME = {
    "clean": CLEAN,
    "no header": lines("{u},{i},{r},{t}"),
    "tabs": lines("{u}\t{i}\t{r}\t{t}"),
    "double colons": lines("{u}::{i}::{r}::{d:%F %T}"),
    "bars": lines("{u}|{i}|{r}|{t}"),
    "aligned": "user  item rating time\n" + lines("  {u:>5} {i:>9} {r}   {t} "),
    "spaces after commas": lines('{u}, "{i}", {r}, {t}'),
    "decimal commas": lines("{u};{i};{comma};{t}"),
    "quoted decimal commas": lines('"{u}","{i}","{comma}","{t}"'),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "BOM and no header": "\ufeff" + lines("{u},{i},{r},{t}"),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,\n"),
    "no last newline": CLEAN.rstrip(),
    "trailing separators": lines("{u},{i},{r},{t},,"),
    "title": 'Ratings by user\n"Exported 3 May, 2020",,,\n\n' + CLEAN,
    "other order": ",Date,SCORE,asin,userId\n" + lines("0,{t},{r},{i},{u}"),
    "reviews": "user,item,text,rating,time\n" + lines('{u},{i},"a; ""b"",\n\nc",{r},{t}'),
    "stray quotes": "user\titem\ttext\trating\ttime\n" + lines('{u}\t{i}\t"A" 5"\t{r}\t{t}'),
    "reviews with commas": "user,item,text,rating,time\n"
    + lines('{u},{i},"a, b, c\nd, e, f",{r},{t}'),
    "date and time": "time,user,item,rating,date\n"
    + lines("{d:%-I:%M %p},{u},{i},{r},{d:%d/%m/%Y}"),
    "date with its time": "user,item,rating,date,time\n" + lines("{u},{i},{r},{d:%F %R},{d:%R}"),
    "last cell left off": "user,item,rating,time,helpful\n" + lines("{u},{i},{r},{t}"),
    "unrelated type": "type," + HEADER + lines("purchase,{u},{i},{r},{t}"),
    "unused column not UTF-8": CLEAN.encode().replace(b"\n", b",caf\xe9\n"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "JSON Lines": JSON_LINES,
    "JSON Lines in gzip": gzip.compress(("\ufeff\n" + JSON_LINES).encode()),
}


@pytest.mark.parametrize("name", SAME)
def test_layouts(read, capsys, name):
    assert listed(read(SAME[name])) == EXPECTED
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("zone", [None, "Asia/Kolkata"])
def test_parquet(read, tmp_path, packed, zone):
    moment = pl.from_epoch("timestamp")
    if zone:
        moment = moment.dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    frame = pl.DataFrame(ROWS, KEYS, orient="row").with_columns(moment)
    frame.select(reversed(KEYS)).write_parquet(tmp_path / "written")
    content = (tmp_path / "written").read_bytes()
    assert listed(read(gzip.compress(content) if packed else content)) == EXPECTED


def test_json_numbers_are_the_same_ids_as_their_text(read):
    ids = ["1", '"1"', "1.0", '"01"', "123456789012345678901234567890"]
    content = "".join(f'{{"user": {user}, "item": 5, "rating": 4}}\n' for user in ids)
    assert read(content).user_ids == ["1", "01", ids[-1]]


@pytest.mark.parametrize(
    ("content", "flags"),
    [
        (
            "Wann;Wer;Was;Note\n" + lines("{t};{u};{i};{comma}"),
            {"user_column": "wer", "item_column": "Was", "rating_column": "4", "time_column": "1"},
        ),
        (lines("{i},{u},{r},{t}"), {"user_column": "2"}),
        (lines("{u},{i},{t},{r}"), {"time_column": "3"}),
        (lines("{u},{i},{r},{d:%Hh%M %d~%m~%Y}"), {"date_format": "%Hh%M %d~%m~%Y"}),
        (lines("{u},{i},{r},{d:%y/%d/%m %H:%M}"), {"date_format": "%y/%d/%m"}),
        (CLEAN.encode("utf-16"), {"file_encoding": "utf-16"}),
        (CLEAN.encode("cp1252"), {"file_encoding": "cp1252"}),
    ],
)
def test_flags_say_what_the_file_does_not(read, content, flags):
    assert listed(read(content, **flags)) == EXPECTED


def test_ids_in_braces_are_not_json(read):
    assert read("{AB-12},i,4,1\n").user_ids == ["{AB-12}"]


def test_a_choice_between_two_columns_is_said(read, capsys):
    assert listed(read("score," + HEADER + lines("9,{u},{i},{r},{t}"))) == EXPECTED
    assert "the rating is 'rating', not 'score'" in capsys.readouterr().err
