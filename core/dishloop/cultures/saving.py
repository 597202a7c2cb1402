"""Saved cultures: NumPy's .npz, with no pickle."""

import hashlib
import io
import zipfile
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from dishloop._support.archives import read_arrays, write_arrays
from dishloop.cultures.base import Culture, Savable
from dishloop.errors import DishloopError

MAX_BYTES = 256 * 2**20
KIND_KEY = "dishloop_culture"
OF_THE_TISSUE = "dishloop_tissue_"


def saved_id(saved: bytes) -> str:
    return hashlib.sha256(saved).hexdigest()[:12]


def is_saved_culture(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, f"{KIND_KEY}.npy").exists()


def dump(culture: Culture, kind: str, tissue: Savable | None = None) -> bytes:
    """Return the file that holds `culture`: which dish it is, and what it has learned."""
    if not isinstance(culture, Savable):
        raise DishloopError(f"The {kind!r} culture has nothing that can be saved")
    file = io.BytesIO()
    around = {OF_THE_TISSUE + name: each for name, each in tissue.save().items()} if tissue else {}
    write_arrays(file, culture.save() | around | {KIND_KEY: kind})
    return file.getvalue()


def unpack(saved: bytes) -> tuple[str, dict[str, NDArray[Any]]]:
    """Return the kind of culture in a file, and its arrays."""
    arrays = read_arrays(io.BytesIO(saved), MAX_BYTES)
    if KIND_KEY not in arrays:
        raise DishloopError("This archive is not a saved culture")
    return str(arrays.pop(KIND_KEY)), arrays


def load(culture: Culture, kind: str, saved: bytes, tissue: Savable | None = None) -> None:
    """Give `culture`, and the `tissue` around it, what a file holds."""
    saved_kind, arrays = unpack(saved)
    if saved_kind != kind or not isinstance(culture, Savable):
        raise DishloopError(f"start_from: it holds a {saved_kind[:50]!r} culture, not {kind!r}")
    names = [name for name in arrays if name.startswith(OF_THE_TISSUE)]
    around = {name.removeprefix(OF_THE_TISSUE): arrays.pop(name) for name in names}
    try:
        culture.restore(arrays)
        if tissue and around:
            tissue.restore(around)
    except (KeyError, ValueError, TypeError, IndexError) as error:
        raise DishloopError(f"start_from: the saved culture does not fit: {error}") from error
