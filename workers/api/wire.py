"""Reads queries and bodies, and writes answers, with the library that handles the topics' JSON."""

from typing import Any, TypeVar
from urllib.parse import parse_qs

import msgspec
from fastapi import HTTPException, Request, Response

from workers.api.shapes import MAX_BODY_BYTES, Filters

REPEATABLE = ("category", "exclude")

Query = TypeVar("Query", bound=Filters)


def read_query(request: Request, shape: type[Query]) -> Query:
    """A parameter with an empty value counts as absent."""
    given = parse_qs(request.scope["query_string"].decode(errors="replace"))
    fields = {name: values if name in REPEATABLE else values[-1] for name, values in given.items()}
    try:
        return msgspec.convert(fields, shape, strict=False)
    except msgspec.ValidationError as error:
        raise HTTPException(422, f"The query is not valid: {error}") from None


async def read_body(request: Request, shape: Any) -> Any:
    # A form on another site cannot send this type, and a script there would have to ask first.
    kind = request.headers.get("content-type", "").partition(";")[0]
    if kind.strip().lower() != "application/json":
        advice = "Send the header `Content-Type: application/json`. With curl, use --json for -d."
        raise HTTPException(415, advice)
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise HTTPException(413, f"The body is over {MAX_BODY_BYTES} bytes. Send it in parts.")
    try:
        return msgspec.json.decode(body, type=shape)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise HTTPException(422, f"The body is not valid: {error}") from None


def answer(message: msgspec.Struct, status: int = 200) -> Response:
    return Response(msgspec.json.encode(message), status, media_type="application/json")
