"""The one place that a session has for its game, or for its device."""

import secrets
from typing import Literal

from dishloop.errors import Refusal
from dishloop.messages import Message
from dishloop_server.peer import Peer

Role = Literal["game", "device"]


def new_key() -> str:
    return secrets.token_urlsafe(16)


class Seat:
    def __init__(self, role: Role) -> None:
        self.role = role
        self.resume_key = new_key()
        self.peer: Peer | None = None
        self.undeclared: set[Peer] = set()
        """Devices that have connected, and get nothing until one of them is accepted."""
        self.first_window = 0
        """The window that the peer's `hello` announced."""
        self.heard_at = 0.0
        self.absence: str | None = f"no {role} has connected"
        """Why the session can't run as far as this seat goes, or None if it can."""

    def has_key(self, resume_key: str | None) -> bool:
        return secrets.compare_digest((resume_key or "").encode(), self.resume_key.encode())

    def check_free(self, resume_key: str | None) -> None:
        """Refuse a second peer, unless it is the first one come back with its key."""
        if self.peer and not self.has_key(resume_key):
            raise Refusal("occupied", f"this session already has its {self.role}")

    def send(self, message: Message) -> None:
        if self.peer:
            self.peer.send(message)
