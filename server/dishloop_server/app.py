"""The FastAPI application: routes, the viewer's files, and how failures are reported."""

import json
import re
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dishloop import __version__
from dishloop.cultures import saving
from dishloop.errors import DishloopError, MissingExtra
from dishloop_server import links, rest
from dishloop_server.access import Gate, Keys
from dishloop_server.limits import MAX_BODY_BYTES
from dishloop_server.logs import log
from dishloop_server.monitoring import make_registry
from dishloop_server.store import SessionStore

VIEWER = Path(__file__).with_name("viewer")
PAGE_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; img-src 'self' data: blob:; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-cache",
    "Referrer-Policy": "same-origin",
}


class ViewerFiles(StaticFiles):
    """Browsers check each file again, so that an upgrade never leaves them a mix of versions."""

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(PAGE_HEADERS)
        return response


class BodyLimit:
    """Refuses a body as soon as it is known to be too large."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        limit = saving.MAX_BYTES if scope["path"] == "/v1/cultures" else MAX_BODY_BYTES
        size = 0

        async def counted() -> Message:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > limit:
                raise HTTPException(413, f"The body is over the limit of {limit // 2**20} MiB")
            return message

        return await self._app(scope, counted, send)


def _problem(status: int, detail: Any) -> Response:
    # ASCII-only JSON can quote anything that a user sent, even half of a surrogate pair.
    return Response(json.dumps({"detail": detail}), status, media_type="application/json")


def _field_problem(loc: tuple[int | str, ...], message: str, kind: str) -> dict[str, Any]:
    """Describe a bad field. Checks across fields name theirs at the start of the message."""
    message = message.removeprefix("Value error, ")
    if loc == ("body",) and (named := re.match(r"([a-z_.0-9]+): (.*)", message, re.DOTALL)):
        loc, message = (*loc, *named[1].split(".")), named[2]
    return {"loc": loc, "msg": message, "type": kind}


async def _invalid(_: Request, error: RequestValidationError) -> Response:
    found = error.errors()[:20]
    return _problem(422, [_field_problem(e["loc"], e["msg"], e["type"]) for e in found])


async def _refused(_: Request, error: DishloopError) -> Response:
    if status := 501 if isinstance(error, MissingExtra) else getattr(error, "status", None):
        return _problem(status, str(error))
    return _problem(422, [_field_problem(("body",), str(error), "value_error")])


async def _disk_trouble(_: Request, error: OSError) -> Response:
    log.error(f"the data folder failed: {error}")
    return _problem(507, f"The server's data folder failed: {error.strerror or error}")


def make_app(store: SessionStore, token: str | None) -> FastAPI:
    app = FastAPI(
        title="dishloop",
        version=__version__,
        summary="Closed-loop sessions between a game and a culture.",
        redoc_url=None,
        exception_handlers={
            RequestValidationError: _invalid,
            DishloopError: _refused,
            OSError: _disk_trouble,
        },
    )
    app.state.store, app.state.keys = store, Keys(token)
    app.add_middleware(BodyLimit)
    app.add_middleware(Gate, keys=app.state.keys)
    app.include_router(rest.router)
    app.include_router(links.router)
    app.mount("/viewer", ViewerFiles(directory=VIEWER))
    metrics = make_registry(store)

    @app.get("/health")
    async def health() -> dict[str, str]:
        return {"status": "ok", "version": __version__}

    @app.get("/metrics", include_in_schema=False)
    async def scrape() -> Response:
        return Response(generate_latest(metrics), media_type=CONTENT_TYPE_LATEST)

    @app.get("/", include_in_schema=False)
    async def viewer() -> FileResponse:
        return FileResponse(VIEWER / "index.html", headers=PAGE_HEADERS)

    return app
