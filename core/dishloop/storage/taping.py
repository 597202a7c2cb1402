"""Recording a session that runs in this process, and so can wait for the disk."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from dishloop._support import signals
from dishloop._support.outputs import check_writable
from dishloop.messages import Frame
from dishloop.session.document import Document, State
from dishloop.storage.writer import Recorder

FLUSH_S = 0.2
FLUSH_WINDOWS = 2000


class Tape:
    """Gives a session's frames to a recorder, and flushes it in time, even while the game waits."""

    def __init__(
        self,
        path: Path,
        describe: Callable[[], Document],
        end: Callable[[State, str], None],
        saved: bytes | None,
    ) -> None:
        """`describe` gives the session's document, and `end` ends it, which closes the tape."""
        check_writable(path)
        self._describe, self._end = describe, end
        self._recorder = Recorder(path, first := describe(), saved)
        self._last_window, self._flush_at_window = first.total_windows - 1, 0
        self._lock, self._closed = threading.Lock(), threading.Event()
        threading.Thread(target=self._flush_regularly, name="tape", daemon=True).start()

    def write(self, frame: Frame) -> None:
        """Take a frame. Raises `signals.Stopped` after that, if a signal is being held back."""
        crowded = self._recorder.write(frame)
        if crowded or frame.window >= self._flush_at_window or signals.state.caught:
            self._flush_at_window = min(frame.window + FLUSH_WINDOWS, self._last_window)
            try:
                self._keep_up()
            except signals.Stopped as stop:
                self._end("interrupted", str(stop))
                raise
            if frame.window == self._last_window:
                self._end("finished", "finished")

    def _keep_up(self) -> None:
        self.flush()
        signals.check()
        # With no clock to keep, waiting for the disk bounds both memory and what a kill loses.
        while self._recorder.behind:
            time.sleep(0.001)
            signals.check()
        self._check()

    def _flush_regularly(self) -> None:
        while not self._closed.wait(FLUSH_S):
            self.flush()
            if self._recorder.error:
                self._flush_at_window = 0

    def flush(self) -> None:
        with self._lock:
            if not self._closed.is_set():
                self._recorder.flush(self._describe())

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            self._recorder.close(self._describe())
        self._check()

    def _check(self) -> None:
        if self._recorder.error:
            raise OSError(f"{self._recorder.path}: {self._recorder.error}")
