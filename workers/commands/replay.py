"""seqrec replay"""

from pathlib import Path
from typing import Annotated

import typer

from workers.settings import Settings


def replay(
    settings: Settings,
    file: Annotated[Path, typer.Argument(help="A file of ratings.")],
    rate: Annotated[
        float | None, typer.Option(min=0.001, help="Events a second. Default: no limit.")
    ] = None,
    items: Annotated[Path | None, typer.Option(help="A catalog file to send first.")] = None,
) -> None:
    """Send a file of ratings to Kafka, in time order."""
    from streams.store import Store
    from streams.topics import Topics
    from workers.display import console, show_progress
    from workers.files import read_ratings
    from workers.sending import Sender, catalog_entries

    # The running service's scale counts, whatever this command was given.
    scale = Store(settings).activity.scale() or settings.rating_scale
    topics, sender = Topics(settings), Sender(settings)  # they connect while the file is read
    ratings = read_ratings(file, settings, scale)
    catalog = catalog_entries(items, settings)
    topics.ensure()
    sender.send_items(catalog)
    show_progress("Sending", len(ratings.events), sender.send_events(ratings, ratings.events, rate))
    console.print(f"Sent {len(ratings.events):,} ratings and {len(catalog):,} catalog entries.")
