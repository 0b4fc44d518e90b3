"""A ratings file as a data set."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.ratings import EVENT, Events, Ratings, rating_events
from engine.scale import RatingScale
from streams.config import BUILT_IN_EVENTS
from streams.decoding import MAX_CLOCK_SKEW_MS
from workers.files.columns import (
    CLOCK_NAMES,
    DATE_NAMES,
    ITEM_NAMES,
    RATING_NAMES,
    TIME_NAMES,
    USER_NAMES,
    Column,
    plain,
)
from workers.files.config import FileConfig
from workers.files.json_lines import JsonLines
from workers.files.scale import has_few_outside, settle_scale
from workers.files.table import Check, Table, id_checks, open_source, reading, short_check
from workers.files.times import COUNTERS_END_MS, TimeReader

UNTIMED_START_MS = 946_684_800_000  # rows without times are a second apart, from 2000-01-01
LARGEST_RATING = 1e6  # more than this is a time or an id, in the wrong column

_value = pl.col("rating").str.replace_many([",", "−"], [".", "-"]).cast(pl.Float32, strict=False)


def read_ratings(
    path: Path,
    config: FileConfig | None = None,
    scale: RatingScale | None = None,
    *,
    skip_strays: bool = False,
) -> Ratings:
    """The file's ratings in time order. They must fit `scale`; without one, they set their own.

    With `skip_strays`, a few ratings outside `scale` are bad rows rather than an error.
    """
    config = config or FileConfig()
    with reading(path):
        table, checks = _open_ratings(path, config)
        events, user_ids, item_ids = _pack(_good_rows(table, checks, config.date_format))
        if skip_strays and scale and has_few_outside(events["rating"], scale):
            checks.append((~pl.col("value").is_between(*scale), "rating", f"is outside {scale}"))
            table.reset_counts()
            events, user_ids, item_ids = _pack(_good_rows(table, checks, config.date_format))
        table.report("Check --user-column, --item-column, --rating-column and --time-column.")
        scale = settle_scale(events["rating"], scale, lambda value: _place_of(table, value))
    if events["time"].max() < COUNTERS_END_MS and not config.date_format:
        table.note("the times are small numbers, taken as an order. For dates, see --date-format.")
    # Ties are about to be shuffled, after which nothing would tell which row came later.
    if len(replaced := _replaced_rows(events)):
        table.note(
            f"rows replaced by a later one with the same user, item and time: {len(replaced):,}"
        )
        events = np.delete(events, replaced)
    return Ratings.in_time_order(events, user_ids, item_ids, scale, seed=0)


def _open_ratings(path: Path, config: FileConfig) -> tuple[Table, list[Check]]:
    columns = [
        Column("user", USER_NAMES, "--user-column", config.user_column, required=True),
        Column("item", ITEM_NAMES, "--item-column", config.item_column, required=True),
        Column("rating", RATING_NAMES, "--rating-column", config.rating_column, required=True),
    ]
    when = Column("time", TIME_NAMES, "--time-column", config.time_column)
    source = open_source(path, config.file_encoding, [*columns, when])
    names = source.names or []
    if (
        not when.chosen
        and (at := when.matches(names))
        and plain(names[at[0]]) in DATE_NAMES.split()
    ):
        when = when._replace(usual_names=DATE_NAMES)
        columns.append(Column("clock", CLOCK_NAMES))
    table = Table(path, source, [*columns, when, *([Column("type", "type")] if names else [])])
    if "time" not in table.places and not config.time_column:
        table.note("no time column was found, so row order is time order. See --time-column.")
    # Only the topic's own format says "view" or "purchase" in our sense for certain.
    others = ["unrate", "forget_user", *(BUILT_IN_EVENTS if isinstance(source, JsonLines) else [])]
    return table, _checks(table.places, others)


def _good_rows(
    table: Table, checks: list[Check], date_format: str | None
) -> Iterator[pl.DataFrame]:
    """Batches with the rating as a `value`, and its time in `ms`."""
    times, count = TimeReader(date_format, table.batches), 0
    for rows in table.batches():
        rows = rows.with_columns(value=_value)
        if "time" in table.places:
            yield table.keep_good(rows.with_columns(ms=times.read(rows)), checks)
        else:
            rows = table.keep_good(rows, checks)
            yield rows.with_columns(ms=UNTIMED_START_MS + 1000 * (count + pl.int_range(len(rows))))
            count += len(rows)


def _place_of(table: Table, value: np.float32) -> str:
    lines = (line for rows in table.batches() for line in rows.filter(_value == value)["line"])
    return f"{table.unit} {next(lines)}"


def _checks(places: dict[str, int], other_types: list[str]) -> list[Check]:
    checks = id_checks("user") + id_checks("item") + _rating_checks()
    if "type" in places:
        checks.insert(0, (pl.col("type").is_in(other_types), "type", "is not a rating"))
    if "clock" in places:
        unread = pl.col("ms").is_null() & ~pl.col("clock").str.contains(":")
        checks.append((unread, "clock", "is not a time of day: pick one column with --time-column"))
    if "time" in places:
        checks += _time_checks()
    # A date in its place shows that no cell before it is missing.
    dated = places.get("time", -1) > max(places[role] for role in ("user", "item", "rating"))
    harmless = pl.col("ms") >= COUNTERS_END_MS if dated else pl.lit(False)
    return [*checks, short_check("rating", harmless)]


def _rating_checks() -> list[Check]:
    value = pl.col("value")
    return [
        (pl.col("rating").is_null(), "rating", "is missing"),
        (value.is_null() | value.is_nan(), "rating", "is not a number"),
        (value.abs() > LARGEST_RATING, "rating", "is too large to be one"),
    ]


def _time_checks() -> list[Check]:
    ms = pl.col("ms")
    return [
        (pl.col("time").is_null(), "time", "is missing"),
        (ms.is_null(), "time", "is not a date in a known format: see --date-format"),
        (ms < 0, "time", "is before 1970"),
        (ms > int(time.time() * 1000) + MAX_CLOCK_SKEW_MS, "time", "is in the future"),
    ]


def _pack(batches: Iterator[pl.DataFrame]) -> tuple[Events, list[str], list[str]]:
    """Only one batch is ever held as text."""
    ids = {"user": pl.Categories.random(), "item": pl.Categories.random()}
    packed = bytearray()
    # Polars forgets the ids once no column uses them.
    holders = {role: pl.Series(dtype=pl.Categorical(known)) for role, known in ids.items()}
    for rows in batches:
        users, items = (rows[role].cast(held.dtype).to_physical() for role, held in holders.items())
        packed += rating_events(users, items, rows["value"], rows["ms"]).tobytes()
    user_ids, item_ids = (known.to_series().to_list() for known in ids.values())
    return np.frombuffer(packed, EVENT), user_ids, item_ids


def _replaced_rows(events: Events) -> NDArray[np.uint32]:
    """The rows that a later row repeats. Hashes narrow the search, which saves memory."""
    hashes = (events["user"] * np.int64(2654435761) + events["item"]) * 1000003 + events["time"]
    ordered = np.sort(hashes)
    rows = pl.Series(hashes).is_in(ordered[1:][ordered[1:] == ordered[:-1]]).arg_true()
    keys = pl.DataFrame({name: events[name][rows] for name in ("user", "item", "time")})
    is_last = keys.select(pl.struct(pl.all()).is_last_distinct()).to_series()
    return rows.filter(~is_last).to_numpy()
