"""One WebSocket, with a `send` that never waits, so that sessions need no locks."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from dishloop.errors import Refusal
from dishloop.messages import Error, Message
from dishloop_server.limits import MAX_UNREAD_BYTES, MAX_UNREAD_MESSAGES
from dishloop_server.wire import encode


class Peer:
    def __init__(self, socket: WebSocket, host: str | None) -> None:
        self._socket, self.host = socket, host
        self._wake = asyncio.Event()
        self._answering = self._flushing = False
        self.outbox: deque[str] = deque()
        self._unsent_bytes = 0
        self.closed = False

    def send(self, message: Message) -> None:
        self.send_text(encode(message))

    def send_text(self, text: str) -> None:
        if self.closed:
            return
        self.outbox.append(text)
        self._unsent_bytes += len(text)
        if len(self.outbox) > MAX_UNREAD_MESSAGES or self._unsent_bytes > MAX_UNREAD_BYTES:
            unread = f"{len(self.outbox)} messages, of {self._unsent_bytes} bytes, were left unread"
            self.discard_unsent()
            self.turn_away(Refusal("too_slow", unread))
        elif not self._answering:
            self._wake.set()

    def discard_unsent(self) -> None:
        self.outbox.clear()
        self._unsent_bytes = 0

    def refuse(self, refusal: Refusal) -> None:
        self.send(Error(refusal.code, refusal.message))

    def turn_away(self, refusal: Refusal) -> None:
        self.refuse(refusal)
        self.close()

    def close(self) -> None:
        """Close the link once the outbox is sent, and ignore whatever still comes in."""
        self.closed = True
        self._wake.set()

    async def serve(self, on_text: Callable[[str | None], None]) -> None:
        """Run until either side closes. A binary frame reaches `on_text` as None."""
        tasks = [asyncio.create_task(self._read(on_text)), asyncio.create_task(self._write())]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            for task in done:
                # Starlette raises RuntimeError for a send that lost the race with a disconnect.
                with suppress(WebSocketDisconnect, RuntimeError):
                    task.result()
        finally:
            self.closed = True
            for task in tasks:
                task.cancel()

    async def _read(self, on_text: Callable[[str | None], None]) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            if self.closed:
                continue
            # An answer goes out from this task: waking the writer would cost a turn of the loop.
            self._answering = True
            on_text(event.get("text"))
            self._answering = False
            if self._flushing or self.closed:
                self._wake.set()
            else:
                await self._flush()

    async def _write(self) -> None:
        while not self.closed or self.outbox:
            await self._wake.wait()
            self._wake.clear()
            if not self._flushing:
                await self._flush()
        await self._socket.close()

    async def _flush(self) -> None:
        self._flushing = True
        while self.outbox:
            text = self.outbox.popleft()
            self._unsent_bytes -= len(text)
            await self._socket.send({"type": "websocket.send", "text": text})
        self._flushing = False
        if self.closed:
            self._wake.set()
