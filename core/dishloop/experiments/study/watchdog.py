"""Giving up on work that has stopped making progress, in a worker that must go on."""

import ctypes
import faulthandler
import os
import threading
from collections.abc import Callable
from pathlib import Path

POLL_S = 0.25


def watched[T](work: Callable[[], T], progress: Callable[[], object], hang_s: float) -> T | None:
    """Return what `work` does, or None once `progress` has given one value for `hang_s`."""
    results: list[T] = []
    thread = threading.Thread(target=lambda: results.append(work()), daemon=True)
    # Polls are counted, not the time, so that being suspended never fails a session.
    last, still_polls = progress(), 0
    with Path(os.devnull).open("w") as nowhere:
        try:
            while still_polls * POLL_S < hang_s:
                # Compiled code that hangs with the GIL stops this thread too. Then this timer,
                # which needs no GIL, ends the process, and the study sees that its worker died.
                faulthandler.dump_traceback_later(hang_s + 1, exit=True, file=nowhere)
                if thread.ident is None:
                    thread.start()
                thread.join(POLL_S)
                if not thread.is_alive():
                    return results[0] if results else None
                last, before = progress(), last
                still_polls = still_polls + 1 if last == before else 0
        finally:
            faulthandler.cancel_dump_traceback_later()
    # A loop in Python would take half the worker's time for good. A thread that waits takes none.
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread.ident or 0), ctypes.py_object(SystemExit)
    )
    return None
