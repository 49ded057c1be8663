"""The site's HTTP API. It authenticates its users, and calls tagweave in each one's name and library."""

import hashlib
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from tagweave.client import AlreadyExists, Client, InvalidArgument, NotFound, ResourceExhausted, TagweaveError

from . import mirror
from .database import Database

PREFIX = "site-"
_MAX_BODY_BYTES = 50 * 2**20
_STATUSES = {InvalidArgument: 400, NotFound: 404, AlreadyExists: 409, ResourceExhausted: 429}


class Selection(BaseModel):
    box: tuple[float, float, float, float]  # x0, y0, x1, y1, in pixels of the upright photo
    tag: str = ""


class Site:
    def __init__(self, client: Client, database: Database) -> None:
        self._client = client
        self._database = database

    def app(self) -> Starlette:
        routes = [
            Route("/users", self.sign_up, methods=["POST"]),
            self._signed_in("DELETE", "/me", self.erase),
            self._signed_in("GET", "/photos", self.photos),
            self._signed_in("PUT", "/photos/{name}", self.upload),
            self._signed_in("GET", "/photos/{name}/thumbnail", self.thumbnail),
            self._signed_in("POST", "/photos/{name}/recommend", self.recommend),
            self._signed_in("POST", "/photos/{name}/propagate", self.propagate),
        ]
        return Starlette(routes=routes, exception_handlers={TagweaveError: _failure, ValidationError: _failure})

    def sign_up(self, request: Request) -> Response:
        user, token = secrets.token_hex(8), secrets.token_urlsafe(32)
        self._client.libraries.create(PREFIX + user)
        with self._database.transaction() as db:
            db.execute("INSERT INTO users VALUES (?, ?)", [_hashed(token), user])
        return JSONResponse({"user": user, "token": token}, 201)

    def upload(self, mine: Client, body: bytes, name: str) -> Response:
        mine.photos.add(name, body)
        found = mine.recognition.annotate(name)
        tags = [each.tag for each in found.objects if each.certain] + [each.tag for each in found.tags]
        return JSONResponse({"tags": list(dict.fromkeys(tags))}, 201)

    def thumbnail(self, mine: Client, body: bytes, name: str) -> Response:
        return Response(mine.photos.thumbnail(name).jpeg, media_type="image/jpeg")

    def recommend(self, mine: Client, body: bytes, name: str) -> Response:
        selection = Selection.model_validate_json(body)
        found = mine.objects.with_options(timeout=20).recommend(name, selection.box)
        return JSONResponse({"tags": [each.tag for each in found.recommendations or found.guesses]})

    def propagate(self, mine: Client, body: bytes, name: str) -> Response:
        """Answers at once. The tags reach the mirror as they are found, and so do those of later uploads."""
        selection = Selection.model_validate_json(body)
        started = mine.objects.propagate(name, selection.tag, selection.box)
        return JSONResponse({"operation": started.operation_id}, 202)

    def photos(self, mine: Client, body: bytes) -> Response:
        """From the mirror, with no call to tagweave."""
        with self._database.transaction() as db:
            return JSONResponse(mirror.photos(db, mine.library))

    def erase(self, mine: Client, body: bytes) -> Response:
        """The account goes last, so that an erasure which breaks off can be asked for again."""
        with suppress(NotFound):
            mine.libraries.delete(mine.library, force=True)
        with self._database.transaction() as db:
            mirror.forget(db, mine.library)
            db.execute("DELETE FROM users WHERE user = ?", [mine.user])
        return Response(status_code=204)

    def _client_for(self, request: Request) -> Client:
        token = request.headers.get("authorization", "").removeprefix("Bearer ")
        with self._database.transaction() as db:
            row = db.execute("SELECT user FROM users WHERE token_hash = ?", [_hashed(token)]).fetchone()
        if row is None:
            raise HTTPException(401, "Sign up first.")
        user, request_id = row[0], request.headers.get("idempotency-key")
        return self._client.with_options(library=PREFIX + user, user=user, request_id=request_id)

    def _signed_in(self, method: str, path: str, answer: Callable[..., Response]) -> Route:
        """The client blocks, so `answer` runs on a thread."""

        async def endpoint(request: Request) -> Response:
            mine, body = await run_in_threadpool(self._client_for, request), bytearray()
            async for chunk in request.stream():
                body += chunk
                if len(body) > _MAX_BODY_BYTES:
                    raise HTTPException(413)
            return await run_in_threadpool(answer, mine, bytes(body), **request.path_params)

        return Route(path, endpoint, methods=[method])


def _hashed(token: str) -> bytes:
    return hashlib.sha256(token.encode()).digest()


def _failure(request: Request, error: Any) -> Response:
    status = 400 if isinstance(error, ValidationError) else _STATUSES.get(type(error), 502)
    return JSONResponse({"error": str(error)}, status)
