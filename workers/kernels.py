"""Has the Numba kernels ready before a long-running process starts its work."""

import os
import sys

import structlog
from filelock import FileLock
from numba.core.event import install_timer
from platformdirs import user_cache_path

from streams.replica import warm_up

RESTARTED = "_SEQREC_KERNELS_COMPILED"


def prepare_kernels() -> None:
    """Load them, or compile them and start this process again.

    The compiler never gives back its 300 MB. Processes that start together compile only once.
    """
    seconds: list[float] = []
    lock = FileLock(user_cache_path("seqrec", ensure_exists=True) / "kernels.lock")
    with lock, install_timer("numba:compile", seconds.append):
        warm_up()
    if seconds and RESTARTED not in os.environ:
        structlog.get_logger().info(
            "compiled the kernels for this release", seconds=round(sum(seconds))
        )
        os.execve(sys.executable, sys.orig_argv, os.environ | {RESTARTED: "1"})
