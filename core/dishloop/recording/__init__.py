"""Recordings: one SQLite file a session. docs/recordings.md describes the format."""

from dishloop.recording.reader import Reader, open_recording
from dishloop.storage.format import (
    SUFFIX,
    RecordingError,
    default_data_dir,
    erase,
    relabel,
)
from dishloop.storage.writer import Recorder

__all__ = [
    "SUFFIX",
    "Reader",
    "Recorder",
    "RecordingError",
    "default_data_dir",
    "erase",
    "open_recording",
    "relabel",
]
