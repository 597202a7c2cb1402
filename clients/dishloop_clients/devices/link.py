"""One connection to a session's `/device`."""

from contextlib import suppress
from typing import Protocol

import msgspec
from websockets.exceptions import ConnectionClosed

from dishloop.messages import Declaration, DeviceRecording, End, Error, Hello, Stimulate
from dishloop_clients.links import open_link

Incoming = Stimulate | Error | End
Outgoing = Declaration | DeviceRecording
_decode = msgspec.json.Decoder(Incoming).decode
# Rigs often hand over NumPy arrays and scalars.
encode = msgspec.json.Encoder(enc_hook=lambda array: array.tolist()).encode


class Dropped(Exception):
    """The connection is gone, though the session may not be."""


class Link(Protocol):
    """A connection whose `hello` has come."""

    hello: Hello

    def receive(self, timeout_s: float | None) -> Incoming | None:
        """Return the next message, or None if none comes in time. Raises `Dropped`."""
        ...

    def send(self, message: Outgoing) -> None:
        """Never raises: a drop shows in `receive`, after any last words of the server's."""
        ...

    def close(self) -> None: ...


class SocketLink:
    """A WebSocket in this process."""

    def __init__(self, url: str, token: str | None, resume_key: str | None) -> None:
        self._socket, self.hello = open_link(url, "device", token, resume_key)

    def receive(self, timeout_s: float | None) -> Incoming | None:
        try:
            message: Incoming = _decode(self._socket.recv(timeout_s, decode=False))
        except TimeoutError:
            return None
        except ConnectionClosed as error:
            raise Dropped(str(error)) from None
        except (ValueError, RecursionError) as error:
            return Error("unreadable", f"the server sent a message that makes no sense: {error}")
        return message

    def send(self, message: Outgoing) -> None:
        with suppress(ConnectionClosed):
            self._socket.send(encode(message), text=True)

    def close(self) -> None:
        self._socket.close()
