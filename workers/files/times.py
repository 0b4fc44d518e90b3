"""Times, in the usual spellings, as epoch milliseconds. A time without a zone is UTC."""

import time
from collections.abc import Callable, Iterator
from functools import cached_property

import polars as pl

from engine.errors import SeqrecError
from streams.decoding import FIRST_EPOCH_MS

CLOCK = (
    r"(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-6][0-9](?:[.,][0-9]+)?))?"
    r"\s*(?<half>[ap]m)?\s*(?:Z|UTC|GMT)?"
    r"(?:(?<sign>[+-])(?<zone_hour>[01][0-9]):?(?<zone_minute>[0-5][0-9])?)?"
)
DATE_AND_CLOCK = rf"(?i)^(?<date>.+?)(?:(?:T|,?\s+(?:at\s+)?){CLOCK})?$"
EITHER_ORDER = (
    r"^([0-9]{1,2})(?:\. ?|[/ -])([0-9]{1,2})(?:(?:\. ?|/)[0-9]{2}|(?:[./-]|[.,]? )[0-9]{4})\b"
)
DOTTED = r"^[0-9]+\."
COMPACT = r"^(19|20)[0-9]{2}[01][0-9][0-3][0-9]([0-9]{4}|[0-9]{6})?$"  # 20200304, 202003041015
# 2019, 201903 and 14032020 could as well be counters.
DATE_OR_COUNTER = r"^((19|20)[0-9]{2}(0[1-9]|1[0-2])?|[0-3]?[0-9][0-3][0-9](19|20)[0-9]{2})$"
WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\s+"
GROUPED = r"^[0-9]{1,3}([,.'\s][0-9]{3}){3,}$"  # 1,583,316,900
DAY_MS = 86_400_000
COUNTERS_END_MS = 10**11  # in 1973: an earlier time was a small number, not a date
ENOUGH_ROWS = 1000
SHEET_DAY_OF_1970 = 25_569  # spreadsheets count days from 1899-12-30

_cell = pl.col("time")
_number = (
    pl.when(_cell.str.contains(GROUPED))
    .then(_cell.str.replace_all("[^0-9]", ""))
    .otherwise(_cell.str.replace(",", ".", literal=True))
    .cast(pl.Float64, strict=False)
)
_sheet_ms = (_number - SHEET_DAY_OF_1970) * DAY_MS


class TimeReader:
    """Reads the `time` cells of one file. `batches` goes through the whole file anew."""

    def __init__(self, date_format: str | None, batches: Callable[[], Iterator[pl.DataFrame]]):
        self._format, self._batches = date_format, batches

    def read(self, rows: pl.DataFrame) -> pl.Series:
        """Null where a cell is no time. A `clock` cell completes a date that has none."""
        times = self._read_cells(rows)
        if "clock" not in rows:
            return times
        parts = rows["clock"].fill_null("0:00").str.extract_groups(f"(?i)^{CLOCK}$").struct.unnest()
        clock = pl.when(pl.col("hour").is_not_null()).then(_since_midnight())
        return (
            times + parts.select(pl.when(times % DAY_MS == 0).then(clock).otherwise(0)).to_series()
        )

    def _read_cells(self, rows: pl.DataFrame) -> pl.Series:
        if self._format:
            return self._read_formatted(rows, self._format)
        number = _sheet_ms if self._in_sheet_days else _epoch_ms()
        times = rows.select(number.round().cast(pl.Int64, strict=False)).to_series()
        if not times.has_nulls():
            return times
        day_first = rows["time"].str.contains(EITHER_ORDER).any() and self._day_first
        return times.fill_null(_read_dates(rows, lambda date: _day(date, day_first)))

    def _read_formatted(self, rows: pl.DataFrame, date_format: str) -> pl.Series:
        """The format may describe the whole cell, or just the date before a time of day."""

        def parse(text: pl.Expr) -> pl.Expr:
            return text.str.to_datetime(date_format, time_unit="ms", strict=False).dt.epoch("ms")

        try:
            return rows.select(parse(_cell)).to_series().fill_null(_read_dates(rows, parse))
        except pl.exceptions.PolarsError as error:
            raise SeqrecError(
                f"--date-format {date_format!r} cannot be used: {str(error).splitlines()[0]}. "
                "Write it like '%d/%m/%Y'."
            ) from None

    @cached_property
    def _in_sheet_days(self) -> bool:
        """Whether most numbers are spreadsheet days. If most may be dates, the file is refused."""
        is_day = _sheet_ms.is_between(0, time.time() * 1000 + DAY_MS)
        is_unclear = _cell.str.contains(DATE_OR_COUNTER) & ~_cell.str.contains(COMPACT)
        seen = numbers = days = unclear = 0
        example = ""
        for rows in self._batches():
            counts = rows.select(numbers=_number.count(), days=is_day.sum())
            suspects = rows.filter(is_unclear)
            if len(suspects) and not example:
                example = f"{suspects['time'][0]!r} on line {suspects['line'][0]}"
            seen, unclear = seen + len(rows), unclear + len(suspects)
            numbers, days = numbers + counts["numbers"][0], days + counts["days"][0]
            if seen >= ENOUGH_ROWS and 2 * max(days, unclear) <= numbers:
                break
        if 2 * unclear > numbers:
            raise SeqrecError(
                f"times such as {example} may be dates or plain numbers. Say which with "
                "--date-format, such as '%Y', '%Y%m' or '%d%m%Y', or '%s' for numbers."
            )
        return 2 * days > numbers

    @cached_property
    def _day_first(self) -> bool:
        """Whether 03/04/2020 is in April. A day above 12 in the file tells, or else dots do."""
        first, second = (_cell.str.extract(EITHER_ORDER, n).cast(pl.Int8) for n in (1, 2))
        kind = (
            pl.when(first.is_between(13, 31) & second.is_between(1, 12)).then(pl.lit("day first"))
            .when(second.is_between(13, 31) & first.is_between(1, 12)).then(pl.lit("month first"))
            .when(_cell.str.contains(DOTTED)).then(None)
            .when((first != second) & (first <= 12) & (second <= 12)).then(pl.lit("either"))
        )  # fmt: skip
        seen: dict[str, str] = {}
        for rows in self._batches():
            firsts = (
                rows.select("line", "time", kind=kind).drop_nulls().unique("kind", keep="first")
            )
            for line, text, name in firsts.iter_rows():
                seen.setdefault(name, f"{text!r:.40} on line {line}")
        advice = "Say which with --date-format, such as '%d/%m/%Y' or '%m/%d/%Y'."
        if set(seen) == {"either"}:
            raise SeqrecError(
                f"no date shows whether the day or the month comes first in {seen['either']}. "
                + advice
            )
        if {"day first", "month first"} <= set(seen):
            raise SeqrecError(
                f"the day comes first in {seen['day first']}, but the month in "
                f"{seen['month first']}. {advice}"
            )
        return "month first" not in seen


