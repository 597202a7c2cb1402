"""The file that holds a recording: its schema, its version and its place on disk."""

import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Final

import msgspec
import platformdirs
from pydantic import ValidationError

from dishloop._support.files import RECORDING_ID
from dishloop.errors import DishloopError

SUFFIX: Final = ".dishloop"
FORMAT: Final = 1
APPLICATION_ID: Final = int.from_bytes(RECORDING_ID)
BUSY_S = 10

SCHEMA = f"""
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE document (json TEXT NOT NULL);
CREATE TABLE settings (json TEXT NOT NULL);
CREATE TABLE saved_culture (npz BLOB NOT NULL);
CREATE TABLE chunks (
    first_window INTEGER PRIMARY KEY,
    windows INTEGER NOT NULL,
    frames BLOB NOT NULL -- JSON Lines, one frame a window, compressed with zlib
);
"""


class RecordingError(DishloopError):
    """A file is not a recording that can be read."""


def default_data_dir() -> Path:
    """Where `dishloop serve` keeps its data, unless told otherwise."""
    return platformdirs.user_data_path("dishloop", appauthor=False)


def companions(path: Path) -> list[Path]:
    """List the files that SQLite may keep beside a live or crashed recording."""
    return [path.with_name(f"{path.name}-{kind}") for kind in ("wal", "shm", "journal")]


def connect(path: Path) -> sqlite3.Connection:
    """Open a file that exists: for writing if that is allowed, as undoing a torn write needs it."""
    return sqlite3.connect(
        f"{path.absolute().as_uri()}?mode=rw",
        uri=True,
        timeout=BUSY_S,
        isolation_level=None,
        check_same_thread=False,
    )


def is_busy(error: sqlite3.Error) -> bool:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF == sqlite3.SQLITE_BUSY


def check_format(database: sqlite3.Connection, path: Path) -> None:
    application, version = database.execute(
        "SELECT * FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID:
        raise RecordingError(f"{path} is not a dishloop recording")
    if version > FORMAT:
        raise RecordingError(
            f"{path} is in recording format {version}, and this dishloop reads up to {FORMAT}: "
            "upgrade dishloop"
        )


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn whatever a bad file raises into one line that names it."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise RecordingError(f"{path} cannot be used: {error}") from error
    except (sqlite3.DatabaseError, zlib.error, msgspec.DecodeError, ValidationError) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_NOTADB:
            raise RecordingError(f"{path} is not a dishloop recording") from error
        cause = str(error).partition("\n")[0]
        raise RecordingError(f"{path} is damaged, or was not copied whole: {cause}") from error


def relabel(path: Path | str, label: str) -> None:
    """Change the label of a recording that is no longer being written."""
    path = Path(path)
    with explained(path), closing(connect(path)) as database:
        check_format(database, path)
        (stored,) = database.execute("SELECT json FROM settings").fetchone()
        settings = msgspec.json.decode(stored) | {"label": label}
        database.execute("UPDATE settings SET json = ?", [msgspec.json.encode(settings).decode()])


def erase(path: Path) -> None:
    """Delete a recording, and whatever a crash left beside it."""
    for file in (path, *companions(path)):
        file.unlink(missing_ok=True)
