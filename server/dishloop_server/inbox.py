"""A game's messages that the loop has not yet taken."""

import sys
from collections import deque

from dishloop.errors import Refusal
from dishloop.messages import Stimulate
from dishloop_server.limits import MAX_QUEUED_BYTES, MAX_QUEUED_MESSAGES
from dishloop_server.wire import read_game


class Inbox:
    """Only the first is kept decoded, since a message can take ten times the room of its text."""

    def __init__(self) -> None:
        self.first: Stimulate | None = None
        self._texts: deque[str] = deque()
        self._bytes = 0

    def put(self, message: Stimulate, text: str) -> None:
        if self.first is None:
            self.first = message
            return
        if len(self._texts) + 1 >= MAX_QUEUED_MESSAGES:
            raise Refusal("too_fast", f"{MAX_QUEUED_MESSAGES} messages are already waiting")
        if self._bytes + sys.getsizeof(text) > MAX_QUEUED_BYTES:
            raise Refusal("too_fast", f"the messages that wait may take {MAX_QUEUED_BYTES} bytes")
        self._texts.append(text)
        self._bytes += sys.getsizeof(text)

    def take(self) -> Stimulate:
        message, self.first = self.first, None
        assert message is not None
        if self._texts:
            text = self._texts.popleft()
            self._bytes -= sys.getsizeof(text)
            self.first = read_game(text)
        return message

    def clear(self) -> None:
        self.first, self._bytes = None, 0
        self._texts.clear()
