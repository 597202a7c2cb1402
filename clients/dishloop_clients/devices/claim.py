"""Keeping a rig to one session at a time, whichever servers its sessions are on."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock
import platformdirs

from dishloop.errors import DishloopError
from dishloop_clients.devices.rig import Rig

# The driver before this one may still be closing the rig.
WAIT_S = 5


def folder() -> Path:
    return platformdirs.user_cache_path("dishloop", appauthor=False) / "rigs"


@contextmanager
def claimed(rig: Rig) -> Iterator[None]:
    """Hold a lock on real hardware. It goes with the process, however that ends."""
    declared = rig.declaration
    if declared.simulated:
        yield
        return
    name = declared.serial or declared.name or type(rig).__qualname__
    folder().mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder() / hashlib.sha256(name.encode()).hexdigest()[:32])
    try:
        held = lock.acquire(WAIT_S)
    except filelock.Timeout:
        raise DishloopError(
            f"Another driver on this computer has the rig {name!r}, and a rig takes one session "
            "at a time. If this is another rig, declare its own `serial`"
        ) from None
    with held:
        yield
