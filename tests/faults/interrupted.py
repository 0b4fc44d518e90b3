"""Runs seqrec, and fails at one step: interrupted.py SIGNAL|raise WHEN STEP CALL ARGUMENTS."""

import itertools
import os
import pkgutil
import signal
import sys

from workers.cli import main

name, when, step, call = sys.argv[1:5]
del sys.argv[1:5]
path, method = step.rsplit(".", 1)
owner = pkgutil.resolve_name(path)
original, calls = getattr(owner, method), itertools.count(1)


def interrupt():
    if name == "raise":
        raise RuntimeError("a fault that seqrec does not expect")
    os.kill(os.getpid(), signal.Signals[name])


def interrupted(*arguments, **options):
    now = next(calls) == int(call)
    if now and when == "before":
        interrupt()
    result = original(*arguments, **options)
    if now and when == "after":
        interrupt()
    return result


setattr(owner, method, interrupted)
main()
