"""The folder that a study's results go to."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import filelock

from dishloop._support.files import drafting
from dishloop.errors import DishloopError

OF_RECORDINGS = ".of-recordings"
TABLES = ("sessions", "controls", "effects", "claims", "counts", "confounds")
OUTPUTS = (*(f"{name}.csv" for name in TABLES), "report.html", "results.sqlite")


@contextmanager
def owning(folder: Path, mark: str) -> Iterator[None]:
    """Take sole charge of `folder`. It may hold results only if it holds the file `mark` too."""
    if folder.exists() and not folder.is_dir():
        raise DishloopError(f"{folder} is a file, but results need a folder")
    taken = [name for name in OUTPUTS if (folder / name).exists()]
    if taken and not (folder / mark).exists():
        raise DishloopError(f"{folder} already has a {taken[0]}: choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(folder / ".lock", timeout=0):
            yield
    except filelock.Timeout:
        raise DishloopError(f"another study is running in {folder}") from None


@contextmanager
def replacing(path: Path) -> Iterator[TextIO]:
    """Write a text file that appears only once it is whole."""
    with drafting(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        yield file
