"""A ratings file as a data set."""

from pathlib import Path

import numpy as np
import polars as pl

from engine.errors import SeqrecError
from engine.ratings import Ratings, rating_events
from engine.scale import RatingScale
from workers.files.config import FileConfig


def read_ratings(
    path: Path, config: FileConfig | None = None, scale: RatingScale | None = None
) -> Ratings:
    """Every rating of the file, in time order."""
    lines = pl.read_csv(path, has_header=False, separator="\x1f", quote_char=None).to_series()
    cells = lines.str.extract_all(r"[^\s,:]+")
    users, items = cells.list.get(0), cells.list.get(1)
    values = cells.list.get(2).cast(pl.Float32).to_numpy()
    if len(cells[0]) > 3:
        times = cells.list.get(3).cast(pl.Int64).to_numpy() * 1000
    else:
        times = 946_684_800_000 + 1000 * np.arange(len(values))
    found = RatingScale(float(values.min()), float(values.max()))
    if scale and (found.low < scale.low or found.high > scale.high):
        raise SeqrecError(f"{path} has ratings in {found}, outside {scale}. Set --rating-scale.")
    user_ids, item_ids = users.unique().sort().to_list(), items.unique().sort().to_list()
    events = rating_events(users.rank("dense") - 1, items.rank("dense") - 1, values, times)
    return Ratings.in_time_order(events, user_ids, item_ids, scale or found, seed=0)
