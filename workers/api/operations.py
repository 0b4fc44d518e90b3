"""The routes for operators: probes, metrics, and the dashboard with its data."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, PlainTextResponse
from msgspec import Struct
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from workers.api.access import GatedRoute, Right
from workers.api.backend import Backend, backend_of
from workers.api.lanes import UnavailableError
from workers.api.mirror import NOT_READY
from workers.api.shapes import ExplainedRecommendations, Filters, Neighbor, StoredRating
from workers.api.wire import answer

ASSETS = Path(__file__).with_name("assets")
SHOWN_RATINGS = 50

router = APIRouter(route_class=GatedRoute, default_response_class=PlainTextResponse)


class Lookup(Struct):
    rating_count: int
    ratings: list[StoredRating]  # the latest, oldest first
    titles: dict[str, str]  # of their items
    neighbors: list[Neighbor]
    recommendations: ExplainedRecommendations


@router.get("/healthz", tags=[Right.OPEN])
async def health() -> str:
    """Whether the process answers."""
    return "ok"


@router.get("/readyz", tags=[Right.OPEN], responses={503: {"description": NOT_READY}})
async def readiness(request: Request) -> str:
    """Whether the index is loaded and Redis answers. Lists do not depend on Kafka."""
    if not backend_of(request).mirror.ready:
        raise UnavailableError(NOT_READY)
    return "ok"


@router.get("/metrics", tags=[Right.OPEN])
def metrics() -> Response:
    """Metrics in Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/", tags=[Right.OPEN], include_in_schema=False)
async def dashboard() -> Response:
    return FileResponse(ASSETS / "index.html")


@router.get("/dashboard/overview", tags=[Right.ADMIN], include_in_schema=False)
async def dashboard_overview(request: Request) -> Response:
    return answer(backend_of(request).watch.overview)


# The id is no part of the path, where a browser would resolve "..".
@router.get("/dashboard/user", tags=[Right.ADMIN], include_in_schema=False)
async def dashboard_user(request: Request, user_id: str) -> Response:
    backend = backend_of(request)
    message = await backend.list_for(user_id, Filters())
    explained = await backend.index.run(backend.shelf.explained, message)
    return answer(await backend.index.run(_look_up, backend, explained))


def _look_up(backend: Backend, message: ExplainedRecommendations) -> Lookup:
    entries = backend.profiles.entries(message.user_id)
    ratings = backend.profiles.ratings(entries[-SHOWN_RATINGS:])
    titles = backend.store.sequences.titles([rating.item_id for rating in ratings])
    neighbors = backend.profiles.neighbors(message.user_id).neighbors
    return Lookup(len(entries), ratings, titles, neighbors, message)
