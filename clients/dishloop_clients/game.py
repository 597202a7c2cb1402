"""The game's end of the `/loop` link."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import Self

import msgspec
from websockets.exceptions import ConnectionClosed

from dishloop.errors import Refusal
from dishloop.mea.feedback import windows_in
from dishloop.messages import NO_PULSES, End, Error, Game, Recording, Stimulate
from dishloop_clients.api import ServerError
from dishloop_clients.links import open_link, session_url

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Recording | Error | End).decode


class LinkLost(ServerError):
    """The link closed before the session ended."""


class GameLink:
    """Send a `Stimulate` for `window`, get its `Recording`, and repeat. Both clocks work alike."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = session_url(url, "loop", token)
        self._token = token
        self._socket, self.hello = open_link(self.url, "loop", token)
        self.window = self.hello.window
        """The window to send next."""
        self.end_reason: str | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def reconnect(self) -> None:
        """Replace a link that was lost, trying for as long as the session waits."""
        lost_at, key = time.monotonic(), self.hello.resume_key
        grace_s = (self.hello.settings or {})["grace_s"]
        while True:
            try:
                self._socket, self.hello = open_link(self.url, "loop", self._token, key)
                break
            except ServerError as error:
                # A closed port is most likely a server that has gone, and its sessions with it.
                gone = isinstance(error.__context__, ConnectionRefusedError)
                if time.monotonic() - lost_at > (min(grace_s, 3) if gone else grace_s):
                    raise
                time.sleep(0.2)
        self.window = self.hello.window

    def step(self, message: Stimulate) -> Recording | None:
        """Return the next recording, or None once the session has ended. Raises `Refusal`."""
        if self.end_reason:
            return None
        # If the link has just closed, its last messages are still there to read.
        with suppress(ConnectionClosed):
            self._socket.send(_encode(message), text=True)
        try:
            answer = _decode(self._socket.recv(decode=False))
        except ConnectionClosed:
            raise LinkLost("The link to the server was lost. Is it still running?") from None
        if isinstance(answer, Recording):
            self.window = answer.window + 1
            return answer
        if isinstance(answer, Error):
            raise Refusal(answer.code, answer.message)
        self.end_reason = answer.reason
        return None

    def play(self, game: Game, progress: Callable[[int], object] | None = None) -> None:
        """Play until the session ends. `progress` is given the windows done, now and then."""
        settings = self.hello.settings or {}
        total = windows_in(settings["seconds"] * 1000, settings["window_ms"])
        # A game is not asked for the window after the last, whose answer is the session's end.
        while recording := self.step(
            game.stimulate(self.window) if self.window < total else Stimulate(total, NO_PULSES)
        ):
            game.observe(recording)
            if progress and self.window % 32 == 0:
                progress(self.window)
