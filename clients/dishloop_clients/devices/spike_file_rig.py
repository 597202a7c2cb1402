"""A recording of real spikes behind the device link. It ignores every pulse."""

import math
from itertools import cycle, islice

import numpy as np

from dishloop.errors import DishloopError
from dishloop.messages import Declaration, Pulses, Spikes
from dishloop_clients.devices.rig import Rig, Setup, Window
from dishloop_clients.devices.spike_files import SpikeTrains, channel_number

NS_PER_MS = 1_000_000


class SpikeFileRig(Rig):
    """Plays `trains` from `from_s` on, and then falls silent or, with `loop`, starts again.

    Channels keep their numbers, unless `to_motor` deals them to the motor regions in turn.
    """

    def __init__(
        self, trains: SpikeTrains, from_s: float = 0, loop: bool = False, to_motor: bool = False
    ) -> None:
        last_s = trains.times_s[-1]
        if not 0 <= from_s <= last_s:
            raise DishloopError(f"--from-s must be from 0 to the last spike, at {last_s:g} s")
        self.declaration = Declaration(
            name=f"replay: {trains.name}"[:200],
            simulated=True,
            source="replay",
            file=trains.name[-200:],
        )
        self._trains, self._loop, self._to_motor = trains, loop, to_motor
        # Whole nanoseconds keep a spike that is on a window's edge from slipping over it.
        self._times_ns = np.rint((trains.times_s - from_s) * 1000 * NS_PER_MS).astype(np.int64)

    def open(self, setup: Setup) -> None:
        labels, array = self._trains.labels, setup.array
        if self._to_motor and not array.motor:
            raise DishloopError("--to-motor: this session has no motor region")
        if self._to_motor:
            pairs = zip(*map(cycle, array.motor), strict=False)
            channels = list(islice((channel for pair in pairs for channel in pair), len(labels)))
        else:
            channels = [self._own_number(label, array.channels) for label in labels]
        self._channels = np.array(channels)
        self._window_ns = round(setup.window_ms * NS_PER_MS)
        self._windows = int(self._times_ns[-1]) // self._window_ns + 1 if self._loop else math.inf

    def _own_number(self, label: str, channels: int) -> int:
        number = channel_number(label)
        if number is None or number >= channels:
            fix = "number them" if number is None else "raise array.channels"
            raise DishloopError(
                f"{self._trains.name} has a channel {label[:50]!r}, but the session's are 0 to "
                f"{channels - 1}: {fix}, or pass --to-motor"
            )
        return number

    def deliver(self, pulses: Pulses) -> None:
        """Do nothing: these cells were recorded long ago."""

    def spikes(self, window: Window) -> Spikes:
        start_ns = int(window.number % self._windows) * self._window_ns
        first, last = self._times_ns.searchsorted([start_ns, start_ns + self._window_ns])
        return Spikes(
            self._channels[self._trains.trains[first:last]].tolist(),
            ((self._times_ns[first:last] - start_ns) / NS_PER_MS).tolist(),
        )
