"""The routes under /v1. Their docstrings are published in the OpenAPI document."""

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from streams.messages import Recommendations
from workers.api import shapes
from workers.api.access import GatedRoute, Right, require
from workers.api.backend import backend_of
from workers.api.openapi import described
from workers.api.shapes import Filters, UserFilters
from workers.api.wire import answer, read_body, read_query


class IdConvertor(PathConvertor):
    """An id may hold any character, slashes and line breaks included."""

    regex = r"[\s\S]+"


register_url_convertor("id", IdConvertor())
router = APIRouter(prefix="/v1", route_class=GatedRoute)


@router.get(
    "/users/{user_id:id}/recommendations",
    **described(Right.READ, Recommendations, shapes.ExplainedRecommendations, query=UserFilters),
)
async def user_recommendations(request: Request, user_id: str) -> Response:
    """A user's list, shaped as on the topic. An unknown user gets what is trending."""
    backend, filters = backend_of(request), read_query(request, UserFilters)
    if not filters.explain:
        return answer(await backend.list_for(user_id, filters))
    require(request, Right.ADMIN)
    message = await backend.list_for(user_id, filters)
    return answer(await backend.index.run(backend.shelf.explained, message))


@router.post(
    "/recommendations",
    **described(Right.READ, Recommendations, query=Filters, body=shapes.AnonymousHistory),
)
async def anonymous_recommendations(request: Request) -> Response:
    """A list for the history in the body, which is not stored."""
    backend, filters = backend_of(request), read_query(request, Filters)
    body: shapes.AnonymousHistory = await read_body(request, shapes.AnonymousHistory)
    filters.n = body.n or filters.n
    filters.category += body.category
    filters.exclude += body.exclude
    history = backend.intake.rows(body.ratings)
    return answer(await backend.index.run(backend.shelf.anonymous, history, filters))


@router.get("/trending", **described(Right.READ, shapes.Items, query=Filters))
async def trending(request: Request) -> Response:
    """What is most popular now."""
    backend, filters = backend_of(request), read_query(request, Filters)
    return answer(await backend.index.run(backend.shelf.trending, filters))


@router.get("/items/{item_id:id}/similar", **described(Right.READ, shapes.Items, query=Filters))
async def similar_items(request: Request, item_id: str) -> Response:
    """What those who liked this item liked around it. The list may be short or empty."""
    backend, filters = backend_of(request), read_query(request, Filters)
    return answer(await backend.index.run(backend.shelf.similar, item_id, filters))


@router.get("/users/{user_id:id}/ratings", **described(Right.ADMIN, shapes.History))
async def user_ratings(request: Request, user_id: str) -> Response:
    """A user's ratings, oldest first."""
    backend = backend_of(request)
    return answer(await backend.redis.run(backend.profiles.history, user_id))


@router.get("/users/{user_id:id}/neighbors", **described(Right.ADMIN, shapes.Neighbors))
async def user_neighbors(request: Request, user_id: str) -> Response:
    """The users whose ratings are most like this user's."""
    backend = backend_of(request)
    return answer(await backend.index.run(backend.profiles.neighbors, user_id))


@router.post("/ratings", **described(Right.WRITE, shapes.Accepted, body=shapes.Events, status=202))
async def send_ratings(request: Request) -> Response:
    """Sends one event or an array to Kafka. If any event is not valid, none is sent."""
    backend, events = backend_of(request), await read_body(request, shapes.Events)
    return answer(await backend.kafka.run(backend.intake.accept, events), 202)


@router.delete("/users/{user_id:id}", **described(Right.WRITE, shapes.Accepted, status=202))
async def forget_user(request: Request, user_id: str) -> Response:
    """Erases a user, by sending forget_user to Kafka."""
    # The path as it was sent tells another route from an id that ends like one.
    if b"/" in request.scope["raw_path"].partition(b"/users/")[2]:
        advice = "Only a whole user can be deleted. In an id, write a slash as %2F."
        raise HTTPException(405, advice, {"Allow": "GET"})
    backend = backend_of(request)
    return answer(await backend.kafka.run(backend.intake.forget, user_id), 202)
