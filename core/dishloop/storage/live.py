"""A recording's file while it is written: no reader can hold it up, and no power cut can tear it.

It is in SQLite's write-ahead mode, in which readers take no lock that stops a writer. Each commit
is synced, and then copied into the file itself, so that a copy of that one file is up to date. At
the end it leaves that mode, and is one file again.
"""

import errno
import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from dishloop._support.files import drafting
from dishloop.errors import DishloopError
from dishloop.storage.format import SCHEMA, companions, connect, erase, is_busy

# A wait for a lock must not hold up a thread that other recordings need.
LOCK_WAIT_S = 0.05
# A program that holds the write lock for longer is left with a copy of its own.
LOCKED_S = 2
# What a commit may add beside its data: part-filled pages, and new ones of the index.
SPARE_BYTES = 2**15
SIZE = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"

# Every call into SQLite gives up the GIL and then queues for it. The trigger makes a whole
# transaction one call.
APPEND = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = FULL;
PRAGMA wal_autocheckpoint = 0;
PRAGMA temp_store = MEMORY;
PRAGMA cache_size = 32;
CREATE TEMP VIEW batch (first_window, windows, frames, document, settings)
    AS VALUES (0, 0, 0, 0, 0);
CREATE TEMP TRIGGER append INSTEAD OF INSERT ON batch BEGIN
    INSERT INTO chunks SELECT new.first_window, new.windows, new.frames WHERE new.windows > 0;
    UPDATE document SET json = new.document;
    UPDATE settings SET json = new.settings WHERE new.settings IS NOT NULL;
END;
"""


class LiveFile:
    """Its methods wait for the disk, and only one thread may call them at a time."""

    def __init__(self, path: Path, document: str, settings: str, saved: bytes | None) -> None:
        """Create the file, which must be new."""
        self._path = path = path.absolute()
        self._locked_at: float | None = None
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            raise DishloopError(f"{path} exists, and a recording is never overwritten") from None
        try:
            with closing(connect(path)) as database:
                # It holds no window yet, and is synced as it enters write-ahead mode.
                database.executescript(f"PRAGMA synchronous = OFF; BEGIN; {SCHEMA}")
                database.execute("INSERT INTO document VALUES (?)", [document])
                database.execute("INSERT INTO settings VALUES (?)", [settings])
                if saved is not None:
                    database.execute("INSERT INTO saved_culture VALUES (?)", [saved])
                database.commit()
            self._open()
        except sqlite3.Error as error:
            erase(path)
            raise OSError(errno.EIO, f"a recording cannot be made: {error}", str(path)) from error

    def _open(self) -> None:
        self._database = connect(self._path)
        # Closing any descriptor of the file would drop SQLite's locks, so this one stays open.
        self._descriptor = self._path.open("r+b", buffering=0)
        self._database.executescript(f"{APPEND} PRAGMA busy_timeout = {LOCK_WAIT_S * 1000:.0f};")

    def append(
        self, first_window: int, windows: int, frames: bytes, document: str, settings: str | None
    ) -> bool:
        """Commit a chunk and the document after it. Return False if the file is locked for now."""
        row = (first_window, windows, frames, document, settings)
        try:
            if windows:
                self._reserve(len(frames) + len(document) + len(settings or ""))
            self._database.execute("INSERT INTO batch VALUES (?, ?, ?, ?, ?)", row)
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            self._locked_at = self._locked_at or time.monotonic()
            if time.monotonic() - self._locked_at > LOCKED_S:
                self._move_to_a_copy("WAL")
                self._open()
            return False
        self._locked_at = None
        return True

    def _reserve(self, data_bytes: int) -> None:
        """Meet a full disk now. Half-way through a checkpoint, it would tear the file itself."""
        if hasattr(os, "posix_fallocate"):
            ((size,),) = self._database.execute(SIZE).fetchall()
            room = data_bytes + data_bytes // 100 + SPARE_BYTES
            os.posix_fallocate(self._descriptor.fileno(), size, room)

    def checkpoint(self) -> None:
        """Copy what is committed into the file itself, as far as readers allow."""
        self._database.execute("PRAGMA wal_checkpoint").fetchall()

    def stored_document(self) -> str:
        ((document,),) = self._database.execute("SELECT json FROM document").fetchall()
        return str(document)

    def finish(self) -> None:
        """Leave one file that holds everything, whoever else has it open."""
        try:
            self._database.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.OperationalError as error:
            if not is_busy(error):
                raise
            self._move_to_a_copy("DELETE")

    def _move_to_a_copy(self, journal_mode: str) -> None:
        """Put a copy in the file's place. Other programs go on reading the one that they opened.

        The copy is the same page for page, so the old log does it no harm while it is still there.
        """
        with drafting(self._path, over_a_recording=True) as draft:
            draft.touch(self._path.stat().st_mode)
            with closing(connect(draft)) as copy:
                self._database.backup(copy)
                copy.execute(f"PRAGMA journal_mode = {journal_mode}")
        self.close()
        for companion in companions(self._path):
            companion.unlink(missing_ok=True)

    def close(self) -> None:
        with suppress(sqlite3.Error):
            self._database.close()
        self._descriptor.close()
