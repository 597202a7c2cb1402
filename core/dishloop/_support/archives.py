"""Named arrays in an `.npz` file, with no pickle: the form of saved agents and cultures."""

import zipfile
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from dishloop._support.files import drafting
from dishloop.errors import DishloopError

File = str | PathLike[str] | IO[bytes]

MAX_BYTES = 2**30
MAX_ARRAYS = 50_000


class SavedAgentError(DishloopError):
    """Saved data is not an agent or a culture that can be loaded."""


def write_arrays(file: File, arrays: Mapping[str, Any]) -> None:
    """Write an `.npz` archive. A path is replaced only once the new file is whole."""
    if not isinstance(file, str | PathLike):
        np.savez_compressed(file, allow_pickle=False, **arrays)
        return
    with drafting(Path(file)) as draft, draft.open("wb") as opened:
        write_arrays(opened, arrays)


def read_arrays(file: File, max_bytes: int = MAX_BYTES) -> dict[str, NDArray[Any]]:
    """Read an `.npz` archive that may be hostile: no pickles, and at most `max_bytes` unpacked."""
    if isinstance(file, str | PathLike):
        with Path(file).open("rb") as opened:
            return read_arrays(opened, max_bytes)
    try:
        with zipfile.ZipFile(file) as archive:
            members = archive.infolist()
            if len(members) > MAX_ARRAYS or sum(m.file_size for m in members) > max_bytes:
                raise ValueError(f"over the limit of {max_bytes:,} bytes or {MAX_ARRAYS:,} arrays")
            return {m.filename.removesuffix(".npy"): _read_member(archive, m) for m in members}
    except Exception as error:  # Damaged bytes draw a dozen kinds of error from zipfile and NumPy.
        cause = str(error).partition("\n")[0]
        raise SavedAgentError(f"not a readable .npz archive: {cause}") from None


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> NDArray[Any]:
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")  # zipfile unpacks the other kinds without a bound.
    with archive.open(member) as opened:
        array: NDArray[Any] = np.lib.format.read_array(opened, allow_pickle=False)
    return array
