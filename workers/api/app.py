"""Puts the routes together, and turns every failure into an answer that says what to do."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.staticfiles import StaticFiles
from redis import RedisError
from starlette.requests import ClientDisconnect

from engine.errors import SeqrecError
from streams.decoding import BadRecordError
from streams.outbox import RecordTooLargeError
from streams.store.sequences import FeedBrokenError
from workers.api import openapi, operations, routes
from workers.api.access import Gate
from workers.api.backend import Backend
from workers.api.metrics import Timed
from workers.api.shapes import Problem
from workers.api.wire import answer


def build_app(gate: Gate, backend: Backend) -> FastAPI:
    app = FastAPI(
        title="seqrec",
        version=version("seqrec"),
        summary="A route's tag names the token that it needs. The admin token reaches all.",
        # FastAPI's own pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.gate, app.state.backend = gate, backend
    app.include_router(routes.router)
    app.include_router(operations.router)
    app.mount("/assets", StaticFiles(directory=operations.ASSETS), "assets")
    app.add_middleware(Timed)
    for kind in ClientDisconnect, SeqrecError, RedisError, FeedBrokenError:
        app.add_exception_handler(kind, _refuse)
    openapi.complete(app)
    return app


async def _refuse(_: Request, error: Exception) -> Response:
    match error:
        case BadRecordError():
            status, detail = 422, str(error)
        case RecordTooLargeError():
            status, detail = 413, str(error)
        case ClientDisconnect():
            status, detail = 400, "The body was cut off."
        case RedisError() | FeedBrokenError():
            # The error's own text names the server, and is in the log.
            status, detail = 503, "Redis does not answer, or was just restored. Try again shortly."
        case _:
            status, detail = 503, str(error)
    response = answer(Problem(detail), status)
    if status == 503:
        response.headers["Retry-After"] = "1"
    return response
