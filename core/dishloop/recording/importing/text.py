"""Reading a large text file, gzipped or not, in blocks of whole lines."""

import gzip
import zlib
from collections.abc import Generator
from contextlib import nullcontext
from io import TextIOWrapper
from pathlib import Path
from typing import Any

from dishloop.errors import DishloopError

MAX_BYTES = 2**32
MAX_LINE = 2**16
# Spike lists shrink to between a third and a twentieth.
MAX_UNPACKING = 200
BLOCK = 2**18
MAX_LINES_IN_QUOTES = 100


def blocks(path: Path) -> Generator[str]:
    """Go through a UTF-8 file. Each block ends with a line's end that is outside any quotes."""
    if path.stat().st_size > MAX_BYTES:
        raise DishloopError("it is larger than the limit of 4 GiB")
    unpack: Any = gzip.open if path.suffix.lower() == ".gz" else nullcontext
    characters = 0
    try:
        with (
            path.open("rb") as stored,
            unpack(stored) as unpacked,
            TextIOWrapper(unpacked, encoding="utf-8-sig") as file,
        ):
            while block := file.read(BLOCK):
                block += file.readline(MAX_LINE)
                if len(block) - block.rfind("\n") > MAX_LINE:
                    raise DishloopError(f"it has a line over the limit of {MAX_LINE} characters")
                for _ in range(MAX_LINES_IN_QUOTES):
                    if '"' not in block or block.count('"') % 2 == 0:
                        break
                    block += file.readline(MAX_LINE)
                characters += len(block)
                # Judging by what has been read so far stops a bomb at its start.
                if characters > min(MAX_BYTES, MAX_UNPACKING * stored.tell() + BLOCK):
                    raise DishloopError(
                        f"it unpacks to over the limit of 4 GiB, or {MAX_UNPACKING} times its size"
                    )
                yield block.removesuffix("\n")
    except UnicodeDecodeError:
        raise DishloopError("it is not UTF-8 text: save it as UTF-8 CSV") from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise DishloopError(f"it cannot be unpacked: {error}") from None
