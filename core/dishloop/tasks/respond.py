"""Respond to stop: the protocol of Shahaf and Marom, J. Neurosci. 21:8782, 2001."""

import math
from collections import deque
from typing import Self

import numpy as np
from pydantic import Field, StrictInt, model_validator

from dishloop.errors import DishloopError
from dishloop.mea.codes import PulseTimer
from dishloop.mea.feedback import windows_in
from dishloop.mea.layout import Layout
from dishloop.mea.safety import Train
from dishloop.messages import NO_PULSES, Event, Json, Pulses, Recording, Scores, Stimulate
from dishloop.tasks.base import Needs, TaskSettings
from dishloop.tasks.responses import Responses, check_rate

USUAL_SECONDS = 3600


class Respond:
    """Shahaf and Marom's protocol: one site is pulsed until a chosen electrode answers in time."""

    score, lower_is_better = "pulses_needed", True

    class Settings(TaskSettings):
        rate_hz: float = Field(0.5, ge=0.001, le=100)
        """How often the first sensory electrode is pulsed."""
        target: StrictInt | None = Field(None, ge=0)
        """The electrode that must answer. By default, the first of the first motor region."""
        latency_ms: float = Field(50, gt=0, le=10_000)
        """How long after a pulse it must fire."""
        tolerance_ms: float = Field(10, gt=0, le=10_000)
        """How much sooner or later it may fire."""
        answers: int = Field(2, ge=1, le=1000)
        """A cycle ends in a hit once this many of the latest pulses have been answered."""
        of_last: int = Field(10, ge=1, le=1000)
        """How many pulses count as the latest."""
        give_up_s: float = Field(600, gt=0, le=1e6)
        """A cycle ends in a miss after this much stimulation."""
        rest_s: float = Field(300, ge=0, le=1e6)
        """The silence after each cycle."""

        @model_validator(mode="after")
        def _can_be_met(self) -> Self:
            if self.answers > self.of_last:
                raise ValueError("answers must be at most of_last")
            if self.tolerance_ms >= self.latency_ms:
                raise ValueError("tolerance_ms must be less than latency_ms")
            if self.latency_ms + self.tolerance_ms >= 1000 / self.rate_hz:
                raise ValueError("rate_hz is so high that a pulse would come before the answer")
            return self

    @staticmethod
    def needs(settings: Settings) -> Needs:
        trains = {"task.rate_hz": Train(settings.rate_hz)}
        return Needs(trains=trains, feedback="own", seconds=lambda _: USUAL_SECONDS)

    def __init__(self, settings: Settings, layout: Layout, rng: np.random.Generator) -> None:
        check_rate(settings.rate_hz, layout.window_ms)
        self._settings, self._layout, self._site = settings, layout, layout.sensory[0]
        if (target := settings.target) is None:
            if not layout.motor:
                raise DishloopError("task.target: name an electrode, as there is no motor region")
            target = layout.motor[0][0]
        if target >= layout.channels or target in (*layout.excluded, self._site):
            raise DishloopError(
                f"task.target: channel {target} must be in 0 to {layout.channels - 1}, and be "
                "neither excluded nor the one that is pulsed"
            )
        self._target = target
        self._timer = PulseTimer(layout.window_ms)
        self._cycles = settings.rate_hz * layout.window_ms / 1000
        latency_ms, tolerance_ms = settings.latency_ms, settings.tolerance_ms
        self._responses = Responses(
            latency_ms - tolerance_ms, latency_ms + tolerance_ms, layout.window_ms
        )
        # Counted in delivered pulses, so that time without any never passes for a failed cycle.
        self._most_pulses = math.ceil(round(settings.give_up_s * settings.rate_hz, 6))
        self._latest: deque[bool] = deque(maxlen=settings.of_last)
        self._pulses = self._rest_until = 0
        self._scored = self._held = False
        self._news: deque[tuple[Event | None, Json, Scores]] = deque()

    def stimulate(self, window: int) -> Stimulate:
        at_ms = self._timer.times_ms(self._cycles) if window >= self._rest_until else []
        pulses = Pulses([self._site] * len(at_ms), at_ms) if at_ms else NO_PULSES
        if self._news and not self._held:
            return Stimulate(window, pulses, *self._news.popleft())
        return Stimulate(window, pulses)

    def observe(self, recording: Recording) -> None:
        self._held = recording.hold
        for response in self._responses.add(recording):
            if recording.window >= self._rest_until:
                self._judge(self._target in response.after, recording.window)

    def _judge(self, answered: bool, window: int) -> None:
        settings, layout = self._settings, self._layout
        self._pulses += 1
        self._latest.append(answered)
        met, spent = sum(self._latest) >= settings.answers, self._pulses >= self._most_pulses
        event: Event | None = None
        scores = {"answered": float(answered)}
        if (met or spent) and not self._scored:
            event, self._scored = "hit" if met else "miss", True
            scores[self.score] = float(self._pulses)
        self._news.append((event, {"pulses": self._pulses, "answers": sum(self._latest)}, scores))
        # The stop is this task's feedback. Without it, a cycle runs its full length.
        if spent or (met and layout.condition == "stimulus"):
            self._rest_until = window + 1 + windows_in(settings.rest_s * 1000, layout.window_ms)
            self._pulses, self._scored = 0, False
            self._latest.clear()
