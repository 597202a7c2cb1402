"""What the routes share: their way to the store and the keys, and how they document failures."""

from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import BaseModel

from dishloop_server.access import Keys
from dishloop_server.store import SessionStore

BYTES = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}


class Problem(BaseModel):
    detail: str


def problems(**meanings: str) -> dict[int | str, dict[str, Any]]:
    return {int(key[1:]): {"model": Problem, "description": why} for key, why in meanings.items()}


async def _store(request: Request) -> SessionStore:
    store: SessionStore = request.app.state.store
    return store


async def _keys(request: Request) -> Keys:
    keys: Keys = request.app.state.keys
    return keys


Sessions = Annotated[SessionStore, Depends(_store)]

ServerKeys = Annotated[Keys, Depends(_keys)]
