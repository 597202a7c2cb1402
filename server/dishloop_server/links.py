"""The three WebSocket links: `/loop` for the game, `/device` for hardware, `/watch` for viewers."""

from fastapi import APIRouter, WebSocket

from dishloop.errors import Refusal
from dishloop.messages import End, Update
from dishloop.session.document import ENDED
from dishloop_server.errors import NotFound
from dishloop_server.handlers import DeviceHandler, GameHandler, Handler, ViewerHandler, hello
from dishloop_server.peer import Peer
from dishloop_server.store import SessionStore

router = APIRouter(prefix="/v1/sessions/{id}")


@router.websocket("/{name}")
async def link(socket: WebSocket, id: str, name: str, resume: str | None = None) -> None:
    if name not in ("loop", "device", "watch"):
        return await socket.close()
    await socket.accept()
    peer, handler = Peer(socket, socket.client and socket.client.host), None
    try:
        handler = await _greet(socket.app.state.store, id, name, peer, resume)
    except Refusal as refusal:
        peer.turn_away(refusal)
    except NotFound as error:
        peer.turn_away(Refusal("no_such_session", str(error)))
    if handler is None:
        return await peer.serve(lambda _: None)
    try:
        return await peer.serve(handler.on_text)
    finally:
        handler.on_close()


async def _greet(
    store: SessionStore, id: str, name: str, peer: Peer, resume: str | None
) -> Handler | None:
    """Return the link's handler, or tell the peer that the session is over."""
    session = store.live.get(id)
    if session and session.state not in ENDED:
        if name == "device":
            return DeviceHandler(session, peer, resume, store.live.values())
        return (
            GameHandler(session, peer, resume) if name == "loop" else ViewerHandler(session, peer)
        )
    document = await store.settled(id)
    if name == "watch":
        peer.send(hello(document.settings, document.windows))
        peer.send(Update([], document.model_dump(mode="json")))
    peer.send(End("stopped" if document.reason == "stopped" else document.state))
    peer.close()
    return None
