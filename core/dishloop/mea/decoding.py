"""Counting the motor regions' spikes for a decoder: blanking, delay and gains."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.mea.decoders import DECODERS
from dishloop.messages import Recording

# A region that has long been silent gets no more gain than this.
MAX_GAIN = 1e9


class DecoderSettings(SettingsGroup):
    """How the motor regions' spikes are counted, whichever decoder a task has."""

    normalise: bool = True
    """Scale each region to the same mean rate. If false, raw counts are compared."""
    target_rate_hz: float = Field(20, ge=0.001, le=1e6)
    """The mean rate that each region is scaled to."""
    gain_time_s: float = Field(60, ge=0.001, le=1e6)
    """How slowly the gains adapt. Fast gains would cancel a sustained move."""
    blank_ms: float = Field(2, ge=0, le=1000)
    """Spikes this soon after any delivered pulse are taken for artefacts."""
    delay_ms: float = Field(0, ge=0, le=10_000)
    """Loop latency to rehearse: each move comes this much later, in whole windows."""


class MotorDecoder:
    """Turns recordings into moves. Give it every window, so that blanking and gains keep time.

    To move in each window, call `decode`. For longer steps, `count` each window, and then `read`.
    """

    def __init__(
        self,
        settings: DecoderSettings,
        motor: Sequence[Sequence[int]],
        window_ms: float,
        decoder: Any = "winner",
    ) -> None:
        self.swapped = False
        """Whether the regions are read in the opposite order."""
        self._region = {channel: n for n, region in enumerate(motor) for channel in region}
        self._window_ms = window_ms
        self._blank_ms = settings.blank_ms
        self._blanked_until_ms = -math.inf
        self._delayed: deque[Recording | None] = deque(
            [None] * round(settings.delay_ms / window_ms)
        )
        gain_times = window_ms / 1000 / settings.gain_time_s * settings.normalise
        self._kept = max(math.exp(-gain_times), 1 / MAX_GAIN)
        # A region's mean rate over the target is `_sums[region] * _decay`. One factor for all
        # spares a window the work of updating regions that did not fire in it.
        self._sums, self._decay = [1.0] * len(motor), 1.0
        self._a_spike = (1 - self._kept) / (settings.target_rate_hz * window_ms / 1000)
        self._counts = [0.0] * len(motor)
        self.use(decoder)

    def use(self, decoder: Any) -> None:
        """Choose the decoder. The gains stay as they are."""
        self._decide = DECODERS.build(decoder, len(self._sums)).decide

    def count(self, recording: Recording) -> None:
        """Add a window's spikes to the step under way, each scaled by its region's gain."""
        if self._delayed:
            self._delayed.append(recording)
            if (recording := self._delayed.popleft()) is None:  # type: ignore[assignment]
                return
        spikes, pulses_ms = recording.spikes, recording.delivered.at_ms
        channels, sums, decay = spikes.channel, self._sums, self._decay
        if pulses_ms or self._blanked_until_ms >= 0.0:
            channels = self._unblanked(channels, spikes.at_ms, pulses_ms)
        if decay * self._kept < 1 / MAX_GAIN:
            sums[:], decay = [max(each * decay, 1 / MAX_GAIN) for each in sums], 1.0
        self._decay = decay * self._kept
        if channels:
            regions, counts, before = self._region, self._counts, sums[:]
            a_spike = self._a_spike / self._decay
            for channel in channels:
                if channel in regions:
                    region = regions[channel]
                    counts[region] += 1.0 / (before[region] * decay)
                    sums[region] += a_spike

    def read(self) -> Sequence[float]:
        """End the step, and return each region's drive, from 0 to 1."""
        counts, self._counts = self._counts, [0.0] * len(self._sums)
        drives: Sequence[float] = self._decide(counts)
        return drives[::-1] if self.swapped else drives

    def discard(self) -> None:
        """Begin the step afresh, as after a pause."""
        self._counts = [0.0] * len(self._sums)

    def decode(self, recording: Recording) -> float:
        """Read one window of two regions, as a move from −1 for `motor[0]` to +1 for `motor[1]`."""
        self.count(recording)
        lower, higher = self.read()
        return higher - lower

    def _unblanked(
        self, channels: Sequence[int], spikes_ms: Sequence[float], pulses_ms: Sequence[float]
    ) -> Sequence[int]:
        blank_ms, until_ms = self._blank_ms, self._blanked_until_ms
        if not blank_ms:
            return channels
        if len(pulses_ms) == 1 and until_ms < 0:
            # The usual case, which needs no search.
            start_ms, end_ms = pulses_ms[0], pulses_ms[0] + blank_ms
            self._blanked_until_ms = end_ms - self._window_ms
            return [
                channels[i] for i, at_ms in enumerate(spikes_ms) if not start_ms <= at_ms <= end_ms
            ]
        ordered_ms = sorted(pulses_ms)
        kept = []
        for channel, at_ms in zip(channels, spikes_ms, strict=True):
            before = bisect_right(ordered_ms, at_ms)
            if at_ms > (ordered_ms[before - 1] + blank_ms if before else until_ms):
                kept.append(channel)
        if ordered_ms:
            until_ms = ordered_ms[-1] + blank_ms
        self._blanked_until_ms = until_ms - self._window_ms
        return kept
