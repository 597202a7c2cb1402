"""The Culture protocol."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol, Self, runtime_checkable

import numpy as np
from numpy.typing import DTypeLike, NDArray

from dishloop._support.schema import SettingsGroup
from dishloop.mea.array import Array
from dishloop.messages import Json, Pulses, Spikes

Arrays = dict[str, NDArray[Any]]


class CultureSettings(SettingsGroup):
    """The base of a culture's own settings."""


class PlasticSettings(CultureSettings):
    """The base of the settings of a culture that can be frozen, as a study's control."""

    plastic: bool = True
    """If false, the same dish is frozen: it learns nothing, and forgets nothing."""


@dataclass(frozen=True)
class Electrodes:
    """All that a culture knows of its dish. `sensory` is sorted, so it gives no order away."""

    channels: int
    sensory: tuple[int, ...]
    motor: tuple[tuple[int, ...], ...]
    excluded: tuple[int, ...]
    positions_um: tuple[tuple[float, float], ...]
    window_ms: float

    @classmethod
    def of(cls, array: Array, window_ms: float) -> Self:
        return cls(
            channels=array.channels,
            sensory=tuple(sorted(array.sensory)),
            motor=tuple(map(tuple, array.motor)),
            excluded=tuple(array.excluded),
            positions_um=tuple(array.positions_um),
            window_ms=window_ms,
        )


class Culture(Protocol):
    """Living tissue, or a stand-in for it.

    A culture's class is called as `cls(settings, electrodes, rng)`. `settings` is an instance of
    its `Settings` attribute, a `CultureSettings` subclass, which it may leave out. All its
    randomness comes from `rng`, a NumPy generator.
    """

    def step(self, pulses: Pulses) -> Spikes:
        """Take one window's pulses, and return that window's spikes as plain ints and floats."""
        ...


@runtime_checkable
class Thinking(Protocol):
    """A culture that can show its mind. Both calls return plain JSON, and change nothing."""

    def mind(self) -> Json | None:
        """Describe the latest decision, or return None before the first. Every key is optional.

        `factors`: a name for each; `beliefs`: a list for each factor; `states`: labels, a list for
        each factor; `intended`: goals, each one state a factor; `elbo`: a number; `actions`:
        labels; `risk`, `ambiguity`, `novelty`, `inductive`, `value`, `policy`: one for each action;
        `about`: a sentence on what the states are; `fired`: the places in `learned`'s `neurons` of
        those that fired in the last 100 ms.
        """
        ...

    def learned(self) -> Json | None:
        """Describe what has been learned, as an image.

        `title` and `about`: text; `rows` and `columns`: what the axes are; `values`: rows of
        numbers from 0 to 1. Optional: `row_labels`; `blocks`, names for equal groups of columns;
        `column_labels`, for the columns of one block.

        Or as a network. `neurons`: `x_um` and `y_um` of some, the places of the `inhibitory` ones,
        and the `count` of all; `paths`: `sensory` channels, and each one's strength to each motor
        region, at `first` and `now`.
        """
        ...


@runtime_checkable
class Savable(Protocol):
    """A culture that can be carried into another session: its learning, and its identity."""

    def save(self) -> Arrays: ...

    def restore(self, arrays: Arrays) -> None:
        """Take up what `save` gave. The arrays are untrusted: raise a ValueError on a misfit."""
        ...


@runtime_checkable
class Idling(Protocol):
    """A culture that changes between the sessions of a study's schedule."""

    def idle(self, seconds: float) -> None:
        """Let this long pass with no pulses, at no cost in windows."""
        ...


@runtime_checkable
class Excitable(Protocol):
    """A culture with neurons of its own. Its tissue passes it every pulse, and fires no spike."""

    def set_thresholds(self, thresholds: Sequence[float]) -> None:
        """Take each channel's threshold, in the pulses' unit. A dead channel's is infinite."""
        ...


def checked(
    arrays: Arrays,
    name: str,
    shape: tuple[int, ...],
    low: float = 0,
    high: float = 1e12,
    dtype: DTypeLike = np.float64,
) -> NDArray[Any]:
    """For `restore`: return a copy of an array, once its shape and range have been checked."""
    array = arrays[name]
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be numbers of shape {shape}, not {array.shape}")
    if not ((low <= array) & (array <= high)).all():
        raise ValueError(f"{name} must be from {low:g} to {high:g}")
    return array.astype(dtype)
