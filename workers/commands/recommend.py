"""seqrec recommend"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from workers.settings import Settings

if TYPE_CHECKING:
    from streams.messages import Recommendations
    from streams.store import Store
    from streams.store.lists import UserState

PATIENCE_SECONDS = 0.3


def recommend(
    settings: Settings,
    user: Annotated[str, typer.Argument(help="The user's id.")],
    ratings: Annotated[
        Path | None, typer.Option(help="Rank from this file, with no server and no model.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print it as on the topic.")] = False,
) -> None:
    """Print a user's list. An unknown user gets what is trending."""
    from workers.display import show_json, show_list

    message, titles = _from_file(settings, user, ratings) if ratings else _live(settings, user)
    if as_json:
        show_json(message)
    else:
        show_list(message, titles)


def _live(settings: Settings, user_id: str) -> tuple["Recommendations", dict[str, str]]:
    from msgspec.structs import replace

    from streams.rendering import current_list
    from streams.store import Store

    store = Store(settings)
    state = _settled(store, user_id)
    _note_unknown(state.user)
    message = current_list(user_id, state, settings.top_n)
    if state.user < 0 and (trending := store.lists.trending()):
        enough = len(trending.items) >= settings.top_n
        cut = trending.items[: settings.top_n]
        message = replace(trending, user_id=user_id, items=cut) if enough else None
    message = message or _rank_here(settings, store, user_id, state)
    return message, store.sequences.titles([pick.item_id for pick in message.items])


def _settled(store: "Store", user_id: str) -> "UserState":
    """A list that a worker is about to make comes sooner than one that is ranked here."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (state := store.lists.read(user_id)).due and time.monotonic() < deadline:
        time.sleep(0.01)
    return state


def _rank_here(
    settings: Settings, store: "Store", user_id: str, state: "UserState"
) -> "Recommendations":
    import numpy as np

    from streams.clock import now_ms
    from streams.monitoring import set_up_logs
    from streams.rendering import ranked_now
    from streams.replica import Replica

    set_up_logs(settings.model_copy(update={"log_level": "warning"}))
    replica = Replica(settings.with_scale(store.activity.scale()), store)
    lists = replica.recommender.rank(np.array([state.user]), settings.top_n, now_ms())
    return ranked_now(replica, user_id, state, lists)


def _from_file(
    settings: Settings, user_id: str, file: Path
) -> tuple["Recommendations", dict[str, str]]:
    import numpy as np

    from engine.recommender import Recommender
    from streams.rendering import to_messages, to_records
    from workers.files import items_beside, read_items, read_ratings

    ratings = read_ratings(file, settings, settings.given_scale, skip_strays=True)
    recommender = Recommender(settings.with_scale(ratings.scale))
    recommender.load(ratings.events)
    user = ratings.user_ids.index(user_id) if user_id in ratings.user_ids else -1
    _note_unknown(user)
    catalog = read_items(path, settings) if (path := items_beside(file)) else []
    withdrawn = {item.item_id for item in catalog if not item.available}
    allowed = np.array([item_id not in withdrawn for item_id in ratings.item_ids])
    lists = recommender.rank([user], settings.top_n, int(ratings.events["time"][-1]), allowed)
    titles = {item.item_id: item.title for item in catalog if item.title}
    return next(to_messages(to_records(lists, 0, 0), [user_id], ratings.item_ids)), titles


def _note_unknown(user: int) -> None:
    if user < 0:
        typer.echo("This user has no ratings, so here is what is trending.", err=True)
