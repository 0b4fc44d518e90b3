"""seqrec tail"""

from contextlib import closing, suppress
from typing import Annotated

import typer

from workers.settings import Settings


def tail(
    settings: Settings,
    user: Annotated[str | None, typer.Option(help="Only this user's lists.")] = None,
    from_start: Annotated[
        bool, typer.Option("--from-start", help="Begin with the lists that are on the topic.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print them as on the topic.")] = False,
) -> None:
    """Follow the lists as they are published, one a line."""
    from streams.following import Follower

    follower = Follower(settings, settings.recommendations_topic, from_start=from_start)
    with suppress(KeyboardInterrupt), closing(follower):
        while True:
            if (record := follower.poll(0.2)) is not None:
                user_id = (record.key() or b"").decode(errors="replace")
                if user in (None, user_id):
                    _show(user_id, record.value(), as_json=as_json)


def _show(user_id: str, value: bytes | None, *, as_json: bool) -> None:
    import msgspec

    from streams.messages import Recommendations
    from workers.display import plain, show_json

    try:
        message = msgspec.json.decode(value, type=Recommendations) if value else None
    except ValueError:
        typer.echo(plain(f"A record for {user_id} is not one of seqrec's lists."), err=True)
        return
    if as_json:
        show_json(message or {"user_id": user_id, "items": None})
    elif message:
        items = " ".join(pick.item_id for pick in message.items)
        print(plain(f"{message.generated_at:%H:%M:%S}  {user_id}: {items}"), flush=True)
    else:
        print(plain(f"          {user_id} is forgotten"), flush=True)
