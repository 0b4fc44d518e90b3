"""Numba compilation, with a cache that cannot go stale."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_ENGINE_IMPORT = re.compile(rb"^from (engine\.[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first call. The GIL is released while it runs."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered and fused, which lets its loops use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: Function, **options: object) -> Function:
    # Numba's own cache misses edits to a callee in another file, and wants to write beside the
    # source. So each version of a module and its imports gets a folder in the user's cache.
    folder = platformdirs.user_cache_path("seqrec") / "kernels" / _digest(function.__module__)
    numba.config.CACHE_DIR = str(folder)
    compiler = numba.njit(cache=True, nogil=True, error_model="numpy", **options)
    return cast(Function, compiler(function))


@cache
def _digest(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.exists() else b""
    imported = "".join(_digest(name.decode()) for name in _ENGINE_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]
