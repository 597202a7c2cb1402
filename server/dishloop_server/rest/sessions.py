"""Starting, listing, changing, stopping and erasing sessions."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Body, Query
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, SkipValidation, ValidationError

from dishloop import plugins
from dishloop._support.schema import SettingsGroup
from dishloop.config import Label, Settings, Speed
from dishloop.session.document import Document
from dishloop_server.rest.common import Sessions, problems

router = APIRouter(tags=["sessions"])


class Page(BaseModel):
    sessions: list[Document]
    total: int


class Changes(SettingsGroup, defer_build=False):
    label: Label = ""
    speed: Speed = 1


def _read(body: object) -> Settings:
    try:
        with plugins.untrusted("a request"):
            return Settings.model_validate(body)
    except ValidationError as error:
        found = [problem | {"loc": ("body", *problem["loc"])} for problem in error.errors()]
        raise RequestValidationError(found) from None


@router.post("/sessions", status_code=201, responses=problems(_429="Too many sessions run"))
async def start_session(
    store: Sessions, settings: Annotated[SkipValidation[Settings] | None, Body()] = None
) -> Document:
    """Start a session. `{}` is valid."""
    # Reading settings may load a plug-in, which must not hold up the sessions that are running.
    checked = await asyncio.to_thread(_read, {} if settings is None else settings)
    return (await store.create(checked)).document()


@router.get("/sessions")
async def list_sessions(
    store: Sessions,
    offset: Annotated[int, Query(ge=0)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    start_from: str | None = None,
) -> Page:
    """List sessions, newest first: all, or those that started from one saved culture."""
    sessions, total = await store.page(offset, limit, start_from)
    return Page(sessions=sessions, total=total)


@router.get("/sessions/{id}")
async def get_session(store: Sessions, id: str) -> Document:
    return await store.document(id)


@router.patch("/sessions/{id}")
async def change_session(store: Sessions, id: str, changes: Changes) -> Document:
    """Change the label, or the speed of a session that has not ended."""
    return await store.change(id, changes.model_dump(exclude_unset=True))


@router.post("/sessions/{id}/stop")
async def stop_session(store: Sessions, id: str) -> Document:
    """Stop a session and keep its recording. It is safe to repeat."""
    return await store.stop(id)


@router.delete("/sessions/{id}", status_code=204)
async def erase_session(store: Sessions, id: str) -> None:
    """Erase a session that has ended, with its recording and its saved culture.

    Sessions that started from that culture keep a copy of it, and can still be run again.
    """
    await store.erase(id)
