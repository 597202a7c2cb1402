"""What a driver's author writes, and what the kit hands to it."""

import time
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

from dishloop.mea.array import Array
from dishloop.mea.safety import Limits, Waveform
from dishloop.messages import Clock, Declaration, Pulses, Spikes


def wall_ms() -> float:
    return time.perf_counter() * 1000


@dataclass(frozen=True)
class Setup:
    """A session as a rig sees it. Its limits are the stricter of the session's and the rig's."""

    clock: Clock
    window_ms: float
    array: Array
    limits: Limits
    waveform: Waveform


@dataclass(frozen=True)
class Window:
    """A window that has ended. `start_ms` is on the rig's clock, and `pulses` went out in it."""

    number: int
    start_ms: float
    length_ms: float
    pulses: Pulses

    @property
    def end_ms(self) -> float:
        return self.start_ms + self.length_ms

    def select(self, spikes: Iterable[tuple[int, float]]) -> Spikes:
        """Pick this window's spikes out of (channel, time in ms on the rig's clock) pairs."""
        inside = [
            (int(channel), at_ms)
            for channel, time_ms in spikes
            if 0 <= (at_ms := float(time_ms - self.start_ms)) < self.length_ms
        ]
        return Spikes([channel for channel, _ in inside], [at_ms for _, at_ms in inside])


@dataclass
class DriverCounts:
    """What a driver did. Stale pulses came too late, and withheld ones broke a limit."""

    reason: str = ""
    windows: int = 0
    lost_windows: int = 0
    delivered_pulses: int = 0
    stale_pulses: int = 0
    withheld_pulses: int = 0
    bad_messages: int = 0
    reconnections: int = 0


class Rig(ABC):
    """A stimulator and a recorder. Only `declaration`, `deliver` and `spikes` are required.

    The kit calls every method from one thread, and none of them should block.
    """

    declaration: Declaration = Declaration()
    """What the rig is and can bear. Real hardware must state `unit` and `max_amplitude`."""

    @abstractmethod
    def deliver(self, pulses: Pulses) -> None:
        """Fire these pulses now. They have passed every limit.

        `at_ms` counts from now. It is 0, except for a simulated rig in lockstep.
        """

    @abstractmethod
    def spikes(self, window: Window) -> Spikes | None:
        """Return the spikes of a window that has ended, or None if its data were lost.

        Windows come in order, but some may be left out, as after a reconnection.
        """

    def open(self, setup: Setup) -> None:  # noqa: B027
        """Prepare the electrodes and the waveform. Raise a `DishloopError` to refuse them."""

    def now_ms(self) -> float:
        """Read the clock that times the spikes. By default it is `time.perf_counter`, in ms."""
        return wall_ms()

    def lag_ms(self) -> float:
        """Say how long after its end the next window's spikes will be complete."""
        return 0

    def delivered(self, window: Window) -> Pulses:
        """Return the window's pulses as the hardware logged them. It follows `spikes`."""
        return window.pulses

    def halt(self) -> None:  # noqa: B027
        """Cancel any pulse that the hardware has queued. Pulses may come again later."""

    def close(self) -> None:  # noqa: B027
        """Release what `open` took."""
