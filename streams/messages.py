"""The JSON on each topic. The published JSON Schemas are generated from these types."""

from datetime import datetime
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

MAX_ID_BYTES = 256

Id = Annotated[
    Annotated[str, Meta(min_length=1, max_length=MAX_ID_BYTES)] | int,
    Meta(description=f'Up to {MAX_ID_BYTES} bytes of UTF-8. 1 and "1" are the same id.'),
]


class Rating(Struct, gc=False, omit_defaults=True):
    """An event on the ratings topic."""

    user_id: Id
    item_id: Annotated[Id | None, Meta(description="Required except in forget_user.")] = None
    rating: Annotated[float | str | None, Meta(description="Required in type rating.")] = None
    timestamp: Annotated[
        int | float | str | None,
        Meta(description="RFC 3339, or epoch seconds or milliseconds. Default: the record's time."),
    ] = None
    type: Annotated[
        str | None, Meta(description="rating (default), unrate, forget_user or a named event.")
    ] = None


class Item(Struct, omit_defaults=True):
    """An entry on the items topic. It replaces the item's earlier entry whole."""

    item_id: Annotated[Id | None, Meta(description="Default: the record's key.")] = None
    title: str | None = None
    categories: list[str] | None = None
    available: bool = True


class Pick(Struct, gc=False):
    item_id: str
    score: float
    reason: str


class Recommendations(Struct):
    """A user's list on the recommendations topic."""

    user_id: str
    items: list[Pick]
    revision: Annotated[int, Meta(description="Grows with every new list for this user.")]
    model_version: int | None
    generated_at: Annotated[datetime, Meta(tz=True)]


def json_schemas() -> dict[str, dict[str, Any]]:
    """A JSON Schema for the values of each topic, by the topic's default name."""
    values: dict[str, Any] = {
        "ratings": Rating,
        "items": Item | None,
        "recommendations": Recommendations | None,
    }
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return {topic: dialect | msgspec.json.schema(value) for topic, value in values.items()}
