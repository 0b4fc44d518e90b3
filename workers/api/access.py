"""Who may do what: bearer tokens, and the checks that keep other sites' pages out."""

from collections.abc import Callable, Coroutine
from enum import StrEnum
from functools import lru_cache
from hmac import compare_digest
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

from fastapi import HTTPException, Request, Response
from fastapi.routing import APIRoute

from engine.errors import SeqrecError
from workers.api.config import ApiConfig


class Right(StrEnum):
    """What a route needs. It is the route's tag, and names the token that has it."""

    OPEN = "open"
    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


class Gate:
    def __init__(self, config: ApiConfig) -> None:
        given = {
            Right.READ: config.read_token,
            Right.WRITE: config.write_token,
            Right.ADMIN: config.admin_token,
        }
        self._tokens = {
            right: token.get_secret_value().encode() for right, token in given.items() if token
        }
        if not self._tokens and not is_loopback(config.http_host):
            raise SeqrecError(
                f"Other machines could reach --http-host {config.http_host}, so it needs a token. "
                "Set SEQREC_ADMIN_TOKEN, SEQREC_READ_TOKEN or SEQREC_WRITE_TOKEN."
            )

    def admit(self, request: Request, right: Right) -> None:
        if request.method not in ("GET", "HEAD") and _from_another_site(request):
            raise HTTPException(403, "A page from another origin may not call this route.")
        if not self._tokens:
            _check_host(request)
        elif right is not Right.OPEN:
            self._check_token(request, right)

    def _check_token(self, request: Request, right: Right) -> None:
        scheme, _, shown = request.headers.get("authorization", "").partition(" ")
        held = {
            name
            for name, token in self._tokens.items()
            if compare_digest(token, shown.strip().encode())
        }
        if scheme.lower() != "bearer" or not held:
            advice = "Send a valid token, as the header `Authorization: Bearer TOKEN`."
            raise HTTPException(401, advice, {"WWW-Authenticate": "Bearer"})
        if not held & {right, Right.ADMIN}:
            raise HTTPException(403, f"This needs the {right} token.")


class GatedRoute(APIRoute):
    """Asks the gate before anything is parsed. A route cannot be made without naming its right."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle, right = super().get_route_handler(), Right(str(self.tags[0]))

        async def admit_and_handle(request: Request) -> Response:
            require(request, right)
            return await handle(request)

        return admit_and_handle


def require(request: Request, right: Right) -> None:
    request.app.state.gate.admit(request, right)


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _check_host(request: Request) -> None:
    """A page whose own name is made to resolve to loopback would count as of the same origin."""
    if not _names_loopback(request.headers.get("host", "localhost")):
        raise HTTPException(
            403, "Without tokens this API answers only to localhost. Set a token to use a name."
        )


@lru_cache(maxsize=16)
def _names_loopback(host_header: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False


def _from_another_site(request: Request) -> bool:
    """Browsers say where a request comes from. Other clients send neither header."""
    headers = request.headers
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
