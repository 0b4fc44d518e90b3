"""seqrec train"""

import os
import signal
from contextlib import suppress
from typing import Annotated

import typer

from workers.settings import Settings


def train(
    settings: Settings,
    once: Annotated[bool, typer.Option("--once", help="Train now, and then exit.")] = False,
) -> None:
    """Retrain the model on a schedule, whenever there are new events."""
    from streams.monitoring import serve_probes, set_up_logs
    from streams.store import Store
    from workers.trainer import Trainer

    set_up_logs(settings)
    if settings.device == "cuda":
        from engine.seqdmf.device import choose_device

        choose_device(settings.device)  # fail now, not when the first ratings have come
    os.nice(10)  # on a shared machine, events go first
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    trainer = Trainer(settings, Store(settings))
    if once:
        print(trainer.train_once())
        return
    serve_probes(settings, lambda: trainer.ready)
    with suppress(KeyboardInterrupt):
        trainer.run()
