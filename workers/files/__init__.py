"""Ratings and catalogs, read from files as people have them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workers.files.items import Item, items_beside, read_items
    from workers.files.ratings import read_ratings

__all__ = ["Item", "items_beside", "read_items", "read_ratings"]


def __getattr__(name: str) -> object:
    # The settings import workers.files.config, and `--help` must not wait for Polars.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "ratings" if name == "read_ratings" else "items"
    return getattr(import_module(f"{__name__}.{module}"), name)
