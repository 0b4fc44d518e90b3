"""The JSON of requests and answers, beside that of the topics, and the limits on it."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from streams.messages import Id, Pick, Rating, Recommendations

MAX_BODY_BYTES = 1 << 20
MAX_N = 100
MAX_EXCLUDED = 1000
MAX_CATEGORIES = 100
MAX_HISTORY = 1000


class Filters(Struct):
    n: Annotated[
        Annotated[int, Meta(ge=1, le=MAX_N)] | None,
        Meta(description="The most items. Default: --top-n."),
    ] = None
    category: Annotated[
        list[str],
        Meta(max_length=MAX_CATEGORIES, description="Only items in one of these categories."),
    ] = []
    exclude: Annotated[
        list[str | int],
        Meta(
            max_length=MAX_EXCLUDED,
            description="Items to leave out. A value that is no item's id is split at its commas.",
        ),
    ] = []


class UserFilters(Filters):
    explain: Annotated[
        bool, Meta(description="Add titles, and the user's own items behind each pick. For admins.")
    ] = False


Events = Rating | list[Rating]


class Visit(Struct):
    """An event of an anonymous history: as on the ratings topic, without the user."""

    item_id: Id
    rating: float | str | None = None
    timestamp: int | float | str | None = None
    type: str | None = None


class AnonymousHistory(Filters, kw_only=True, forbid_unknown_fields=True):
    """Filters here add to those of the query."""

    ratings: Annotated[list[Visit], Meta(max_length=MAX_HISTORY, description="Oldest first.")]


class Items(Struct):
    items: list[Pick]


class Cause(Struct):
    item_id: str
    title: str | None


class ExplainedPick(Pick):
    title: str | None
    because: Annotated[list[Cause], Meta(description="The user's own items, strongest first.")]


class ExplainedRecommendations(Recommendations):
    """A user's list, with what lies behind each pick."""

    items: list[ExplainedPick]  # type: ignore[assignment]


class StoredRating(Struct, omit_defaults=True):
    item_id: str
    rating: float
    timestamp: Annotated[datetime, Meta(tz=True)]
    implicit: Annotated[bool, Meta(description="From a named event, such as a view.")] = False


class History(Struct):
    ratings: Annotated[list[StoredRating], Meta(description="Oldest first.")]


class Neighbor(Struct):
    user_id: str
    similarity: float


class Neighbors(Struct):
    neighbors: Annotated[list[Neighbor], Meta(description="Nearest first.")]


class Accepted(Struct):
    accepted: Annotated[int, Meta(description="How many events Kafka has acknowledged.")]


class Problem(Struct):
    detail: Annotated[str, Meta(description="The cause, and what to do.")]
