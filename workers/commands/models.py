"""seqrec models"""

from typing import Annotated

import typer

from engine.errors import SeqrecError
from workers.settings import Settings


def list_(
    settings: Settings,
    as_json: Annotated[bool, typer.Option("--json", help="Print the whole records.")] = False,
) -> None:
    """Show each training run, and what came of it."""
    from streams.clock import to_datetime
    from streams.store import Store
    from workers.display import show_json, show_table

    store = Store(settings)
    versions, held = store.models.versions(), store.activity.counts().held
    if as_json:
        show_json(versions)
    elif not versions:
        print("There has been no training run yet. Start one with `seqrec train --once`.")
    else:
        rows = (
            (
                version.number,
                f"{to_datetime(version.trained_at):%Y-%m-%d %H:%M}",
                version.state + ", held" * (held and version.live),
                version.reason,
            )
            for version in versions
        )
        show_table(["version", "trained (UTC)", "state", "why"], rows)


def rollback(
    settings: Settings,
    version: Annotated[
        int | None, typer.Argument(help="Default: the kept version before the live one.")
    ] = None,
) -> None:
    """Make an earlier version live, and hold it there until `models release`."""
    from streams.store import Store

    models = Store(settings).models
    kept, live = [one.number for one in models.versions() if one.kept], models.live()
    if version is None:
        version = max((number for number in kept if live and number < live[0]), default=None)
    if version is None or not models.hold(version):
        choices = ", ".join(map(str, kept)) or "none"
        raise SeqrecError(f"There is no such version to go back to. Kept versions: {choices}.")
    print(f"Version {version} is live. Training waits until `seqrec models release`.")


def release(settings: Settings) -> None:
    """Lift a rollback, so that training goes on."""
    from streams.store import Store

    Store(settings).models.release()
    print("No rollback holds. The next version that passes goes live.")
