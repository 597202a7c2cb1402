"""A link whose WebSocket lives in a process of its own, away from an SDK that holds the GIL."""

import multiprocessing
import signal
import threading
import time
from contextlib import closing, suppress
from multiprocessing.connection import Connection
from typing import Any

from dishloop.errors import DishloopError
from dishloop.messages import Hello
from dishloop_clients.devices.link import Dropped, Incoming, Outgoing, SocketLink

# A pipe can only be polled for whole milliseconds.
POLL_S = 0.001


class RelayedLink:
    """Passes messages through a pipe. The other process ends when the pipe closes."""

    def __init__(self, url: str, token: str | None, resume_key: str | None) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, far_end = context.Pipe()
        self._process = context.Process(
            target=_relay, args=(far_end, url, token, resume_key), daemon=True
        )
        with far_end:
            self._process.start()
        try:
            self.hello: Hello = self._take()
        except BaseException:
            self.close()
            raise

    def _take(self) -> Any:
        try:
            message = self._pipe.recv()
        except EOFError, OSError:
            raise Dropped("the process that holds the socket has ended") from None
        if isinstance(message, Exception):
            raise message
        return message

    def receive(self, timeout_s: float | None) -> Incoming | None:
        if timeout_s is not None and not self._pipe.poll(max(timeout_s - POLL_S, 0)):
            if timeout_s <= POLL_S:
                time.sleep(timeout_s)
            return None
        message: Incoming = self._take()
        return message

    def send(self, message: Outgoing) -> None:
        with suppress(OSError):
            self._pipe.send(message)

    def close(self) -> None:
        self._pipe.close()
        self._process.join(2)
        self._process.kill()


def _relay(pipe: Connection, url: str, token: str | None, resume_key: str | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        link = SocketLink(url, token, resume_key)
    except (DishloopError, OSError) as error:
        pipe.send(error)
        return
    with closing(link), suppress(EOFError, OSError):
        pipe.send(link.hello)
        threading.Thread(target=_pass_down, args=(link, pipe), daemon=True).start()
        while True:
            link.send(pipe.recv())


def _pass_down(link: SocketLink, pipe: Connection) -> None:
    with suppress(OSError):
        try:
            while True:
                pipe.send(link.receive(None))
        except Dropped as error:
            pipe.send(error)
