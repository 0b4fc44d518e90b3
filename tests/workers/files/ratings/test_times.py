"""However times are written, or left out, they give the same order."""

import time

import numpy as np
import pytest

from tests.workers.files.ratings.samples import EXPECTED, ROWS, lines, listed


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
