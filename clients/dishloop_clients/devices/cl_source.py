"""A simulated culture as a data source for cl-sdk's simulator, which alone ignores stimulation.

Set CL_SDK_DATA_SOURCE to `dishloop_clients.devices.cl_source:CultureSource`, and put any session
settings in CL_SDK_DATA_SOURCE_CONFIG, as JSON.
"""

import logging
import math
from collections import deque
from typing import Any

from dishloop.config import Settings
from dishloop.errors import DishloopError, needs_extra
from dishloop.mea.pulses import from_rows
from dishloop_clients.devices.cl1 import FRAMES_PER_MS
from dishloop_clients.devices.mock import make_ready_loop

with needs_extra("cl1"):
    from cl import sim

log = logging.getLogger(__name__)


class CultureSource(sim.SimulatorDataSource):  # type: ignore[misc]
    """Gives the culture each window's stims once the window is over, and plays its spikes next.

    The SDK reads a few frames at a time, so spikes come one window later than in a session.
    """

    def __init__(self, **given: Any) -> None:
        settings = Settings.parse({"rig": "cl1", "game": "remote", **given})
        self._channels = settings.array.channels
        self._sensory = settings.array.sensory
        self._frames = round(settings.window_ms * FRAMES_PER_MS)
        if not math.isclose(self._frames, settings.window_ms * FRAMES_PER_MS):
            raise DishloopError("window_ms must be a whole number of the CL1's 0.04 ms frames")
        # The SDK builds a source twice, and only the first time does it wait for a compiler.
        self._step_culture = make_ready_loop(settings).step_culture
        self._start = 0
        """The first frame of the window whose stims are being gathered."""
        self._stims: list[Any] = []
        self._spikes: deque[Any] = deque()
        self._warned = False

    @property
    def metadata(self) -> Any:
        return sim.SimulatorDataSourceMetadata(channel_count=self._channels, seekable=False)

    def on_stim(self, stim: Any) -> None:
        self._stims.append(stim)
        if not self._warned and stim.channel not in self._sensory:
            self._warned = True
            log.warning(
                "Channel %d was stimulated, but the culture senses %s. "
                "Give your layout as array.sensory and array.motor in CL_SDK_DATA_SOURCE_CONFIG.",
                stim.channel,
                self._sensory,
            )

    def read(self, from_timestamp: int, frame_count: int) -> Any:
        end = from_timestamp + frame_count
        while self._start + self._frames < end:
            self._step()
        spikes = []
        while self._spikes and self._spikes[0].timestamp < end:
            if (spike := self._spikes.popleft()).timestamp >= from_timestamp:
                spikes.append(spike)
        return sim.DataSourceBatch(spikes=spikes)

    def _step(self) -> None:
        start, stims = self._start, self._stims
        self._start = end = start + self._frames
        self._stims = [stim for stim in stims if stim.timestamp >= end]
        # In real time the SDK may pass on a stim after its window: it then opens this one.
        pulses = from_rows(
            (stim.channel, max(stim.timestamp - start, 0) / FRAMES_PER_MS, amplitude)
            for stim in stims
            if stim.timestamp < end
            and (amplitude := max(map(abs, stim.phase_currents_uA), default=0))
        )
        spikes = self._step_culture(pulses)
        self._spikes.extend(
            sim.DataSourceSpike(end + min(int(at_ms * FRAMES_PER_MS), self._frames - 1), channel)
            for at_ms, channel in sorted(zip(spikes.at_ms, spikes.channel, strict=True))
        )
