"""Cookies for browsers, and watch-only links."""

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from dishloop._support.schema import SettingsGroup
from dishloop_server.access import Level
from dishloop_server.rest.common import ServerKeys, Sessions

router = APIRouter(tags=["logins"])


class Login(SettingsGroup, defer_build=False):
    token: str = Field(max_length=1000)


class Granted(BaseModel):
    access: Level | None


class Share(BaseModel):
    token: str
    url: str


@router.get("/sessions/{id}/share")
async def share_session(store: Sessions, keys: ServerKeys, id: str, request: Request) -> Share:
    """Make a link that shows this session and controls nothing."""
    store.path(id)
    token = keys.watch_token(id)
    return Share(token=token, url=f"{request.base_url}?session={id}#token={token}")


@router.get("/login")
async def get_access(keys: ServerKeys, request: Request, session: str = "") -> Granted:
    """Say what the caller may do with a session. It needs no token."""
    control, watched = keys.grants(request)
    return Granted(access="control" if control else "watch" if session in watched else None)


@router.post("/login")
async def log_in(keys: ServerKeys, login: Login, request: Request, response: Response) -> Granted:
    """Trade a token for a same-site cookie, since a browser can't put a header on a WebSocket."""
    level = keys.level(login.token)
    if level is None:
        raise HTTPException(401, "The token is wrong")
    control = level == "control"
    response.set_cookie(
        keys.cookie_prefix + (level if control else login.token.partition(".")[0]),
        keys.control_cookie() if control else login.token,
        httponly=True,
        samesite="strict",
        secure=request.url.scheme == "https",
    )
    return Granted(access=level)
