"""Recording a session that runs in this process, and so can wait for the disk."""

import time
from collections.abc import Callable
from pathlib import Path

from dishloop import signals
from dishloop.document import Document
from dishloop.messages import Frame
from dishloop.recording.outputs import check_writable
from dishloop.recording.writer import Recorder

FLUSH_S = 0.2
FLUSH_WINDOWS = 2000


class Tape:
    """Gives frames to a recorder, and flushes it in time. `describe` gives the document."""

    def __init__(self, path: Path, describe: Callable[[], Document], saved: bytes | None) -> None:
        check_writable(path)
        self._describe = describe
        self._recorder = Recorder(path, describe(), saved)
        self._flush_at_s = time.monotonic() + FLUSH_S

    def write(self, frame: Frame) -> None:
        """Take a frame. Raises `signals.Stopped` after that, if a signal is being held back."""
        recorder = self._recorder
        crowded = recorder.write(frame)
        signals.check()
        if crowded or frame.window % FLUSH_WINDOWS == 0 or time.monotonic() > self._flush_at_s:
            self.flush()
            # With no clock to keep, waiting for the disk bounds both memory and what a kill loses.
            while recorder.behind:
                signals.check()
                time.sleep(0.001)
            self._check()

    def flush(self) -> None:
        self._recorder.flush(self._describe())
        self._flush_at_s = time.monotonic() + FLUSH_S

    def close(self) -> None:
        self._recorder.close(self._describe())
        self._check()

    def _check(self) -> None:
        if self._recorder.error:
            raise OSError(f"{self._recorder.path}: {self._recorder.error}")
