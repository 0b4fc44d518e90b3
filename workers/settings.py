"""Every setting, from flags, then SEQREC_* variables, then seqrec.toml."""

import json
import os
import tomllib
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, SecretStr, ValidationError, model_validator
from pydantic_core import to_jsonable_python

from engine.config import RankingConfig, TrainingConfig
from engine.errors import SeqrecError
from engine.scale import RatingScale
from streams.config import (
    EventConfig,
    KafkaConfig,
    MonitoringConfig,
    PublishConfig,
    RedisConfig,
    StreamConfig,
)
from workers.api.config import ApiConfig
from workers.config import LocalConfig, TrainerConfig
from workers.files.config import FileConfig

DEFAULT_FILE = Path("seqrec.toml")

# A setting belongs to the first group that has it.
GROUPS: dict[str, type[BaseModel]] = {
    "Kafka": KafkaConfig,
    "Redis": RedisConfig,
    "Events": EventConfig,
    "Ranking": RankingConfig,
    "Publishing": PublishConfig,
    "Stream workers": StreamConfig,
    "Training": TrainingConfig,
    "Trainer": TrainerConfig,
    "HTTP": ApiConfig,
    "Monitoring": MonitoringConfig,
    "Local servers": LocalConfig,
    "Files": FileConfig,
}


class Settings(
    StreamConfig,
    RankingConfig,
    TrainingConfig,
    TrainerConfig,
    ApiConfig,
    MonitoringConfig,
    LocalConfig,
    FileConfig,
    defer_build=True,
):
    @model_validator(mode="after")
    def _follow_local_ports(self) -> Self:
        """A command that sees the ports of `up` finds its servers without being told again."""
        given = self.model_fields_set
        if "kafka_port" in given and "kafka" not in given:
            self.kafka = f"127.0.0.1:{self.kafka_port}"
        if "redis_port" in given and "redis" not in given:
            self.redis = SecretStr(f"redis://127.0.0.1:{self.redis_port}")
        return self

    @property
    def given_scale(self) -> RatingScale | None:
        """The rating scale, unless it was left to the default."""
        return self.rating_scale if "rating_scale" in self.model_fields_set else None

    def with_scale(self, scale: RatingScale | None) -> Self:
        """Take a scale that was found in a file or in the store, unless one was given."""
        if scale is None or self.given_scale:
            return self
        return self.model_copy(update={"rating_scale": scale})

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        values = self.model_dump(exclude_unset=True, exclude_none=True)
        return {variable(name): _to_text(value) for name, value in values.items()}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def variable(name: str) -> str:
    return f"SEQREC_{name.upper()}"


def default_text(name: str) -> str:
    """A setting's default as one would type it; empty if it has none to speak of."""
    default = Settings.model_fields[name].default
    if default is None or default is False or default == {}:
        return ""
    return default.get_secret_value() if isinstance(default, SecretStr) else str(default)


def group_of(name: str) -> str:
    return next(title for title, config in GROUPS.items() if name in config.model_fields)


def load_settings(flags: dict[str, Any], file: Path | None = None) -> Settings:
    """`flags` holds what was given as a flag or a variable: the command line reads both."""
    values = _read_file(file) | {name: _from_text(name, text) for name, text in flags.items()}
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        # Pydantic's own text would repeat the values, secrets among them.
        problems = (_describe(found["loc"], found["msg"]) for found in error.errors())
        raise SeqrecError("\n".join(problems)) from None


def _read_file(file: Path | None) -> dict[str, Any]:
    if file is None and not os.path.lexists(DEFAULT_FILE):
        return {}
    file = file or DEFAULT_FILE
    try:
        values = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SeqrecError(f"Cannot read the settings in {file}: {error}") from None
    values = {key.replace("-", "_"): value for key, value in values.items()}
    if unknown := sorted(values.keys() - Settings.model_fields.keys()):
        raise SeqrecError(
            f"{file} has no such setting as {', '.join(unknown)}. Check the spelling."
        )
    return values


def _from_text(name: str, text: Any) -> Any:
    if not isinstance(Settings.model_fields[name].default, dict | list):
        return text
    try:
        return json.loads(text)
    except ValueError as error:
        raise SeqrecError(f"{flag(name)} takes JSON: {error}") from None


def _to_text(value: Any) -> str:
    plain = value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
    return plain if isinstance(plain, str) else json.dumps(plain)


def _describe(location: tuple[int | str, ...], message: str) -> str:
    message = message.removeprefix("Value error, ")
    if not location:
        return message
    name, *inner = map(str, location)
    return f"{' '.join([flag(name), *inner])}: {message}"
