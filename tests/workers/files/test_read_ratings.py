"""Every usual way of writing the same ratings gives the same data set, and the rest say why not."""

import gzip
import json
import time
from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from engine.errors import SeqrecError
from engine.scale import RatingScale
from workers.files import delimited, json_lines, parquet, read_ratings
from workers.files.config import FileConfig

ROWS = [
    ("007", "0104257", 4.5, 1583316900),
    ("7", "0104257", 1.0, 1583403300),
    ("zoë", "b/2", 3.0, 1584180900),
    ("7", "b/2", 5.0, 1585649700),
]
EXPECTED = [(user, item, rating, seconds * 1000) for user, item, rating, seconds in ROWS]
KEYS = ("user_id", "item_id", "rating", "timestamp")
HEADER = "user,item,rating,time\n"


def lines(template):
    """The rows, out of time order, each written by the template."""
    return "".join(
        template.format(
            u=u, i=i, r=r, comma=str(r).replace(".", ","), t=t, d=datetime.fromtimestamp(t, UTC)
        )
        + "\n"
        for u, i, r, t in reversed(ROWS)
    )


CLEAN = HEADER + lines("{u},{i},{r},{t}")
JSON_LINES = "".join(json.dumps(dict(zip(KEYS, row, strict=True))) + "\n" for row in ROWS)


def listed(ratings):
    rows = ratings.events[["user", "item", "rating", "time"]].tolist()
    return [(ratings.user_ids[u], ratings.item_ids[i], rating, ms) for u, i, rating, ms in rows]


@pytest.fixture(autouse=True, params=["one batch", "a batch a row"])
def batching(request, monkeypatch):
    if request.param == "a batch a row":
        monkeypatch.setattr(delimited, "BATCH_CHARS", 1)
        monkeypatch.setattr(json_lines, "BATCH_CHARS", 1)
        monkeypatch.setattr(parquet, "BATCH_ROWS", 1)


@pytest.fixture
def read(tmp_path):
    def read(content, scale=None, skip_strays=False, **flags):
        content = content.encode() if isinstance(content, str) else content
        path = tmp_path / ("ratings [1].txt" + ".gz" * content.startswith(b"\x1f\x8b"))
        path.write_bytes(content)
        return read_ratings(path, FileConfig(**flags), scale, skip_strays=skip_strays)

    return read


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


@pytest.mark.parametrize(
    "spelling",
    [
        "{t}000", "{t}000000", "{t}000000000", "{t}.0", "{d:%FT%TZ}", "{d:%F %T.000+00}",
        "{d:%F %T UTC}", "{d:%Y/%m/%d %H:%M}", "{d:%d/%m/%Y %H:%M}", "{d:%-m/%-d/%y %I:%M %p}",
        "{d:%d.%m.%Y %T}", "{d:%d-%b-%Y %T}", "{d:%B %-d, %Y at %-I:%M%p}", "{d:%Y%m%d%H%M%S}",
        "{d:%a, %d %b %Y %T GMT}", "{d:%F}T15:45:00+05:30", "{d:%F} 05:15 -0500",
        "{t:,}", "{d:%Y%m%d%H%M}", "{d:%m.%d.%Y %R}", "{d:%-d. %-m. %y %R}",
    ],
)  # fmt: skip
def test_time_spellings(read, spelling):
    assert listed(read(lines("{u}\t{i}\t{r}\t" + spelling))) == EXPECTED


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2020-04-03", "2020-04-03"),
        ("20200403", "2020-04-03"),
        ("43924.75", "2020-04-03T18:00"),
        ("12", "1970-01-01T00:00:12"),
        ("03.04.2020", "2020-04-03"),
        ("3rd Sept 2020", "2020-09-03"),
        ("04/04/2020", "2020-04-04"),
        ("2020-04-03 12:05 AM", "2020-04-03T00:05"),
        ("2020-04-03 12:05:00.25 pm", "2020-04-03T12:05:00.250"),
    ],
)
def test_single_dates(read, cell, moment):
    assert read(f"u,i,4,{cell}\n").events["time"][0] == np.datetime64(moment, "ms").astype(int)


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


def test_ids_in_braces_are_not_json(read):
    assert read("{AB-12},i,4,1\n").user_ids == ["{AB-12}"]


def test_all_bad_rows_are_counted_and_the_first_shown(read, capsys):
    read("".join(f"u,{n},4,1583316900\n" for n in range(23)) + "u,i,x,1\n" * 22)
    report = capsys.readouterr().err
    assert "skipped 22 of 45 rows" in report
    assert report.endswith("line 43: the rating 'x' is not a number\n  and 2 more\n")


