"""Settings of the HTTP API."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, Field, SecretStr, model_validator


def _check_token(token: SecretStr) -> SecretStr:
    if not re.fullmatch(r"[!-~]{16,}", token.get_secret_value()):
        raise ValueError(
            "a token needs at least 16 ASCII characters and no space. Make one with "
            "`openssl rand -hex 24`"
        )
    return token


Token = Annotated[SecretStr, AfterValidator(_check_token)]


class ApiConfig(BaseModel, extra="forbid"):
    http_host: str = Field(
        "127.0.0.1", description="The address of the API. Any but loopback needs a token."
    )
    http_port: int = Field(8080, ge=1, le=65535, description="The port of the API and dashboard.")
    read_token: Token | None = Field(None, description="A bearer token that only reads lists.")
    write_token: Token | None = Field(
        None, description="A bearer token that only sends events and forgets users."
    )
    admin_token: Token | None = Field(
        None, description="A bearer token for everything, histories and the dashboard included."
    )

    @model_validator(mode="after")
    def _check_tokens_differ(self) -> Self:
        tokens = [token for token in (self.read_token, self.write_token, self.admin_token) if token]
        if len(set(tokens)) < len(tokens):
            raise ValueError("--read-token, --write-token and --admin-token must differ")
        return self
