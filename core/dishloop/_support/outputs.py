"""Writing the files that are made from a session, whole or not at all."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from dishloop._support.files import check_not_a_recording, drafting
from dishloop.errors import DishloopError


def check_writable(path: Path) -> None:
    """Say now, and not after a long job, that `path` cannot become a file."""
    if path.exists() and not path.is_file():
        raise DishloopError(f"{path} is a folder or a device: name a file")
    check_not_a_recording(path)
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise DishloopError(f"{path} cannot be written: {error.strerror}") from error


@contextmanager
def replacing(path: Path, source: Path | None = None) -> Iterator[Path]:
    """Give a draft of an output that a user named, once it is known to be a fit place."""
    if source and path.exists() and path.samefile(source):
        raise DishloopError(f"{path} is the recording itself: name another file")
    check_writable(path)
    with drafting(path.resolve()) as draft:
        yield draft
