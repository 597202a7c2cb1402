"""Letting a session finish its window, and its files, before a signal ends the process."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

ENDING = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class Stopped(BaseException):
    """A signal has come, and the window that was under way is done."""


class _State(threading.local):
    holding = False
    caught: signal.Signals | None = None


state = _State()


def check() -> None:
    """Raise `Stopped` if a signal is being held back."""
    if state.caught:
        raise Stopped(f"stopped by {state.caught.name}")


@contextmanager
def held() -> Iterator[None]:
    """Hold back the first signal that would end the process, until the outermost block is left.

    A second one acts at once, so that a culture that hangs can still be stopped.
    """
    if state.holding or threading.current_thread() is not threading.main_thread():
        yield
        return
    handlers: dict[signal.Signals, Any] = {}

    def restore() -> None:
        while handlers:
            signal.signal(*handlers.popitem())

    def catch(number: int, _: object) -> None:
        state.caught = signal.Signals(number)
        restore()

    for number in ENDING:
        if signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler):
            handlers[number] = signal.signal(number, catch)
    state.holding = True
    try:
        with suppress(Stopped):
            yield
    finally:
        restore()
        caught, state.caught, state.holding = state.caught, None, False
    if caught:
        signal.raise_signal(caught)
