"""What a conformance check reports, for a culture, a task or a rig."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from dishloop._support.schema import in_one_line
from dishloop.errors import DishloopError


@dataclass(frozen=True)
class Finding:
    check: str
    passed: bool
    detail: str


def attempt(check: str, run: Callable[..., str], *arguments: Any) -> Finding:
    """Run a check, which returns what it found or raises what is wrong."""
    try:
        with in_one_line():
            return Finding(check, True, run(*arguments))
    except DishloopError as error:
        return Finding(check, False, str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Finding(check, False, f"{error!r} at {place.filename}, line {place.lineno}")
