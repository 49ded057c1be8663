"""Turns a signed-in browser's requests into calls of the client, which holds the key."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from google.protobuf.message import Message
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from tagweave.client import Client, PhotoFile, TagweaveError, Unauthenticated, Unavailable
from tagweave.client.parts import box_message
from tagweave.http_api import reading, writing
from tagweave.http_api.encodings import JSON, json_bytes
from tagweave.http_api.errors import http_status
from tagweave.http_api.exchange import Exchange
from tagweave.interchange.records import Exported
from tagweave.v1.photos_pb2 import GetThumbnailRequest, Thumbnail
from tagweave.web import downloads, uploading
from tagweave.web.allowed import CALLS

Answer = TypeVar("Answer")

# A thumbnail's address names the version of its photo.
_KEEP = {"cache-control": "private, max-age=2592000, immutable"}


class Relay:
    def __init__(self, connect: Callable[[], Client]) -> None:
        self._connect = connect
        self._client: Client | None = None

    async def defaults(self, request: Request) -> Response:
        return JSONResponse(await self._ask(_defaults))

    async def call(self, request: Request) -> Exchange:
        if not (name := CALLS.get(request.path_params["method"])):
            raise HTTPException(404, "the page makes no such call")
        blank = await self._ask(lambda client: client.calls.request(name))
        return self._exchange(name, partial(reading.bare_message, blank, JSON), writing.bare_message(JSON), {})

    async def thumbnail(self, request: Request) -> Exchange:
        library, photo_id = _parameters(request, "library", "photo")
        query = request.query_params
        try:
            size = min(max(int(query.get("size", 0)), 0), 2048)
            box = [float(edge) for edge in query["box"].split(",")] if "box" in query else None
        except ValueError:
            raise HTTPException(400, "size and box must be numbers") from None
        if box and len(box) != 4:
            raise HTTPException(400, "box must be x0,y0,x1,y1")
        asked = GetThumbnailRequest(library_id=library, photo_id=photo_id, box=box_message(box), size=size)
        jpeg = writing.file(Thumbnail.DESCRIPTOR.fields_by_name["jpeg"])
        return self._exchange("PhotoService.GetThumbnail", partial(reading.no_body, asked), jpeg, _KEEP)

    async def upload(self, request: Request) -> Response:
        library, photo_id = _parameters(request, "library", "photo")
        query = request.query_params
        sizes = query.getlist("sidecar")
        if len(sizes) > 2 or not all(size.isdecimal() and len(size) < 10 for size in sizes):
            raise HTTPException(400, "sidecar must be the size of one, and a photo has at most two")
        with tempfile.TemporaryDirectory(prefix="tagweave-") as folder:
            path, sidecars = await uploading.spool(request.stream(), list(map(int, sizes)), Path(folder))
            file = PhotoFile(photo_id, path, album_ids=query.getlist("album"), replace="replace" in query)
            dropped = uploading.Dropped(file, path, sidecars, library, query.get("user", ""))
            return JSONResponse(await self._ask(lambda client: uploading.add(client, dropped)))

    async def download(self, request: Request) -> Response:
        library, album_id, kind = _parameters(request, "library", "album", "format")
        if kind not in downloads.FORMATS:
            raise HTTPException(400, f"format must be one of {', '.join(downloads.FORMATS)}")
        media_type, write = downloads.FORMATS[kind]

        def file(client: Client) -> bytes:
            return write([*map(Exported.of, client.interchange.in_library(library).export_tags(album_id=album_id))])

        headers = {"cache-control": "no-store", "content-disposition": "attachment"}
        return Response(await self._ask(file), media_type=media_type, headers=headers)

    async def groups(self, request: Request) -> Response:
        """The groups that an album matches. Every photo's annotation carries the same."""
        library, album_id = _parameters(request, "library", "album")
        photos = await self._ask(lambda client: client.albums.in_library(library).annotate(album_id, top=1))
        groups = next((photo.groups for photo in photos if photo.groups), ())
        return JSONResponse(
            {
                "trained": any(photo.model_version for photo in photos),
                "groups": [{"group_id": each.group_id, "weight": each.weight, "score": each.score} for each in groups],
            }
        )

    def _exchange(
        self, name: str, reader: reading.Reader, writer: writing.Writer, headers: Mapping[str, str]
    ) -> Exchange:
        def call(requests: Iterator[Message]) -> Iterator[Message]:
            yield self._with_client(lambda client: client.calls.send(name, next(requests)))

        return Exchange(reader, call, writer, failure, headers)

    async def _ask(self, question: Callable[[Client], Answer]) -> Answer:
        return await run_in_threadpool(self._with_client, question)

    def _with_client(self, question: Callable[[Client], Answer]) -> Answer:
        client = self._client = self._client or self._connect()
        try:
            return question(client)
        except (Unavailable, Unauthenticated):
            self._client = None  # a gateway that starts again may have another address or key
            raise


def failure(error: TagweaveError) -> Response:
    """Never 401, which tells the page that its own session has ended."""
    status = 502 if isinstance(error, Unauthenticated) else http_status(error)
    return Response(json_bytes({"code": error.code.name, "message": str(error)}), status, media_type="application/json")


def _defaults(client: Client) -> dict[str, Any]:
    role = client.calls.json(CALLS["ListLibraries"], {"page_size": 1})["key_role"]
    return {"library": client.library, "user": client.user, "role": role, "sifting": uploading.SIFTING}


def _parameters(request: Request, *names: str) -> list[str]:
    if missing := [name for name in names if name not in request.query_params]:
        raise HTTPException(400, f"{missing[0]} is required")
    return [request.query_params[name] for name in names]
