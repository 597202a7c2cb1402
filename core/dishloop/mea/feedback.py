"""What a hit or a miss brings: a predictable burst, or noise and then rest."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.errors import Refusal
from dishloop.mea.pulses import Pulse, by_window
from dishloop.mea.safety import Guard, Train
from dishloop.messages import Event, FeedbackKind, Pulses

Condition = Literal["stimulus", "random-feedback", "silent", "no-feedback", "rest"]
"""What a hit and a miss bring, from the most feedback to the least."""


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

    def check(self, guard: Guard, window_ms: float) -> None:
        """Refuse feedback that would break a limit."""
        trains = {"feedback.burst_rate_hz": Train(self.burst_rate_hz, None, self.burst_ms)}
        if self.noise_pattern == "frames":
            trains["feedback.noise_pattern"] = Train(1000 / window_ms, None, self.noise_ms)
        else:
            trains["feedback.noise_rate_hz"] = Train(self.noise_rate_hz, 1, self.noise_ms)
        amplitudes = {
            "feedback.burst_amplitude": self.burst_amplitude,
            "feedback.noise_amplitude": self.noise_amplitude,
        }
        guard.check_planned(amplitudes, trains)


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
        if condition == "random-feedback":
            self._start_at_random(event, window)
        elif condition == "stimulus":
            if settings.given_by == "dish":
                self._start_pulses(event, window)
        elif event == "miss" and condition != "no-feedback":
            self.hold_until = self.until = window + self._miss_windows

    def _start_pulses(self, event: Event, window: int) -> None:
        settings = self._settings
        if event == "hit":
            self._kind, self.pulses = "burst", _from(window, self._burst)
            self._rest_from = self.until = window + windows_in(settings.burst_ms, self._window_ms)
        else:
            noise = by_window(self._draw_noise(), self._window_ms)
            self._kind, self.pulses = "noise", _from(window, noise)
            self._rest_from = window + windows_in(settings.noise_ms, self._window_ms)
            self.hold_until = self.until = window + self._miss_windows

    def _start_at_random(self, event: Event, window: int) -> None:
        # The odds are fixed: `intentional` learns even from odds that follow its recent hit rate.
        drawn: Event = "hit" if self._rng.random() < 0.5 else "miss"
        self._start_pulses(drawn, window)
        if (event, drawn) == ("miss", "hit"):
            # A game serves again when a hold ends, so a miss needs one, however short.
            self.hold_until = min(max(self.until, window + 2), window + self._miss_windows)
            self.until = max(self.until, self.hold_until)

    @cached_property
    def _miss_windows(self) -> int:
        durations_ms = (self._settings.noise_ms, self._settings.rest_ms)
        return sum(windows_in(each, self._window_ms) for each in durations_ms)

    def check_event(self, window: int) -> None:
        """Refuse an event in `window`, if the recording before it told the game to hold."""
        if self._start < window < self.hold_until:
            raise Refusal("event_during_hold", "event: the game is frozen until `hold` is false")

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
        beats = (
            (channel, onset_ms + beat * period_ms, self._settings.burst_amplitude)
            for beat in range(windows_in(self._settings.burst_ms - onset_ms, period_ms))
            for channel in self._sensory
        )
        return by_window(beats, self._window_ms)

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


def _from(first: int, windows: dict[int, Pulses]) -> dict[int, Pulses]:
    return {first + window: pulses for window, pulses in windows.items()}
