"""What a hit or a miss brings: a predictable burst, or noise and then rest."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.mea.pulses import Pulse, from_rows
from dishloop.messages import Event, FeedbackKind, Pulses

Condition = Literal["stimulus", "silent", "no-feedback", "rest"]


def windows_in(duration_ms: float, window_ms: float) -> int:
    """Count the windows that it takes to cover a duration."""
    return math.ceil(round(duration_ms / window_ms, 6))


class FeedbackSettings(SettingsGroup):
    """The stimulation that the dish gives for a hit and for a miss, on the sensory electrodes."""

    given_by: Literal["dish", "game"] = "dish"
    """With `game`, the `stimulus` condition adds nothing, and the game's own pulses go on."""
    burst_ms: float = Field(100, ge=0, le=10_000)
    """How long a hit's burst lasts."""
    burst_rate_hz: float = Field(100, gt=0, le=10_000)
    """The burst's rate, on every sensory electrode at once."""
    burst_amplitude: float = Field(75, gt=0)
    """The burst's strength, in the array's unit."""
    noise_ms: float = Field(4000, ge=0, le=60_000)
    """How long a miss's noise lasts."""
    noise_rate_hz: float = Field(5, gt=0, le=10_000)
    """Scattered noise: pulses a second, over all electrodes."""
    noise_amplitude: float = Field(150, gt=0)
    """The noise's strength, in the array's unit."""
    noise_pattern: Literal["scattered", "frames"] = "scattered"
    """Pulses at random sites and times, or a random half of the electrodes in each window."""
    rest_ms: float = Field(4000, ge=0, le=600_000)
    """The silence after the noise."""


class Feedback:
    """The episode of feedback that is under way, if any."""

    def __init__(
        self,
        settings: FeedbackSettings,
        sensory: Sequence[int],
        window_ms: float,
        rng: np.random.Generator,
    ) -> None:
        self._settings = settings
        self._sensory = sensory
        self._window_ms = window_ms
        self._rng = rng
        self.pulses: dict[int, Pulses] = {}
        """What is still to be given, by window."""
        self._kind: FeedbackKind = "rest"
        self._start = self._rest_from = 0
        self.until = 0
        """The first window that the episode does not fill."""
        self.hold_until = 0
        """The first window in which the game may go on."""

    def start(self, event: Event, condition: Condition, window: int) -> None:
        """Begin what `condition` gives for `event`, in place of any burst under way."""
        settings = self._settings
        self.pulses = {}
        self._start = self._rest_from = self.until = window
        if condition == "stimulus" and settings.given_by == "game":
            return
        if event == "hit" and condition == "stimulus":
            self._kind, self.pulses = "burst", _from(window, self._burst)
            self._rest_from = self.until = window + windows_in(settings.burst_ms, self._window_ms)
        elif event == "miss" and condition != "no-feedback":
            noise_end = window + windows_in(settings.noise_ms, self._window_ms)
            self.hold_until = self.until = noise_end + windows_in(settings.rest_ms, self._window_ms)
            if condition == "stimulus":
                self._kind, self.pulses = (
                    "noise",
                    _from(window, self._by_window(self._draw_noise())),
                )
                self._rest_from = noise_end

    def holds(self, window: int) -> bool:
        """Say whether the recording before `window` told the game to hold."""
        return self._start < window < self.hold_until

    def mute(self) -> None:
        """Turn what remains of the episode into rest."""
        self.pulses, self._rest_from = {}, 0

    def kind(self, window: int) -> FeedbackKind:
        """Name the feedback in a window of the episode."""
        return self._kind if window < self._rest_from else "rest"

    @cached_property
    def _burst(self) -> dict[int, Pulses]:
        period_ms = 1000 / self._settings.burst_rate_hz
        # Beating in mid-period keeps the burst clear of the game's pulses just before and after
        # it, which the rate limit would otherwise cut out of it.
        onset_ms = min(period_ms, self._window_ms, self._settings.burst_ms) / 2
        return self._by_window(
            (channel, onset_ms + beat * period_ms, self._settings.burst_amplitude)
            for beat in range(windows_in(self._settings.burst_ms - onset_ms, period_ms))
            for channel in self._sensory
        )

    def _draw_noise(self) -> list[Pulse]:
        settings = self._settings
        if settings.noise_pattern == "frames":
            shape = (windows_in(settings.noise_ms, self._window_ms), len(self._sensory))
            frames, sites = np.nonzero(self._rng.random(shape) < 0.5)
            times_ms = (frames * self._window_ms).tolist()
        else:
            count = round(settings.noise_rate_hz * settings.noise_ms / 1000)
            sites = self._rng.integers(len(self._sensory), size=count)
            times_ms = self._rng.uniform(0, settings.noise_ms, count).tolist()
        return [
            (self._sensory[site], time_ms, settings.noise_amplitude)
            for site, time_ms in zip(sites.tolist(), times_ms, strict=True)
        ]

    def _by_window(self, pulses: Iterable[Pulse]) -> dict[int, Pulses]:
        windows: dict[int, list[Pulse]] = defaultdict(list)
        for channel, time_ms, amplitude in pulses:
            window = math.floor(round(time_ms / self._window_ms, 9))
            windows[window].append(
                (channel, max(0.0, time_ms - window * self._window_ms), amplitude)
            )
        return {window: from_rows(inside) for window, inside in windows.items()}


def _from(first: int, by_window: dict[int, Pulses]) -> dict[int, Pulses]:
    return {first + window: pulses for window, pulses in by_window.items()}
