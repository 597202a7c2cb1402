"""Saved cultures, kept by id in a folder."""

from pathlib import Path

from dishloop._support.files import drafting
from dishloop.cultures import saving
from dishloop_server.errors import NotFound


class Shelf:
    """Its methods touch the disk, so call them in a thread. The API has checked each id."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder

    def upload(self, saved: bytes) -> str:
        saving.unpack(saved)
        self.put(id := saving.saved_id(saved), saved)
        return id

    def put(self, id: str, saved: bytes) -> None:
        with drafting(self._path(id)) as draft:
            draft.write_bytes(saved)

    def get(self, id: str) -> bytes:
        try:
            return self._path(id).read_bytes()
        except FileNotFoundError:
            raise NotFound(f"There is no saved culture {id}") from None

    def discard(self, id: str) -> None:
        self._path(id).unlink(missing_ok=True)

    def _path(self, id: str) -> Path:
        return self._folder / f"{id}.npz"
