"""The time, the timers and the threads that sessions use. A test gives them its own."""

import asyncio
import math
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from dishloop_server.limits import MAX_SESSIONS

_threads = ThreadPoolExecutor(MAX_SESSIONS, "culture")


class Timers:
    now: Callable[[], float] = time.monotonic

    def __init__(self) -> None:
        self._events = asyncio.get_running_loop()

    def call_later(
        self, delay_s: float, action: Callable[..., object], *arguments: Any
    ) -> asyncio.Handle:
        if delay_s <= 0:
            return self._events.call_soon(action, *arguments)
        # Timers count whole milliseconds: round up, so that this one doesn't come early.
        return self._events.call_later(math.ceil(delay_s * 1000) / 1000, action, *arguments)

    def in_thread[T](self, work: Callable[..., T], *arguments: Any) -> asyncio.Future[T]:
        return self._events.run_in_executor(_threads, work, *arguments)
