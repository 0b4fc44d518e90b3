"""seqrec status"""

from typing import Annotated

import typer

from workers.settings import Settings


def status(
    settings: Settings,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure as JSON.")] = False,
) -> None:
    """Show lag, counts, workers and the model."""
    from streams.status import read_status
    from streams.store import Store
    from streams.topics import Topics
    from workers.display import show_json, show_status

    found = read_status(Store(settings), Topics(settings))
    if as_json:
        show_json(found)
    else:
        show_status(found)
