"""A file or a row that cannot be read says why."""

import gzip
import json

import pytest

from engine.errors import SeqrecError
from tests.workers.files.ratings.samples import (
    CLEAN,
    EXPECTED,
    HEADER,
    JSON_LINES,
    KEYS,
    lines,
    listed,
)
from workers.files import read_ratings


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        ("u,i,4,03/04/2020\nu,j,4,05/04/2020\n", {}, "'03/04/2020' on line 1.*--date-format"),
        ("u,i,4,13/04/2020\nu,j,4,04/13/2020\n", {}, "line 1, but.*line 2.*--date-format"),
        ("u,i,4,20-04-03\n", {}, "known format: see --date-format"),
        ("u,i,4,13.04.2020\nu,j,4,03.14.2020\n", {}, "line 1, but.*line 2.*--date-format"),
        ("u,i,4,2019\nu,j,4,2020\n", {}, "'2019' on line 1.*--date-format"),
        ("u,i,4,201903\n", {}, "'201903' on line 1.*--date-format"),
        ("u,i,4,14032020\nu,j,4,01042020\n", {}, "'14032020' on line 1.*--date-format"),
        ("user,item,rating,date,time\nu,i,4,2020-03-04,95\n", {}, "'95' is not a time of day"),
        ('u\ti\t4\t"Great\nu\tj\t3\tok\nu\tk\t2\tscreen 5"\n', {}, "line 1 opens a quote"),
        ('user,item,text,rating\nu,i,"Great,4\nu,k,screen 5",2\n', {}, "line 2 opens a quote"),
        ("u,i,4,1\n" * 10 + CLEAN, {}, "10 of 14 rows.*\n.*above the header. Move line 11"),
        (CLEAN, {"date_format": "%Q"}, "--date-format"),
        ("Wer;Was;Note\nu;i;4\n", {}, "'Wer', 'Was', 'Note'.*--user-column"),
        ("user,item,time\nu,i,4\n", {}, "--rating-column"),
        (CLEAN, {"time_column": "when"}, "time 'when'.*--time-column"),
        ("u,i,7,4,2,1583316900\n", {}, "6 columns and no header.*--rating-column"),
        (lines("{u},{i},{t},{r}"), {}, "4 of 4 rows are bad.*--rating-column"),
        (HEADER + 'u,"i,4,1\nu,j,4,2\n', {}, "line 2 opens a quote"),
        (CLEAN.encode("utf-16"), {}, "--file-encoding utf-16"),
        (CLEAN, {"file_encoding": "klingon"}, "--file-encoding"),
        ('[\n{"user": 1}\n]', {}, "JSON array"),
        ('{\n"user": 1\n}', {}, "one object on each line"),
        ("Dear reader\n", {}, "do not have 3 columns"),
        (" \n", {}, "empty"),
        (HEADER, {}, "no rows"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], {}, "cannot be read"),
        (gzip.compress(b"", mtime=0)[:10] + b"\xff" * 30, {}, "cannot be read"),
        (b"PAR1 and no more", {}, "cannot be read"),
    ],
)
def test_refusals_name_the_file_and_the_way_out(read, content, flags, message):
    with pytest.raises(SeqrecError, match=r"ratings \[1\].txt(?s:.*)" + message):
        read(content, **flags)


def test_a_missing_file_and_a_folder_are_refused(tmp_path):
    with pytest.raises(SeqrecError, match="No such file"):
        read_ratings(tmp_path / "absent.csv")
    with pytest.raises(SeqrecError, match="folder"):
        read_ratings(tmp_path)


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        (b",i,4,1", "the user is missing"),
        (b"u," + "é".encode() * 129 + b",4,1", "is longer than 256 bytes"),
        (b"caf\xe9,i,4,1", "--file-encoding"),
        (b"u,i", "the rating is missing"),
        (b"u,i,NaN,1", "the rating 'NaN' is not a number"),
        (b"u,i,inf,1", "too large"),
        (b"u,i,\x1b[2J,1", r"'\x1b[2J' is not a number"),
        (b"u,i,4,5,1583316900", "expected 4 cells, found 5"),
        (b"End of report", "expected 4 cells, found 1"),
        (b"u,i,4", "the time is missing"),
        (b"u,i,4,", "the time is missing"),
        (b"u,i,4,nan", "not a date"),
        (b"u,i,4,2020-02-30", "not a date"),
        (b"u,i,4,-5", "before 1970"),
        (b"u,i,4,2999-01-01", "in the future"),
    ],
)
def test_a_bad_row_is_shown_with_its_line(read, capsys, row, problem):
    before = b"Export\n\n" + CLEAN.encode().replace(b"7,b/2", b'7,"b/2\n"', 1)
    assert listed(read(before + row + b"\n")) == EXPECTED
    summary, detail = capsys.readouterr().err.splitlines()
    assert "skipped 1 of 5 rows" in summary
    assert detail.startswith("  line 9: ")
    assert problem in detail


def test_a_broken_json_line_is_shown(read, capsys):
    assert listed(read("// export\n" + JSON_LINES + '\n{"user_id": \n')) == EXPECTED
    report = capsys.readouterr().err
    assert "line 1: the line is not a JSON object" in report
    assert "line 7: the line is not a JSON object" in report


def test_all_bad_rows_are_counted_and_the_first_shown(read, capsys):
    read("".join(f"u,{n},4,1583316900\n" for n in range(23)) + "u,i,x,1\n" * 22)
    report = capsys.readouterr().err
    assert "skipped 22 of 45 rows" in report
    assert report.endswith("line 43: the rating 'x' is not a number\n  and 2 more\n")


def test_a_row_above_the_header_is_counted(read, capsys):
    assert listed(read("Export\nv,i,4,1583316900\n" + CLEAN)) == EXPECTED
    assert "skipped 1 of 5 rows:\n  line 2: it is above the header" in capsys.readouterr().err


def test_a_bad_cell_among_spreadsheet_days_is_one_bad_row(read, capsys):
    times = read("u,h,4,-1\nu,i,4,43894\nu,j,4,43895\n").events["time"]
    assert times.tolist() == [1583280000000, 1583366400000]
    assert "line 1: the time '-1' is before 1970" in capsys.readouterr().err


@pytest.mark.parametrize(
    "content",
    [
        "user,item,rating,helpful\nu,4,2\nu,i,5,0\n",
        "user,item,rating,time,helpful\nu,j,4,2\nu,i,5,1583316900,0\n",
        "time,user,item,rating,helpful\n1583316900,u,4,2\n1583316900,u,i,5,0\n",
    ],
)
def test_a_short_row_whose_cells_may_have_moved_is_bad(read, capsys, content):
    assert read(content).item_ids == ["i"]
    assert "too few cells" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["unrate", "forget_user", "view", "purchase"])
def test_other_events_in_a_dump_of_the_topic_are_not_ratings(read, capsys, kind):
    other = json.dumps(dict(zip(KEYS, ("v", "i", 4, 1583316900), strict=True), type=kind))
    assert listed(read(JSON_LINES.replace("}", ', "type": "rating"}', 1) + other)) == EXPECTED
    assert f"line 5: the type '{kind}' is not a rating" in capsys.readouterr().err
