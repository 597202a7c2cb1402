"""A driver for Cortical Labs' CL1. It has met the SDK's simulator, and never the hardware."""

import logging
import math
import os
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from dishloop.errors import DishloopError, needs_extra
from dishloop.mea.pulses import from_rows, rows
from dishloop.messages import Declaration, Pulses, Spikes
from dishloop.presets import RIGS, STIMULATORS
from dishloop_clients.devices.rig import Rig, Setup, Window

log = logging.getLogger(__name__)

PROFILE = RIGS["cl1"]
FRAMES_PER_MS = 25
# The kit keeps to the CL1's own 5 ms between pulses, so none waits long in its queue.
LONGEST_QUEUE_MS = 20


def import_sdk() -> Any:
    # The simulator would otherwise open a web server of its own.
    os.environ.setdefault("CL_SDK_VISUALISATION", "0")
    with needs_extra("cl1"):
        import cl
    return cl


@contextmanager
def open_cl1() -> Iterator[CL1Rig]:
    """Take control of the CL1. That is slow, so it comes before joining a session."""
    cl = import_sdk()
    if cl.is_simulator() and os.environ.get("CL_SDK_ACCELERATED_TIME") == "1":
        raise DishloopError("The CL1 driver keeps real time: unset CL_SDK_ACCELERATED_TIME")
    if cl.is_simulator():
        log.warning(
            "Warning: this cl-sdk is the simulator, not a CL1, so the session will be recorded as "
            "simulated. docs/devices.md says how to reach a real CL1."
        )
    with cl.open() as neurons:
        yield CL1Rig(cl, neurons)


class CL1Rig(Rig):
    """Reads each window by its frames rather than in `loop`, which fails on one slow tick.

    On the simulator its source is a simulation, but it keeps the rules for hardware, so that a
    rehearsal meets them too.
    """

    def __init__(self, cl: Any, neurons: Any) -> None:
        self._cl, self._neurons = cl, neurons
        self.declaration = Declaration(
            name="CL1 simulator" if cl.is_simulator() else "CL1",
            channels=PROFILE["array"]["channels"],
            unit=PROFILE["array"]["unit"],
            excluded=PROFILE["array"]["excluded"],
            max_amplitude=PROFILE["array"]["max_amplitude"],
            max_charge=PROFILE["limits"]["max_charge"],
            max_channel_rate_hz=200,
            phase_step_us=STIMULATORS["cl1"].phase_step_us,
            lead_us=STIMULATORS["cl1"].lead_us,
            source="simulation" if cl.is_simulator() else "tissue",
            timestamp_hz=FRAMES_PER_MS * 1000,
        )
        # The CL1 logs when each pulse went out but not how strong it was, so that is kept here.
        self._unlogged: dict[int, deque[tuple[int, float]]] = defaultdict(deque)
        self._latest: dict[int, float] = defaultdict(float)
        self._stims: list[Any] = []

    def open(self, setup: Setup) -> None:
        self._phase_us = setup.waveform.phase_us
        self._leading = -1 if setup.waveform.polarity == "negative-first" else 1
        self._stimulable = self._cl.ChannelSet(*setup.array.stimulable)

    def now_ms(self) -> float:
        return float(self._neurons.timestamp() / FRAMES_PER_MS)

    def deliver(self, pulses: Pulses) -> None:
        frame = self._neurons.timestamp()
        # One call a channel: a set of channels would wait for the busiest of them.
        for channel, _, amplitude in rows(pulses):
            current = self._leading * amplitude
            design = self._cl.StimDesign(self._phase_us, current, self._phase_us, -current)
            self._neurons.stim(channel, design)
            self._unlogged[channel].append((frame, amplitude))

    def spikes(self, window: Window) -> Spikes:
        first, end = (
            math.ceil(round(time_ms * FRAMES_PER_MS, 3))
            for time_ms in (window.start_ms, window.end_ms)
        )
        found = self._neurons.read(end - first, first, analysis=True)
        self._stims = sorted(found.stims)
        return Spikes(
            [spike.channel for spike in found.spikes],
            [_at_ms(spike.timestamp, window) for spike in found.spikes],
        )

    def delivered(self, window: Window) -> Pulses:
        return from_rows(
            (int(stim.channel), _at_ms(stim.timestamp, window), self._amplitude(stim))
            for stim in self._stims
        )

    def _amplitude(self, stim: Any) -> float:
        """Match `stim` to the oldest pulse asked for, past any cancelled or never read."""
        asked = self._unlogged[stim.channel]
        too_old = stim.timestamp - LONGEST_QUEUE_MS * FRAMES_PER_MS
        while len(asked) > 1 and asked[0][0] < too_old and asked[1][0] < stim.timestamp:
            asked.popleft()
        if asked:
            _, self._latest[stim.channel] = asked.popleft()
        return self._latest[stim.channel]

    def halt(self) -> None:
        self._neurons.interrupt(self._stimulable)


def _at_ms(frame: int, window: Window) -> float:
    return max(0.0, round(int(frame) / FRAMES_PER_MS - window.start_ms, 5))
