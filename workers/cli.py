"""The `seqrec` command: gives each subcommand its settings, and turns errors into messages."""

import gc
import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from engine.errors import SeqrecError
from workers.commands import models
from workers.commands.demo import demo
from workers.commands.evaluate import evaluate
from workers.commands.recommend import recommend
from workers.commands.replay import replay
from workers.commands.resend import resend_dead_letters
from workers.commands.serve import serve
from workers.commands.status import status
from workers.commands.stream import stream
from workers.commands.tail import tail
from workers.commands.train import train
from workers.commands.up import up
from workers.settings import GROUPS, Settings, default_text, flag, group_of, load_settings, variable

SERVERS = {"Kafka", "Redis"}
SERVICE = SERVERS | {"Ranking", "Monitoring"}
EVERYTHING = set(GROUPS)

# Each command with the groups of settings that its help shows. It accepts the others too.
COMMANDS: dict[Callable[..., None], set[str]] = {
    demo: {"Ranking", "Training", "Files"},
    up: EVERYTHING - SERVERS - {"Files"},
    stream: SERVICE | {"Events", "Publishing", "Stream workers"},
    train: SERVICE - {"Kafka"} | {"Training", "Trainer"},
    serve: SERVICE | {"Events", "Publishing", "HTTP"},
    replay: SERVERS | {"Events", "Files"},
    recommend: {"Redis", "Ranking", "Publishing", "Files"},
    evaluate: {"Ranking", "Training", "Publishing", "Files"},
    tail: SERVERS,
    status: SERVERS,
    resend_dead_letters: {"Kafka"},
}
MODEL_COMMANDS = {"list": models.list_, "rollback": models.rollback, "release": models.release}


def build_app(arguments: list[str]) -> typer.Typer:
    """Options are slow to build, so only a command that `arguments` name gets its settings."""
    app = typer.Typer(
        help="A streaming recommender: ratings in on Kafka, fresh top-N lists out.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    for command, groups in COMMANDS.items():
        name = command.__name__.replace("_", "-")
        app.command(name)(_with_settings(command, groups if name in arguments else None))
    versions = typer.Typer(help="Show model versions, or go back to one.", no_args_is_help=True)
    for name, command in MODEL_COMMANDS.items():
        versions.command(name)(_with_settings(command, {"Redis"} if name in arguments else None))
    app.add_typer(versions, name="models")
    return app


def main() -> None:
    # At the default of 700, reading a large catalog spends half its time looking for cycles.
    gc.set_threshold(50_000)
    try:
        build_app(sys.argv[1:3])()
    except Exception as error:
        from redis import RedisError

        if not isinstance(error, SeqrecError | RedisError):
            raise
        hint = " Check that Redis is running, and try again." * isinstance(error, RedisError)
        sys.exit(f"Error: {error}{hint}")


def _with_settings(command: Callable[..., None], shown: set[str] | None) -> Callable[..., None]:
    """Replace the command's first parameter, `settings`, by an option for each setting."""

    @wraps(command)
    def run(config: Path | None, **options: Any) -> None:
        flags = {name: options.pop(name) for name in Settings.model_fields}
        given = {name: value for name, value in flags.items() if value is not None}
        command(load_settings(given, config), **options)

    own = list(inspect.signature(command, eval_str=True).parameters.values())[1:]
    if shown is not None:
        file = typer.Option(envvar="SEQREC_CONFIG", help="A settings file. Default: ./seqrec.toml.")
        own.append(_parameter("config", Annotated[Path | None, file]))
        order = list(GROUPS)
        names = sorted(Settings.model_fields, key=lambda name: order.index(group_of(name)))
        own += [_setting(name, hidden=group_of(name) not in shown) for name in names]
    run.__signature__ = inspect.Signature(own)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in own}
    del run.__wrapped__
    return run


def _setting(name: str, *, hidden: bool) -> inspect.Parameter:
    field = Settings.model_fields[name]
    default = default_text(name)
    switch = field.annotation in (bool, bool | None)
    option = typer.Option(
        f"{flag(name)}/--no-{flag(name)[2:]}" if switch else flag(name),
        envvar=variable(name),
        show_envvar=False,
        help=f"{field.description} Default: {default}." if default else field.description,
        metavar=None if switch else "VALUE",
        hidden=hidden,
    )
    return _parameter(name, Annotated[(bool if switch else str) | None, option])


def _parameter(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )
