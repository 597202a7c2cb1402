"""Writing a recording while its session runs.

The loop's thread encodes, in one call a chunk, as that needs the GIL wherever it runs. Threads
shared by all sessions compress and commit, which both release it.
"""

import os
import sqlite3
import threading
import zlib
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from dishloop._support.encoding import ENCODER
from dishloop.messages import Frame
from dishloop.session.document import Document
from dishloop.storage.live import LiveFile

THREADS = 8
CHUNK_BYTES = 2**20
CHUNK_SPIKES = 40_000
MAX_UNWRITTEN_FRAMES = 4000
MAX_UNWRITTEN_BATCHES = 32


@cache
def _writers(on_device: bool) -> ThreadPoolExecutor:
    """Sessions on a device cannot be run again, so they never queue behind simulated ones."""
    return ThreadPoolExecutor(THREADS, thread_name_prefix="recorder")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_writers.cache_clear)


class Batch(NamedTuple):
    """Encoded frames, and the document after them. `settings` is None if they have not changed."""

    windows: int
    lines: bytes
    document: str
    settings: str | None


class Recorder:
    """Records one session. Call `write` for each window, `flush` often, and `close` once."""

    def __init__(self, path: Path | str, document: Document, saved: bytes | None = None) -> None:
        """Create the file, which must be new. `saved` is the culture that it starts from."""
        self.path = Path(path)
        self.error: str | None = None
        """Why a write failed. What was written before is kept, and later frames are dropped."""
        self.behind = False
        """Whether so much waits for the disk that a session that can wait for it should."""
        self._frames: list[Frame] = []
        self._batches: deque[Batch] = deque()
        self._spikes = self._handed = self._written = 0
        self._settings: dict[str, Any] | None = None
        self._document = ""
        self._queued = self._closed = self._broken = False
        self._lock, self._measuring = threading.Lock(), threading.Lock()
        self._on_device = document.settings["culture"]["kind"] == "device"
        first = self._encode(document, [])
        self._file = LiveFile(self.path, first.document, first.settings or "", saved)

    def write(self, frame: Frame) -> bool:
        """Take a frame, which must not change afterwards. Return whether a chunk's worth waits."""
        self._frames.append(frame)
        self._spikes += len(frame.spikes.channel)
        return self._spikes > CHUNK_SPIKES

    @property
    def backlog(self) -> int:
        """Frames flushed but not yet written."""
        return 0 if self.error else self._handed - self._written

    def flush(self, document: Document) -> None:
        """Hand the frames so far, and the document after them, to a writer. It never waits."""
        self._hand_over(document)
        if self._batches and not (self._queued or self._broken):
            self._queued = True
            _writers(self._on_device).submit(self._write_soon)

    def _measure_backlog(self) -> None:
        with self._measuring:
            crowded = len(self._batches) > MAX_UNWRITTEN_BATCHES and not self.error
            self.behind = crowded or self.backlog > MAX_UNWRITTEN_FRAMES

    def close(self, document: Document) -> None:
        """Write all that is left, and wait until it is on the disk. Then see `error`."""
        with self._lock:
            if self._closed:
                return
            self._hand_over(document)
            self._closed = True
            with closing(self._file) as file:
                while not self._write_batches():
                    pass
                try:
                    if self.error:
                        self._store_failure()
                    file.finish()
                except (sqlite3.Error, OSError) as error:
                    self._fail(error)

    def _store_failure(self) -> None:
        """Keep the stored metrics, since they match the stored frames."""
        stored = msgspec.json.decode(self._file.stored_document())
        failed = ENCODER.encode(stored | {"state": "failed", "reason": self.error}).decode()
        self._file.append(self._written, 0, b"", failed, None)

    def _encode(self, document: Document, frames: list[Frame]) -> Batch:
        settings = None
        if document.settings != self._settings:
            self._settings = dict(document.settings)
            settings = ENCODER.encode(self._settings).decode()
        self._document = document.model_dump_json(exclude={"settings"})
        lines = ENCODER.encode_lines(frames)
        return Batch(len(frames), lines, self._document, settings)

    def _hand_over(self, document: Document) -> None:
        frames = self._frames[:]  # Another thread may `write` meanwhile.
        if not (self.error or self._closed):
            before = self._document
            try:
                batch = self._encode(document, frames)
            except (TypeError, ValueError, RecursionError) as error:
                self._fail(error)
            else:
                if batch.windows or batch.settings or batch.document != before:
                    self._handed += batch.windows
                    self._batches.append(batch)
        del self._frames[: len(frames)]
        self._spikes = 0
        self._measure_backlog()

    def _write_soon(self) -> None:
        with self._lock:
            self._queued = False
            done = self._closed or self._write_batches()
        if not done and not self._queued:
            self._queued = True
            _writers(self._on_device).submit(self._write_soon)

    def _write_batches(self) -> bool:
        """Commit what waits, several batches to a chunk. Return False if the file is locked."""
        while self._batches and not self._broken:
            batches, size = [], 0
            while self._batches and size < CHUNK_BYTES:
                batches.append(self._batches.popleft())
                size += len(batches[-1].lines)
            try:
                if not self._commit(batches):
                    self._batches.extendleft(reversed(batches))
                    return False
            except Exception as error:
                # A later chunk might fit where this one did not, and would leave a hole.
                self._broken = True
                self._fail(error)
            self._measure_backlog()
        return True

    def _commit(self, batches: list[Batch]) -> bool:
        windows = sum(batch.windows for batch in batches)
        frames = zlib.compress(b"".join(batch.lines for batch in batches), level=1)
        settings = next((batch.settings for batch in reversed(batches) if batch.settings), None)
        if not self._file.append(self._written, windows, frames, batches[-1].document, settings):
            return False
        self._file.checkpoint()
        self._written += windows
        return True

    def _fail(self, cause: object) -> None:
        self.error = self.error or f"the recording could not be written: {cause}"
