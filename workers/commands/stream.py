"""seqrec stream"""

import os

from engine.errors import SeqrecError
from workers.settings import Settings


def stream(settings: Settings) -> None:
    """Run one stream worker. Start more to scale out."""
    import structlog

    from streams.monitoring import set_up_logs
    from streams.store import Store
    from streams.worker import run_worker
    from workers.kernels import prepare_kernels

    set_up_logs(settings)
    store = Store(settings)
    prepare_kernels()
    settings = settings.with_scale(store.activity.scale())
    # os._exit, because a thread may still be waiting for a server that does not answer.
    try:
        run_worker(settings, settings, settings, store)
    except Exception as error:
        structlog.get_logger().error(str(error), exc_info=not isinstance(error, SeqrecError))
        os._exit(1)
    os._exit(0)