def _epoch_ms() -> pl.Expr:
    """From seconds, or their thousandths, millionths or billionths: the size tells which."""
    return (
        pl.when(_cell.str.contains(COMPACT)).then(None)
        .when(_number < FIRST_EPOCH_MS).then(_number * 1e3)
        .when(_number < FIRST_EPOCH_MS * 1e3).then(_number)
        .when(_number < FIRST_EPOCH_MS * 1e6).then(_number / 1e3)
        .otherwise(_number / 1e6)
    )  # fmt: skip


def _read_dates(rows: pl.DataFrame, day: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    parts = rows.select(_cell.str.extract_groups(DATE_AND_CLOCK).struct.unnest())
    days = parts.select(pl.col("date").unique()).with_columns(day=day(pl.col("date")))
    dated = parts.join(days, on="date", how="left", maintain_order="left")
    return dated.select(pl.col("day") + _since_midnight()).to_series()


def _day(date: pl.Expr, day_first: bool) -> pl.Expr:
    words = date.str.replace(WEEKDAY, "").str.replace(r"([0-9])(st|nd|rd|th)\b", "$1")
    words = words.str.replace(r"(?i)\bsept\b", "Sep").str.replace_all(r"[\s,./-]+", " ")
    # The shape comes first, since %Y would also take 20 for a year.
    shapes = [
        (date.str.contains(r"^[0-9]{8}$"), "%Y%m%d"),
        (date.str.contains(r"^[0-9]{12}$"), "%Y%m%d%H%M"),
        (date.str.contains(r"^[0-9]{14}$"), "%Y%m%d%H%M%S"),
        (date.str.contains(r"^[0-9]{4}[./-]"), "%Y %m %d"),
    ]
    for year, digits in (("%Y", 4), ("%y", 2)):
        ends = words.str.contains(rf" [0-9]{{{digits}}}$")
        shapes += [
            (ends & date.str.contains(EITHER_ORDER), ("%d %m " if day_first else "%m %d ") + year),
            (ends, f"%d %B {year}"),
            (ends, f"%B %d {year}"),
        ]
    return pl.coalesce(
        pl.when(fits).then(words.str.to_datetime(spelling, time_unit="ms", strict=False))
        for fits, spelling in shapes
    ).dt.epoch("ms")


def _since_midnight() -> pl.Expr:
    def part(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64).fill_null(0)

    half = pl.col("half").str.to_lowercase()
    hour = pl.coalesce(part("hour") % 12 + 12 * (half == "pm"), part("hour"))
    zone = 60 * part("zone_hour") + part("zone_minute")
    minutes = (
        60 * hour + part("minute") + pl.when(pl.col("sign") == "-").then(zone).otherwise(-zone)
    )
    return (1000 * (60 * minutes + part("second"))).round().cast(pl.Int64)
