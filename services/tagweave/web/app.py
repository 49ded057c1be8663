"""The routes: the page's files for anyone, and the gateway for a signed-in browser."""

import mimetypes
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tagweave.client import Client, TagweaveError
from tagweave.http_api.encodings import json_object
from tagweave.web.guard import Guard
from tagweave.web.links import Links
from tagweave.web.relay import Relay, failure
from tagweave.web.sessions import Sessions

_MAX_SIGN_IN_BYTES = 2**10


def web_app(connect: Callable[[], Client], links: Links) -> ASGIApp:
    sessions, relay = Sessions(), Relay(connect)
    mimetypes.add_type("text/javascript", ".js")  # a browser runs no module of another type, whatever the system says

    async def sign_in(request: Request) -> Response:
        if not links.redeem(await _token(request)):
            raise HTTPException(401, "This link has been used, or has expired.")
        return sessions.start()

    async def sign_out(request: Request) -> Response:
        return sessions.end(request)

    def signed_in(method: str, path: str, answer: Callable[[Request], Awaitable[ASGIApp]]) -> Route:
        async def endpoint(request: Request) -> ASGIApp:
            if not sessions.admits(request):
                raise HTTPException(401, "You are signed out.")
            return await answer(request)

        return Route("/session/{session}/" + path, endpoint, methods=[method])

    routes = [
        Route("/sign-in", sign_in, methods=["POST"]),
        signed_in("POST", "sign-out", sign_out),
        signed_in("POST", "defaults", relay.defaults),
        signed_in("POST", "call/{method}", relay.call),
        signed_in("POST", "upload", relay.upload),
        signed_in("POST", "groups", relay.groups),
        signed_in("GET", "thumbnail", relay.thumbnail),
        signed_in("GET", "download", relay.download),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    failures = (HTTPException, TagweaveError, ClientDisconnect)
    return Guard(Starlette(routes=routes, exception_handlers=dict.fromkeys(failures, _failure)))


async def _token(request: Request) -> str:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _MAX_SIGN_IN_BYTES:
            raise HTTPException(413, "the request is too large")
    return str(json_object(body).get("token"))


async def _failure(request: Request, error: Exception) -> Response:
    if isinstance(error, TagweaveError):
        return failure(error)
    if isinstance(error, HTTPException):
        return JSONResponse({"message": error.detail}, error.status_code)
    return Response(status_code=400)  # the browser has gone
