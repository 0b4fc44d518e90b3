"""A ratings file as a data set."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from engine.errors import SeqrecError
from engine.ratings import EVENT, Events, Ratings, rating_events
from engine.scale import RatingScale
from streams.decoding import MAX_CLOCK_SKEW_MS
from workers.files.columns import ITEM_NAMES, RATING_NAMES, TIME_NAMES, USER_NAMES, Column
from workers.files.config import FileConfig
from workers.files.table import Check, Table, id_checks, open_source, reading
from workers.files.times import TimeReader

UNTIMED_START_MS = 946_684_800_000  # rows without times are a second apart, from 2000-01-01
LARGEST_RATING = 1e6  # more than this is a time or an id, in the wrong column
FEW_RATINGS = 100
USUAL_SCALES = [RatingScale(*ends) for ends in [(0, 1), (1, 5), (0, 5), (1, 10), (0, 10), (0, 100)]]


def read_ratings(
    path: Path, config: FileConfig | None = None, scale: RatingScale | None = None
) -> Ratings:
    """The file's ratings in time order. They must fit `scale`; without one, they set their own."""
    config = config or FileConfig()
    columns = [
        Column("user", USER_NAMES, "--user-column", config.user_column, required=True),
        Column("item", ITEM_NAMES, "--item-column", config.item_column, required=True),
        Column("rating", RATING_NAMES, "--rating-column", config.rating_column, required=True),
        Column("time", TIME_NAMES, "--time-column", config.time_column),
    ]
    with reading(path):
        table = Table(path, open_source(path, config.file_encoding, columns), columns)
        if "time" not in table.places and not config.time_column:
            table.note("no time column was found, so row order is time order. See --time-column.")
        events, user_ids, item_ids = _pack(_good_rows(table, config.date_format))
        table.report("Check --user-column, --item-column, --rating-column and --time-column.")
        scale = _settle_scale(events["rating"], scale)
    # Ties are about to be shuffled, after which nothing would tell which row came later.
    if len(replaced := _replaced_rows(events)):
        table.note(
            f"rows replaced by a later one with the same user, item and time: {len(replaced):,}"
        )
        events = np.delete(events, replaced)
    return Ratings.in_time_order(events, user_ids, item_ids, scale, seed=0)


def _good_rows(table: Table, date_format: str | None) -> Iterator[pl.DataFrame]:
    """Batches with the rating as a `value`, and its time in `ms`."""
    checks = id_checks("user") + id_checks("item") + _rating_checks()
    number = pl.col("rating").str.replace_many([",", "−"], [".", "-"])
    times, count = TimeReader(date_format, table.batches), 0
    for rows in table.batches():
        rows = rows.with_columns(value=number.cast(pl.Float32, strict=False))
        if "time" in table.places:
            yield table.keep_good(rows.with_columns(ms=times.read(rows)), checks + _time_checks())
        else:
            rows = table.keep_good(rows, checks)
            yield rows.with_columns(ms=UNTIMED_START_MS + 1000 * (count + pl.int_range(len(rows))))
            count += len(rows)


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


def _settle_scale(values: NDArray[np.float32], given: RatingScale | None) -> RatingScale:
    found = RatingScale(float(str(values.min())), float(str(values.max())))

    def fits(scale: RatingScale) -> bool:
        return bool(np.float32(scale.low) <= values.min() <= values.max() <= np.float32(scale.high))

    if given and not fits(given):
        raise SeqrecError(
            f"its ratings run from {found.low:g} to {found.high:g}, outside the scale {given}. "
            f"Use --rating-scale {_settle_scale(values, None)}, here and for the running service."
        )
    # A few ratings, or only good ones, do not show where the scale ends.
    if len(values) >= FEW_RATINGS and found.low <= 1 and found.low < found.high:
        return given or found
    widened = RatingScale(min(found.low, 0), max(found.high, 0))
    return given or next(filter(fits, USUAL_SCALES), widened)


def _replaced_rows(events: Events) -> NDArray[np.uint32]:
    """The rows that a later row repeats. Hashes narrow the search, which saves memory."""
    hashes = (events["user"] * np.int64(2654435761) + events["item"]) * 1000003 + events["time"]
    ordered = np.sort(hashes)
    rows = pl.Series(hashes).is_in(ordered[1:][ordered[1:] == ordered[:-1]]).arg_true()
    keys = pl.DataFrame({name: events[name][rows] for name in ("user", "item", "time")})
    is_last = keys.select(pl.struct(pl.all()).is_last_distinct()).to_series()
    return rows.filter(~is_last).to_numpy()
