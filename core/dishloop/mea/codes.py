"""The sensory code: where a thing is picks the electrode, and how near it is sets the rate."""

from collections.abc import Sequence

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.messages import NO_PULSES, Pulses


class CodeSettings(SettingsGroup):
    """How the game speaks to the culture."""

    amplitude: float = Field(75, gt=0)
    """The strength of a game's pulse that states none, in the array's unit."""
    far_rate_hz: float = Field(4, gt=0, le=10_000)
    """The pulse rate when the ball is at the far wall."""
    near_rate_hz: float = Field(40, gt=0, le=10_000)
    """The pulse rate when the ball is at the paddle."""
    span: float = Field(1, ge=0.001, le=10)
    """The range of offsets that the place code covers, in court heights."""


class PlaceRateCode:
    """A regular pulse train whose electrode and rate follow the game."""

    def __init__(self, settings: CodeSettings, sensory: Sequence[int], window_ms: float) -> None:
        self._sensory = sensory
        self._span = settings.span
        self._window_ms = window_ms
        self._far_cycles = settings.far_rate_hz * window_ms / 1000
        self._extra_cycles = settings.near_rate_hz * window_ms / 1000 - self._far_cycles
        self._cycles_left = 0.0

    def encode(self, offset: float, nearness: float) -> Pulses:
        """Return one window's pulses, for an `offset` in ±0.5 and a `nearness` in 0 to 1."""
        cycles = self._far_cycles + self._extra_cycles * nearness
        left = self._cycles_left
        if left >= cycles:
            self._cycles_left = left - cycles
            return NO_PULSES
        at_ms = []
        # The margin keeps rounding from putting a pulse on the window's very end.
        while left < cycles - 1e-12:
            at_ms.append(left / cycles * self._window_ms)
            left += 1
        self._cycles_left = left - cycles if left > cycles else 0.0
        places = len(self._sensory)
        place = int((offset / self._span + 0.5) * places)
        place = 0 if place < 0 else place if place < places else places - 1
        return Pulses([self._sensory[place]] * len(at_ms), at_ms)
