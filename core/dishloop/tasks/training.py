"""Training pulses after an episode, as in BrainDance's cart-pole on organoids."""

from collections import deque
from itertools import permutations
from statistics import fmean
from typing import Literal

import numpy as np
from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.mea.feedback import windows_in
from dishloop.mea.layout import Layout
from dishloop.mea.pulses import by_window
from dishloop.mea.safety import Train
from dishloop.messages import NO_PULSES, Pulses

RECENT_EPISODES, BASELINE_EPISODES = 5, 20
FIRST_VALUE, LOWEST_VALUE = 1.0, 0.1
LEARNING_RATE, TRACE_KEPT = 0.3, 0.3


class TrainingSettings(SettingsGroup):
    """Pulses that follow an episode if the last 5 were no better than the last 20."""

    choice: Literal["random", "learned"] = "learned"
    """A pattern is an ordered pair of electrodes, drawn evenly or in proportion to its value."""
    electrodes: int = Field(4, ge=2, le=32)
    """How many it uses of the stimulable electrodes that are not sensory."""
    duration_ms: float = Field(200, gt=0, le=60_000)
    """How long the pattern is repeated for."""
    rate_hz: float = Field(10, gt=0, le=10_000)
    """How often it is repeated."""
    gap_ms: float = Field(10, ge=0, le=1000)
    """The time from its first electrode's pulse to its second's."""

    @property
    def train(self) -> Train:
        return Train(self.rate_hz, 2, self.duration_ms)


class Trainer:
    """Decides after each episode whether to train, and learns which patterns help."""

    def __init__(
        self, settings: TrainingSettings, layout: Layout, rng: np.random.Generator
    ) -> None:
        self._settings, self._layout, self._rng = settings, layout, rng
        self._patterns = list(permutations(layout.spare[: settings.electrodes], 2))
        self._values = np.full(len(self._patterns), FIRST_VALUE)
        self._traces = np.zeros(len(self._patterns))
        self._scores: deque[float] = deque(maxlen=BASELINE_EPISODES)

    def after_episode(self, score: float) -> list[Pulses]:
        """Return the pulses of each window of training. There are none if play has improved."""
        self._scores.append(score)
        change = fmean(list(self._scores)[-RECENT_EPISODES:]) - fmean(self._scores)
        if self._settings.choice == "learned":
            self._values += LEARNING_RATE * self._traces * (change - self._values)
            np.maximum(self._values, LOWEST_VALUE, out=self._values)
        self._traces *= TRACE_KEPT
        if change > 0 or self._layout.condition != "stimulus":
            return []
        chosen = self._rng.choice(len(self._patterns), p=self._values / self._values.sum())
        self._traces[chosen] += 1
        return self._windows(*self._patterns[chosen])

    def _windows(self, first: int, second: int) -> list[Pulses]:
        settings, layout, period_ms = self._settings, self._layout, 1000 / self._settings.rate_hz
        beats = windows_in(settings.duration_ms, period_ms)
        pulses = (
            (channel, beat * period_ms + delay_ms, layout.amplitude)
            for beat in range(beats)
            for channel, delay_ms in ((first, 0.0), (second, settings.gap_ms))
        )
        windows = by_window(pulses, layout.window_ms)
        count = max(windows_in(settings.duration_ms, layout.window_ms), max(windows) + 1)
        return [windows.get(window, NO_PULSES) for window in range(count)]
