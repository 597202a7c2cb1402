"""Opening one of a session's WebSocket links."""

import re
from typing import Literal
from urllib.parse import parse_qs, urlencode, urlsplit

import msgspec
from websockets.exceptions import InvalidStatus, WebSocketException
from websockets.sync.client import ClientConnection, connect

from dishloop.errors import DishloopError, Refusal
from dishloop.messages import PROTOCOL, Declaration, End, Error, Hello
from dishloop_clients.api import Client, ServerError, authorization, explain, unreachable

Link = Literal["loop", "device", "watch"]


def locate(url: str) -> tuple[str, str | None]:
    """Split the URL of a server, a session, a link or the viewer into the server's and an id."""
    try:
        parts = urlsplit(url if "://" in url else f"http://{url}")
    except ValueError as error:
        raise DishloopError(f"{url} is not a URL: {error}") from None
    scheme = "https" if parts.scheme in ("https", "wss") else "http"
    if found := re.fullmatch(r"(.*)/v1/sessions/([^/]+)(/\w*)?", parts.path):
        return f"{scheme}://{parts.netloc}{found[1]}", found[2]
    ids = parse_qs(parts.query).get("session")
    return f"{scheme}://{parts.netloc}{parts.path.rstrip('/')}", ids[0] if ids else None


def awaiting(
    server: str, link: Link, token: str | None = None, device: Declaration | None = None
) -> str | None:
    """Find the newest session that has not begun, or has paused, and takes this kind of peer.

    One that has had a device awaits only that `device`.
    """
    own = (None, msgspec.json.decode(msgspec.json.encode(device)))
    with Client(server, token) as client:
        for session in client.newest():
            takes = {
                "loop": session.settings["game"] == "remote",
                "device": session.settings["culture"]["kind"] == "device" and session.device in own,
                "watch": True,
            }
            if takes[link] and session.state in ("waiting", "paused"):
                return session.id
    return None


def session_url(
    url: str, link: Link, token: str | None = None, device: Declaration | None = None
) -> str:
    """Complete a URL to that of one session. A server's stands for the session that it awaits."""
    server, id = locate(url)
    id = id or awaiting(server, link, token, device)
    if id is None:
        flag = "--culture device" if link == "device" else "--game remote"
        raise ServerError(f"No session awaits this peer. Run `dishloop sessions start {flag}`")
    return f"{server}/v1/sessions/{id}"


def open_link(
    url: str,
    link: Link,
    token: str | None = None,
    resume_key: str | None = None,
) -> tuple[ClientConnection, Hello]:
    """Connect, and read `hello`."""
    url = session_url(url, link, token)
    query = f"?{urlencode({'resume': resume_key})}" if resume_key else ""
    address = f"ws{url.removeprefix('http')}/{link}{query}"
    try:
        socket = connect(
            address, additional_headers=authorization(token), compression=None, max_size=None
        ).__enter__()
        first = msgspec.json.decode(socket.recv(timeout=30), type=Hello | Error | End)
    except InvalidStatus as error:
        raise explain(error.response.status_code, error.response.body) from None
    except (OSError, ValueError, WebSocketException, msgspec.DecodeError) as error:
        raise unreachable(locate(url)[0], error) from None
    if isinstance(first, Hello) and first.protocol == PROTOCOL:
        return socket, first
    socket.close()
    if isinstance(first, Error):
        raise Refusal(first.code, first.message)
    if isinstance(first, End):
        raise Refusal("ended", f"The session is over ({first.reason}). Start a new one")
    raise ServerError(f"The server speaks protocol {first.protocol}, and this client {PROTOCOL}")