@pytest.mark.parametrize(
    ("template", "flags"), [("{u} {i} {r}", {}), ("{u} {i} {r} {t}", {"time_column": "none"})]
)
def test_without_times_row_order_is_time_order(read, template, flags):
    ratings = read(lines(template), **flags)
    assert [row[:3] for row in listed(ratings)] == [row[:3] for row in reversed(ROWS)]
    assert (np.diff(ratings.events["time"]) > 0).all()
    assert ratings.events["time"][-1] < time.time() * 1000


def test_the_later_row_wins_a_tie_and_a_rerating_is_kept(read, capsys):
    rows = "".join(f"u,{item},{rating},100\n" for rating in (1, 2, 5) for item in range(10))
    assert [row[2] for row in listed(read(rows + "u,0,3,200\n"))] == [5] * 10 + [3]
    assert "same user, item and time: 20" in capsys.readouterr().err


def test_a_choice_between_two_columns_is_said(read, capsys):
    assert listed(read("score," + HEADER + lines("9,{u},{i},{r},{t}"))) == EXPECTED
    assert "the rating is 'rating', not 'score'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 7] * 50, (1, 7)),
        ([0.1, 0.9] * 50, (0.1, 0.9)),
        ([4, 5] * 50, (1, 5)),
        ([1] * 100, (0, 1)),
        ([5] * 199 + [1], (1, 5)),
        ([2, 3, 4, 5, 9], (1, 10)),
        ([3], (1, 5)),
        ([6, 8], (1, 10)),
        ([-1, 1], (-1, 1)),
        ([500], (0, 500)),
    ],
)
def test_the_scale_comes_from_the_file(read, values, scale):
    assert read("".join(f"u,{n},{value}\n" for n, value in enumerate(values))).scale == scale


def test_a_given_scale_is_kept_or_refuses_the_file(read):
    assert read("u,i,0.1\nu,j,0.7\n", RatingScale(0.1, 0.7)).scale == (0.1, 0.7)
    with pytest.raises(
        SeqrecError, match=r"from 0 to 9, outside the scale 0:5.*--rating-scale 0:10"
    ):
        read("u,i,0\nu,j,9\n", RatingScale(0, 5))


def five_stars(count):
    return "".join(f"u,{n},{1 + n % 5}\n" for n in range(count))


@pytest.mark.parametrize(
    ("row", "count"),
    [("v,i,55", 200), ("v,i,-99", 5), ("v,i,9", 200), ("v,i,-1", 200), ("Export, May 4, 2020", 5)],
)
def test_a_stray_rating_is_refused_or_skipped_but_never_the_scale(read, capsys, row, count):
    content, scale = f"{row}\n{five_stars(count)}", RatingScale(1, 5)
    with pytest.raises(SeqrecError, match=r"on line 1 is far outside 1:5.*--rating-scale 1:5"):
        read(content)
    with pytest.raises(SeqrecError, match="outside the scale 1:5, as on line 1"):
        read(content, scale)
    ratings = read(content, scale, skip_strays=True)
    assert (len(ratings.events), ratings.user_ids, ratings.scale) == (count, ["u"], scale)
    assert f"skipped 1 of {count + 1} rows:\n  line 1: " in capsys.readouterr().err


def test_only_a_few_ratings_are_skipped_as_strays(read):
    with pytest.raises(SeqrecError, match="outside the scale 1:4"):
        read(five_stars(20), RatingScale(1, 4), skip_strays=True)
    assert (
        len(read("u,i,0.1\nu,j,0.7\nu,k,9\n", RatingScale(0.1, 0.7), skip_strays=True).events) == 2
    )


def test_a_row_above_the_header_is_counted(read, capsys):
    assert listed(read("Export\nv,i,4,1583316900\n" + CLEAN)) == EXPECTED
    assert "skipped 1 of 5 rows:\n  line 2: it is above the header" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("cell", "date_format", "moment"),
    [
        ("2019", "%Y", "2019-01-01"),
        ("201903", "%Y%m", "2019-03-01"),
        ("01042020", "%d%m%Y", "2020-04-01"),
        ("2019", "%s", "1970-01-01T00:33:39"),
    ],
)
def test_a_format_settles_bare_digits(read, cell, date_format, moment):
    events = read(f"u,i,4,{cell}\n", date_format=date_format).events
    assert events["time"][0] == np.datetime64(moment, "ms").astype(int)


def test_counters_are_an_order(read, capsys):
    ratings = read("".join(f"u,{n},4,{n}\n" for n in (2019, 3, 43894, 1, 2)))
    assert [row[1] for row in listed(ratings)] == ["1", "2", "3", "2019", "43894"]
    assert "taken as an order" in capsys.readouterr().err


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
