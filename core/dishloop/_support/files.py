"""Reading the files that users write, and writing ours whole or not at all."""

import json
import os
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dishloop.errors import DishloopError

MAX_BYTES = 2**20
# SQLite keeps a file's application id in these bytes of its header.
RECORDING_ID, RECORDING_ID_AT = b"dish", 68


def read_text(path: Path) -> str:
    """Read a small UTF-8 file, with or without a byte-order mark, with any line ends."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except UnicodeDecodeError:
        raise DishloopError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    if len(text) > MAX_BYTES:
        raise DishloopError(f"{path} is larger than the limit of 1 MiB")
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    table: dict[str, Any] = {}
    for key, value in pairs:
        if key in table:
            raise ValueError(f"the key {key!r} is given twice")
        table[key] = value
    return table


def read_table(path: Path) -> dict[str, Any]:
    """Read a settings or study file: JSON if its name ends in .json, and otherwise TOML."""
    text, is_json = read_text(path), path.suffix.lower() == ".json"
    try:
        table = (
            json.loads(text, object_pairs_hook=_without_repeats) if is_json else tomllib.loads(text)
        )
    except (ValueError, RecursionError) as error:
        raise DishloopError(
            f"{path} is not valid {'JSON' if is_json else 'TOML'}: {error}"
        ) from None
    if not isinstance(table, dict):
        raise DishloopError(f"{path} must hold one object of settings, in braces")
    return table


def check_not_a_recording(path: Path) -> None:
    """Refuse an output in the place of a recording, which may not be made again."""
    if path.is_file():
        with path.open("rb") as file:
            header = file.read(RECORDING_ID_AT + len(RECORDING_ID))
        if header.startswith(b"SQLite") and header.endswith(RECORDING_ID):
            raise DishloopError(f"{path} is a recording, and a recording is never overwritten")


@contextmanager
def drafting(path: Path, *, over_a_recording: bool = False) -> Iterator[Path]:
    """Give a draft in a folder of its own, which takes the place of `path` if all goes well."""
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".dishloop-") as folder:
        draft = Path(folder) / f"draft{path.suffix}"
        yield draft
        if not over_a_recording:
            check_not_a_recording(path)
        # Otherwise a power cut could leave the new name on an empty file.
        with draft.open("r+b") as file:
            os.fsync(file)
        draft.replace(path)
