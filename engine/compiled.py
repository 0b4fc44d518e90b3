"""Numba compilation, with a cache that cannot go stale."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, dataclass_transform

import numba
import platformdirs
from numba.experimental import structref

Function = TypeVar("Function", bound=Callable[..., Any])

_ROOT = Path(__file__).parent.parent
_ENGINE_IMPORT = re.compile(rb"^from (engine\.[\w.]+) import", re.MULTILINE)


def kernel(function: Function) -> Function:
    """Compile on first call. The GIL is released while it runs."""
    return _compile(function)


def vector_kernel(function: Function) -> Function:
    """A kernel whose float sums may be reordered and fused, which lets its loops use SIMD."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


if TYPE_CHECKING:
    _Proxy = object
else:
    _Proxy = structref.StructRefProxy


@dataclass_transform()
class Struct(_Proxy):
    """Mutable state that kernels build and share by reference. Python holds it as an opaque handle.

    A subclass lists its fields as annotations.
    """

    def __init_subclass__(cls) -> None:
        # The cache pickles this type by name, so it has to be reachable from the subclass.
        names = {"__module__": cls.__module__, "__qualname__": f"{cls.__name__}.Type"}
        kind = structref.register(type(cls.__name__, (numba.types.StructRef,), names))
        cls.Type = kind  # type: ignore[attr-defined]
        structref.define_proxy(cls, kind, list(cls.__annotations__))


def _compile(function: Function, **options: object) -> Function:
    # Numba's own cache misses edits to a callee in another file, and wants to write beside the
    # source. So each version of a module and its imports gets a folder in the user's cache.
    folder = platformdirs.user_cache_path("seqrec") / "kernels" / _digest(function.__module__)
    numba.config.CACHE_DIR = str(folder)
    compiler = numba.njit(
        cache=True, nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options
    )
    return cast(Function, compiler(function))


@cache
def _digest(module: str) -> str:
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.exists() else b""
    imported = "".join(_digest(name.decode()) for name in _ENGINE_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]
