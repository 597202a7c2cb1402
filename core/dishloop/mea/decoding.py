"""Counting the motor regions' spikes for a decoder: blanking, delay and gains."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence
from typing import Any

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.mea.decoders import DECODERS, WinnerDecoder, checked_decide
from dishloop.messages import Recording

# A region that has long been silent keeps this share of the target rate, so its gain is finite.
LEAST_MEAN = 1e-9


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
        self._delayed: deque[Any] = deque([None] * round(settings.delay_ms / window_ms))
        gain_times = window_ms / 1000 / settings.gain_time_s * settings.normalise
        self._kept = max(math.exp(-gain_times), LEAST_MEAN)
        # A region's mean rate, over the target, is `_sums[region] * _decay`. With one factor for
        # all, a window costs nothing for a region that did not fire in it.
        self._sums, self._decay = [1.0] * len(motor), 1.0
        self._a_spike = (1 - self._kept) / (settings.target_rate_hz * window_ms / 1000)
        self._counts = [0.0] * len(motor)
        self.use(decoder)

    def use(self, decoder: Any) -> None:
        """Choose the decoder. The gains stay as they are."""
        chosen = DECODERS.build(decoder, len(self._sums))
        self._decide, self._is_winner = checked_decide(chosen), type(chosen) is WinnerDecoder

    def count(self, recording: Recording) -> None:
        """Add a window's spikes to the step under way."""
        if self._delayed:
            self._delayed.append(recording)
            if not (recording := self._delayed.popleft()):
                return
        channels, pulses_ms = recording.spikes.channel, recording.delivered.at_ms
        if pulses_ms or self._blanked_until_ms >= 0.0:
            channels = self._unblanked(channels, recording.spikes.at_ms, pulses_ms)
        if channels:
            regions, counts = self._region, self._counts
            for channel in channels:
                if channel in regions:
                    counts[regions[channel]] += 1.0
        self._decay *= self._kept
        if self._decay < LEAST_MEAN:
            self._rescale()

    def _rescale(self) -> None:
        self._sums = [max(each * self._decay, LEAST_MEAN) for each in self._sums]
        self._decay = 1.0

    def read(self) -> Sequence[float]:
        """End the step, and return each region's drive, from 0 to 1."""
        drives: Sequence[float] = self._decide(self.take_counts())
        return drives[::-1] if self.swapped else drives

    def take_counts(self) -> list[float]:
        """End the step, and return each region's spikes times its gain, in the array's order."""
        counts, sums, decay = self._counts, self._sums, self._decay
        self._counts = [0.0] * len(counts)
        for region, count in enumerate(counts):
            counts[region] = count / (sums[region] * decay)
            sums[region] += count * self._a_spike / decay
        return counts

    def decode(self, recording: Recording) -> float:
        """Read one window of two regions, as a move from −1 for `motor[0]` to +1 for `motor[1]`."""
        self.count(recording)
        lower, higher = counts = self._counts
        if (lower and higher) or not self._is_winner:
            lower, higher = self.read()
            return higher - lower
        if not (lower or higher):
            return 0
        # As in most windows: a region that fires alone wins, whatever its gain.
        region = 1 if higher else 0
        self._sums[region] += counts[region] * self._a_spike / self._decay
        counts[region] = 0.0
        return -1 if region == self.swapped else 1

    def _unblanked(
        self, channels: Sequence[int], spikes_ms: Sequence[float], pulses_ms: Sequence[float]
    ) -> Sequence[int]:
        blank_ms, until_ms = self._blank_ms, self._blanked_until_ms
        ordered_ms = sorted(pulses_ms) if len(pulses_ms) > 1 else pulses_ms
        last_until_ms = ordered_ms[-1] + blank_ms if ordered_ms else until_ms
        self._blanked_until_ms = last_until_ms - self._window_ms
        if not (channels and blank_ms):
            return channels
        kept = []
        for place, at_ms in enumerate(spikes_ms):
            before = bisect_right(ordered_ms, at_ms)
            if at_ms > (ordered_ms[before - 1] + blank_ms if before else until_ms):
                kept.append(channels[place])
        return kept
