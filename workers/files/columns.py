"""Which of a file's columns holds what."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from engine.errors import SeqrecError

NO_COLUMN = "none"


class Column(NamedTuple):
    """A column to look for. Without a header, those with a flag are taken in the order wanted."""

    role: str
    usual_names: str  # the likeliest first, as `plain` writes them
    flag: str | None = None
    chosen: str | None = None  # the flag's value
    required: bool = False

    def matches(self, names: Sequence[str]) -> list[int]:
        """The places of the names that could be this column, the best first."""
        if self.chosen in names:
            return [at for at, name in enumerate(names) if name == self.chosen]
        wanted = [plain(self.chosen)] if self.chosen else dict.fromkeys(self.usual_names.split())
        plains = [plain(name) for name in names]
        return [at for usual in wanted for at, name in enumerate(plains) if name == usual]


def _ids(nouns: str) -> str:
    return " ".join(noun + ending for ending in ("id", "") for noun in nouns.split())


USER_NAMES = _ids("user customer reviewer visitor member client account profile") + " uid username"
ITEM_NOUNS = "item movie product book business article track song game anime recipe video"
ITEM_NAMES = _ids(ITEM_NOUNS) + " iid asin parentasin isbn sku"
RATING_NAMES = "rating ratings bookrating userrating overall stars starrating score rate value"
DATE_NAMES = "date ratingdate reviewdate daterated"
CLOCK_NAMES = "time ratingtime reviewtime timeofday"
TIME_NAMES = (
    "timestamp timestampms ts tstamp unixreviewtime unixtime unixtimestamp epoch datetime ratedat "
    f"eventtime {DATE_NAMES} time reviewtime createdat created updatedat"
)


def plain(name: str) -> str:
    """A name without case, punctuation, or a trailing unit or type.

    >>> plain("User-ID"), plain("Rating (1-5)"), plain("item_id:token")
    ('userid', 'rating', 'itemid')
    """
    return re.sub(r"[(\[:].*|[\W_]", "", name.casefold())


def is_header(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    return len({at for column in columns for at in column.matches(cells)[:1]}) >= 2


def names_a_column(cells: Sequence[str], columns: Sequence[Column]) -> bool:
    """Past the first cell, a word such as "Book" is more likely a category than a name."""
    names = [cells[0], *(cell for cell in cells[1:] if plain(cell) not in ITEM_NOUNS.split())]
    return any(column.matches(names) for column in columns)


def locate(
    columns: Sequence[Column], names: Sequence[str] | None, width: int
) -> dict[str, list[int]]:
    """For each column that is there, the places where it could be, the best first."""
    wanted = [column for column in columns if column.chosen != NO_COLUMN or column.required]
    places = {column.role: _places(column, names or [], width) for column in wanted}
    if names is None and width <= len(columns):
        free = [at for at in range(width) if [at] not in places.values()]
        unplaced = [column.role for column in wanted if column.flag and not column.chosen]
        places |= {role: [at] for role, at in zip(unplaced, free, strict=False)}

    missing = [c for c in wanted if not places[c.role] and (c.required or c.chosen)]
    if missing:
        found = f"The columns are {names!r:.400}"
        if names is None:
            found = f"It has {width} columns and no header"
        roles = ", ".join(f"{c.role} {c.chosen!r}" if c.chosen else c.role for c in missing)
        raise SeqrecError(
            f"no column was found for: {roles}. {found}. "
            f"Give a name, or a position from 1, with {', '.join(str(c.flag) for c in missing)}."
        )
    return {role: found_at for role, found_at in places.items() if found_at}


def _places(column: Column, names: Sequence[str], width: int) -> list[int]:
    positions = [at for at in range(width) if str(at + 1) == column.chosen]
    return positions or column.matches(names)
