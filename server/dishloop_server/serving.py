"""Running the application on uvicorn."""

import asyncio
import logging
import secrets
import signal
import socket
import ssl
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import uvicorn
from uvicorn.protocols.websockets.websockets_sansio_impl import WebSocketsSansIOProtocol

from dishloop.errors import DishloopError
from dishloop.inference import warm_up
from dishloop_server.app import make_app
from dishloop_server.garbage import collect_garbage
from dishloop_server.limits import MAX_MESSAGE_BYTES, PING_EVERY_S, PING_TIMEOUT_S, READ_WITHIN_S
from dishloop_server.logs import log_to_stderr
from dishloop_server.rest.schemas import get_options
from dishloop_server.store import SessionStore

# A thread that writes or reads a recording hands the interpreter back to the loop this soon.
THREAD_TURN_S = 0.0005


def bind(host: str, port: int) -> socket.socket:
    """Take the port now, so that a clash is reported before the slow part of starting."""
    try:
        family, kind, protocol, _, address = socket.getaddrinfo(
            host, port, type=socket.SOCK_STREAM
        )[0]
        listener = socket.socket(family, kind, protocol)
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, sys.platform != "win32")
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "not a host name")
        raise DishloopError(
            f"Cannot listen on {host}:{port} ({cause}). Choose another --port or --host"
        ) from None
    return listener


def stored_token(file: Path) -> str:
    """Read the token that an earlier start made, or make one that only this user can read."""
    if not (file.exists() and file.read_text().strip()):
        file.touch(mode=0o600)
        file.write_text(secrets.token_urlsafe(32))
    return file.read_text().strip()


class DropsWhoDoesNotRead(WebSocketsSansIOProtocol):
    """Pings can't end a link whose peer has stopped reading: its close waits behind the rest."""

    _deadline: asyncio.TimerHandle | None = None

    def pause_writing(self) -> None:
        super().pause_writing()
        self._deadline = self.loop.call_later(READ_WITHIN_S, self.transport.abort)

    def resume_writing(self) -> None:
        super().resume_writing()
        if self._deadline:
            self._deadline.cancel()


def uvicorn_options() -> dict[str, Any]:
    return {
        "ws": DropsWhoDoesNotRead,
        # A message a little over the limit still gets its `error`; a huge one closes the link.
        "ws_max_size": 4 * MAX_MESSAGE_BYTES,
        "ws_per_message_deflate": False,
        "ws_ping_interval": PING_EVERY_S,
        "ws_ping_timeout": PING_TIMEOUT_S,
        "timeout_graceful_shutdown": 3,
        "access_log": False,
        "log_config": None,
    }


class Server(uvicorn.Server):
    def __init__(
        self,
        store: SessionStore,
        token: str | None,
        on_ready: Callable[[], Awaitable[None]],
        **tls: Any,
    ) -> None:
        super().__init__(uvicorn.Config(make_app(store, token), **uvicorn_options(), **tls))
        self._store, self._on_ready = store, on_ready

    def serve_on(self, listener: socket.socket, log_level: int = logging.INFO) -> None:
        """Serve until Ctrl-C, SIGTERM or SIGHUP."""
        log_to_stderr(log_level)
        # Compiling or importing later would make a session's windows late.
        warm_up()
        get_options()
        sys.setswitchinterval(THREAD_TURN_S)
        if sys.platform != "win32":
            import resource

            # Under nohup it is ignored, and stays so.
            if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
                signal.signal(signal.SIGHUP, self.handle_exit)
            # Each session keeps a few files open, and the usual allowance is 256 or 1,024.
            allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            wanted = 8192 if most == resource.RLIM_INFINITY else min(most, 8192)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, wanted), most))
        try:
            self.run([listener])
        except ssl.SSLError as error:
            raise DishloopError(
                f"--certfile and --keyfile must be a PEM certificate and its key ({error})"
            ) from None

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        self._collector = asyncio.create_task(collect_garbage(self._store))
        await super().startup(sockets)
        await self._on_ready()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        # Sessions end first, while their peers can still be told.
        await self._store.close()
        await asyncio.sleep(0.05)
        await super().shutdown(sockets)
        await self._store.close()
