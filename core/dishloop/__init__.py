"""A closed-loop neuro-interface simulator.

The names below load on first use, so that a device driver or `dishloop --help` never pays for
Numba.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from dishloop._support.version import __version__ as __version__

if TYPE_CHECKING:
    from dishloop.config import Settings
    from dishloop.errors import DishloopError
    from dishloop.experiments.study import run_study
    from dishloop.inference import Agent, Model
    from dishloop.loop import Loop
    from dishloop.messages import Pulses, Recording, Spikes, Stimulate
    from dishloop.recording import open_recording
    from dishloop.running import run

__all__ = [
    "Agent",
    "DishloopError",
    "Loop",
    "Model",
    "Pulses",
    "Recording",
    "Settings",
    "Spikes",
    "Stimulate",
    "open_recording",
    "run",
    "run_study",
]

_HOMES = {
    "Agent": "inference",
    "DishloopError": "errors",
    "Loop": "loop",
    "Model": "inference",
    "Pulses": "messages",
    "Recording": "messages",
    "Settings": "config",
    "Spikes": "messages",
    "Stimulate": "messages",
    "open_recording": "recording",
    "run": "running",
    "run_study": "experiments.study",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'dishloop' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"dishloop.{_HOMES[name]}"), name)
    return globals()[name]
