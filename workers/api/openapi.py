"""Describes msgspec's types in FastAPI's OpenAPI document, which knows only pydantic's."""

from typing import Any

import msgspec
from fastapi import FastAPI

from workers.api.access import Right
from workers.api.shapes import MAX_BODY_BYTES, Problem

_PROBLEMS = {
    401: "Tokens are in use, and none of them was sent.",
    403: "The token does not reach this, or the request came from another site.",
    422: "A parameter or the body is not valid. Nothing was changed.",
    503: "Redis or Kafka does not answer, or the index is loading. Try again.",
}
_BODY_PROBLEMS = {
    413: f"The body is longer than {MAX_BODY_BYTES} bytes.",
    415: "The body is not declared as application/json.",
}

_components: dict[str, Any] = {}


def described(
    right: Right, *answers: Any, query: Any = None, body: Any = None, status: int = 200
) -> dict[str, Any]:
    """The options of a route that needs `right`, and gives one of `answers`."""
    problems = _PROBLEMS | (_BODY_PROBLEMS if body else {})
    responses = {code: _json(Problem) | {"description": text} for code, text in problems.items()}
    extra: dict[str, Any] = {"security": [{"token": []}]}
    if query:
        fields = msgspec.json.schema(query)["$defs"][query.__name__]["properties"]
        extra["parameters"] = [
            {"name": name, "in": "query", "description": field["description"], "schema": field}
            for name, field in fields.items()
        ]
    if body:
        extra["requestBody"] = _json(body) | {"required": True}
    return {
        "tags": [right],
        "status_code": status,
        "responses": {status: _json(*answers), **responses},
        "openapi_extra": extra,
    }


def complete(app: FastAPI) -> None:
    """Add what `described` routes refer to."""
    document = app.openapi()
    token = {"type": "http", "scheme": "bearer", "description": "Not needed where none is set."}
    components = document.setdefault("components", {})
    components["schemas"] = components.get("schemas", {}) | _components
    components["securitySchemes"] = {"token": token}
    app.openapi = lambda: document  # type: ignore[method-assign]


def _json(*shapes: Any) -> dict[str, Any]:
    schemas, components = msgspec.json.schema_components(
        shapes, ref_template="#/components/schemas/{name}"
    )
    _components.update(components)
    schema = schemas[0] if len(schemas) == 1 else {"anyOf": list(schemas)}
    return {"content": {"application/json": {"schema": schema}}}
