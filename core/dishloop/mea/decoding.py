"""Motor decoding: the more active of two regions moves the paddle."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Sequence

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.messages import Recording


class DecoderSettings(SettingsGroup):
    """How the game reads the culture."""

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
    """Turns each window's recording into a move: −1 for `motor[0]`, +1 for `motor[1]`, or 0."""

    def __init__(
        self, settings: DecoderSettings, motor: Sequence[Sequence[int]], window_ms: float
    ) -> None:
        self._region = {channel: side for side, region in enumerate(motor) for channel in region}
        self._window_ms = window_ms
        self._blank_ms = settings.blank_ms
        self._blanked_until_ms = -math.inf
        self._pace = -math.expm1(-window_ms / 1000 / settings.gain_time_s) * settings.normalise
        self._mean_lower = self._mean_higher = settings.target_rate_hz * window_ms / 1000
        self._delayed = deque([0] * round(settings.delay_ms / window_ms))

    def decode(self, recording: Recording) -> int:
        """Read one window. Call it for every window, so that blanking and gains keep time."""
        spikes, pulses_ms = recording.spikes, recording.delivered.at_ms
        channels, region = spikes.channel, self._region
        if pulses_ms or self._blanked_until_ms >= 0.0:
            channels = self._unblanked(channels, spikes.at_ms, pulses_ms)
        lower = higher = 0.0
        for channel in channels:
            if channel in region:
                if region[channel]:
                    higher += 1.0
                else:
                    lower += 1.0
        mean_lower, mean_higher = self._mean_lower, self._mean_higher
        # A region's gain is target / mean, so comparing the scaled counts needs no division.
        lead = higher * mean_lower - lower * mean_higher if lower and higher else higher - lower
        self._mean_lower = mean_lower + self._pace * (lower - mean_lower)
        self._mean_higher = mean_higher + self._pace * (higher - mean_higher)
        move = 1 if lead > 0.0 else -1 if lead < 0.0 else 0
        if self._delayed:
            self._delayed.append(move)
            return self._delayed.popleft()
        return move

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
