"""Ratings and catalogs, read from files as people have them."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from workers.files.ratings import read_ratings

__all__ = ["read_ratings"]

_MODULES = {"read_ratings": "ratings"}


def __getattr__(name: str) -> object:
    # The settings import workers.files.config, and `--help` must not wait for Polars.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
