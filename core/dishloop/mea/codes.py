"""Codes: from one variable to pulses on a group of electrodes."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.errors import DishloopError
from dishloop.mea.safety import Train
from dishloop.messages import NO_PULSES, Pulses
from dishloop.plugins import Catalogue

CODES = Catalogue(
    "code",
    {
        "place": f"{__name__}:PlaceCode",
        "rate": f"{__name__}:RateCode",
        "population": f"{__name__}:PopulationCode",
    },
)
CodeChoice = Annotated[dict[str, Any], CODES.validator]
"""The type of a task's setting that chooses a code."""


def train_of(choice: Any, rate_hz: float, variables: int = 1) -> Train:
    """Return the most that some `variables` can ask for, each in the chosen code."""
    return Train(rate_hz, variables if CODES.class_of(choice) is PlaceCode else None)


class PulseTimer:
    """Times the pulses of a regular train whose rate may change from window to window."""

    def __init__(self, window_ms: float, cycles_left: float = 0.0) -> None:
        self._window_ms = window_ms
        self.cycles_left = cycles_left
        """How many cycles must pass before the next pulse."""

    def times_ms(self, cycles: float) -> list[float]:
        """Return the times in a window that is `cycles` of the train long."""
        left, at_ms = self.cycles_left, []
        # The margin keeps rounding from putting a pulse on the window's very end.
        while left < cycles - 1e-12:
            at_ms.append(left / cycles * self._window_ms)
            left += 1
        self.cycles_left = left - cycles if left > cycles else 0.0
        return at_ms


class Code(ABC):
    """The base of a code, which need only define `shares`. Each electrode has its own train."""

    def __init__(self, settings: Any, electrodes: Sequence[int], window_ms: float) -> None:
        self.settings, self.electrodes, self._window_ms = settings, electrodes, window_ms
        # Trains that began together would begin with a volley like a burst's.
        self._timers = [PulseTimer(window_ms, n / len(electrodes)) for n in range(len(electrodes))]
        self._value = math.nan
        self._shares: Sequence[float] = ()

    @abstractmethod
    def shares(self, value: float) -> Sequence[float]:
        """Give each electrode's share of the top rate, from 0 to 1, for a value from −1 to 1."""

    def encode(self, value: float, cycles: float) -> Pulses:
        """Return one window's pulses. `cycles` is the top rate times the window's length."""
        if value != self._value:
            shares = self.shares(-1.0 if value < -1.0 else 1.0 if value > 1.0 else value)
            if len(shares) != len(self._timers) or not 0 <= min(shares) <= max(shares) <= 1:
                raise DishloopError("a code's `shares` must be from 0 to 1, one an electrode")
            self._value, self._shares = value, shares
        channels: list[int] = []
        at_ms: list[float] = []
        for place, share in enumerate(self._shares):
            timer = self._timers[place]
            if (left := timer.cycles_left - share * cycles) >= 0.0:  # As in most windows.
                timer.cycles_left = left
            else:
                at_ms += (times_ms := timer.times_ms(share * cycles))
                channels += [self.electrodes[place]] * len(times_ms)
        return Pulses(channels, at_ms) if channels else NO_PULSES


class PlaceCode(Code):
    """The value picks one electrode. One train moves among them, so variables keep in step."""

    def _place(self, value: float) -> int:
        places = len(self.electrodes)
        place = int((value / 2 + 0.5) * places)
        return 0 if place < 0 else place if place < places else places - 1

    def shares(self, value: float) -> list[float]:
        return [place == self._place(value) for place in range(len(self.electrodes))]

    def encode(self, value: float, cycles: float) -> Pulses:
        timer = self._timers[0]
        if timer.cycles_left >= cycles:  # As in most windows.
            timer.cycles_left -= cycles
            return NO_PULSES
        at_ms = timer.times_ms(cycles)
        return Pulses([self.electrodes[self._place(value)]] * len(at_ms), at_ms)


class RateCode(Code):
    """As the value rises, the first half of the electrodes slow down and the others speed up."""

    class Settings(SettingsGroup):
        offset: float = Field(1, ge=0, le=1000)
        """The shares of the top rate are (|offset ∓ value| / (offset + 1)) ** exponent."""
        exponent: float = Field(1, gt=0, le=10)
        """With 1, a rate is linear in the value."""

    def shares(self, value: float) -> list[float]:
        offset, count = self.settings.offset, len(self.electrodes)
        falling, rising = (
            (abs(offset + signed) / (offset + 1)) ** self.settings.exponent
            for signed in (-value, value)
        )
        return [falling] * (count // 2) + [rising] * (count - count // 2)


class PopulationCode(Code):
    """Each electrode has a Gaussian tuning curve, and the curves overlap."""

    class Settings(SettingsGroup):
        width: float = Field(1, ge=0.01, le=1000)
        """A curve's standard deviation, in the spacings between curves."""

    def shares(self, value: float) -> list[float]:
        count, scale = len(self.electrodes), -0.5 / self.settings.width**2
        at = (value / 2 + 0.5) * count - 0.5
        return [math.exp(scale * (place - at) * (place - at)) for place in range(count)]


class CodeSettings(SettingsGroup):
    """The strength of a game's pulses, and the rates and span of Pong's code."""

    amplitude: float = Field(75, gt=0)
    """The strength of a game's pulse that states none, in the array's unit."""
    far_rate_hz: float = Field(4, gt=0, le=10_000)
    """The pulse rate when the ball is at the far wall."""
    near_rate_hz: float = Field(40, gt=0, le=10_000)
    """The pulse rate when the ball is at the paddle."""
    span: float = Field(1, ge=0.001, le=10)
    """The range of offsets that the code covers, where the paddle's wall is 1 long."""


class PlaceRateCode:
    """Where a thing is goes through a code, by default `place`. How near it is sets the rate."""

    def __init__(
        self, settings: CodeSettings, sensory: Sequence[int], window_ms: float, code: Any = "place"
    ) -> None:
        self._encode = CODES.build(code, sensory, window_ms).encode
        self._half_span = settings.span / 2
        self._far_cycles = settings.far_rate_hz * window_ms / 1000
        self._extra_cycles = settings.near_rate_hz * window_ms / 1000 - self._far_cycles

    def encode(self, offset: float, nearness: float) -> Pulses:
        """Return one window's pulses, for an `offset` in ±0.5 and a `nearness` in 0 to 1."""
        cycles = self._far_cycles + self._extra_cycles * nearness
        return self._encode(offset / self._half_span, cycles)  # type: ignore[no-any-return]
