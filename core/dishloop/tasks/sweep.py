"""The open-loop sweep of electrodes and amplitudes with which an experiment begins."""

from collections import deque
from collections.abc import Iterator
from itertools import product
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dishloop.mea.codes import PulseTimer
from dishloop.mea.layout import Layout
from dishloop.mea.pulses import from_rows
from dishloop.mea.safety import Train
from dishloop.messages import NO_PULSES, Recording, Stimulate
from dishloop.tasks.base import Needs, TaskSettings
from dishloop.tasks.responses import Response, Responses, check_rate

USUAL_SHARES = (0.2, 0.4, 0.6, 0.8, 1.0)


class Sweep:
    """Pulses each sensory electrode at each amplitude, open loop, and counts the evoked spikes."""

    score = "evoked_spikes"

    class Settings(TaskSettings):
        amplitudes: list[Annotated[float, Field(gt=0)]] = Field([], max_length=100)
        """In the array's unit. By default, five even steps up to the session's `code.amplitude`."""
        repeats: int = Field(10, ge=1, le=10_000)
        """How many rounds there are. A round gives each electrode each amplitude once."""
        order: Literal["shuffled", "rising"] = "shuffled"
        """Within a round: at random, or every electrode at each amplitude from the weakest up."""
        rate_hz: float = Field(1, ge=0.001, le=100)
        """How often a pulse comes."""
        from_ms: float = Field(3, gt=0, le=10_000)
        """Spikes count from this long after a pulse, which leaves out its artefact."""
        to_ms: float = Field(100, gt=0, le=10_000)
        """They count up to this long after it, less those in a period as long before it."""

        @model_validator(mode="after")
        def _periods_fit(self) -> Self:
            if self.from_ms >= self.to_ms:
                raise ValueError("from_ms must be less than to_ms")
            if 2 * self.to_ms > 1000 / self.rate_hz:
                raise ValueError(
                    f"rate_hz: over {500 / self.to_ms:g}, the period after one pulse would overlap "
                    "the period before the next. Lower it, or to_ms"
                )
            return self

    @staticmethod
    def needs(settings: Settings) -> Needs:
        each = len(settings.amplitudes or USUAL_SHARES) * settings.repeats
        return Needs(
            motor=0,
            trains={"task.rate_hz": Train(settings.rate_hz)},
            amplitudes={f"task.amplitudes.{n}": size for n, size in enumerate(settings.amplitudes)},
            feedback="none",
            # The last response may take two windows to be reported, and they may be periods long.
            seconds=lambda electrodes: (electrodes * each + 3) / settings.rate_hz,
        )

    def __init__(self, settings: Settings, layout: Layout, rng: np.random.Generator) -> None:
        check_rate(settings.rate_hz, layout.window_ms)
        self._layout, self._plan = layout, _plan(settings, layout, rng)
        # The first pulse too has a period before it.
        self._timer = PulseTimer(layout.window_ms, cycles_left=1)
        self._cycles = settings.rate_hz * layout.window_ms / 1000
        self._responses = Responses(settings.from_ms, settings.to_ms, layout.window_ms)
        self._news: deque[Response] = deque()

    def stimulate(self, window: int) -> Stimulate:
        pulses = NO_PULSES
        # A resting phase delivers nothing, so the sweep waits for its end.
        if self._layout.condition != "rest" and (times_ms := self._timer.times_ms(self._cycles)):
            due = zip(times_ms, self._plan, strict=False)
            pulses = from_rows((channel, at_ms, amplitude) for at_ms, (amplitude, channel) in due)
        if not self._news:
            return Stimulate(window, pulses)
        channel, amplitude, after, before = self._news.popleft()
        evoked = float(len(after) - after.count(channel) - len(before) + before.count(channel))
        scene = {"electrode": channel, "amplitude": amplitude, self.score: evoked}
        return Stimulate(window, pulses, None, scene, {self.score: evoked})

    def observe(self, recording: Recording) -> None:
        self._news += self._responses.add(recording)


def _plan(
    settings: Sweep.Settings, layout: Layout, rng: np.random.Generator
) -> Iterator[tuple[float, int]]:
    """Give each pulse's amplitude and electrode."""
    amplitudes = settings.amplitudes or [share * layout.amplitude for share in USUAL_SHARES]
    pairs = list(product(sorted(amplitudes), layout.sensory))
    for _ in range(settings.repeats):
        if settings.order == "shuffled":
            rng.shuffle(pairs)
        yield from pairs
