"""seqrec up"""

from contextlib import suppress
from typing import Annotated

import typer

from workers.settings import Settings


def up(
    settings: Settings,
    servers_only: Annotated[
        bool, typer.Option("--servers-only", help="Start Kafka and Redis, and no worker.")
    ] = False,
) -> None:
    """Run Kafka, Redis and all workers on this machine, until stopped."""
    from platformdirs import user_data_path

    from workers.display import console
    from workers.local.ports import check_port
    from workers.local.stack import local_stack

    folder = settings.data_dir or user_data_path("seqrec")
    if not servers_only:
        check_port(settings.http_port, "--http-port")
    ports = settings.kafka_port, settings.redis_port
    with suppress(KeyboardInterrupt), local_stack(settings, folder, *ports) as stack:
        lines = [
            f"Kafka      {stack.settings.kafka}",
            f"Redis      {stack.settings.redis.get_secret_value()}",
            f"Data, logs {folder.absolute()}",
        ]
        if not servers_only:
            stack.start("stream", "serve", "train")
            lines.append(f"Dashboard  {stack.dashboard}")
        console.print(*lines, "ready", sep="\n", soft_wrap=True)
        stack.wait_until(lambda: False, pause=0.5)
