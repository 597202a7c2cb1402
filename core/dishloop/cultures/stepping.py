"""Calling a simulated culture: for its spikes, which are checked, and for its telemetry."""

import operator
from collections.abc import Callable

from dishloop.cultures.base import Culture, Thinking
from dishloop.errors import DishloopError, Refusal
from dishloop.mea.feedback import windows_in
from dishloop.mea.pulses import check_columns
from dishloop.messages import Frame, Pulses, Spikes
from dishloop.plugins import is_built_in

MIND_EVERY_MS = 100
LEARNED_EVERY_MS = 10_000


def checked_step(culture: Culture, channels: int, window_ms: float) -> Callable[[Pulses], Spikes]:
    """Return a `step` that raises an error before faulty spikes reach a game or a file.

    The built-in cultures are spared the cost, since the tests hold them to the same check.
    """
    if is_built_in(culture):
        return culture.step

    def step(pulses: Pulses) -> Spikes:
        spikes = culture.step(pulses)
        try:
            plain = Spikes([*map(operator.index, spikes.channel)], [*map(float, spikes.at_ms)])
            check_columns("spikes", plain, channels, window_ms)
        except Refusal as refusal:
            raise DishloopError(f"the culture's {refusal}") from None
        except (AttributeError, TypeError, ValueError) as error:
            raise DishloopError(f"the culture's `step` must return Spikes: {error}") from None
        return plain

    return step


class Telemetry:
    """Adds a culture's mind to frames, at a fixed pace in simulated time."""

    def __init__(self, culture: Culture | None, window_ms: float) -> None:
        self._culture = culture if isinstance(culture, Thinking) else None
        self._mind_every = windows_in(MIND_EVERY_MS, window_ms)
        self._learned_every = self._mind_every * windows_in(
            LEARNED_EVERY_MS, self._mind_every * window_ms
        )

    def add_to(self, frame: Frame) -> Frame:
        if frame.window % self._mind_every == 0 and self._culture:
            frame.mind = self._culture.mind()
            if frame.window % self._learned_every == 0:
                frame.learned = self._culture.learned()
        return frame
