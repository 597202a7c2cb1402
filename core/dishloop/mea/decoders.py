"""Decoders: from the motor regions' spike counts to how strongly each region is chosen."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Protocol

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.errors import DishloopError
from dishloop.plugins import Catalogue, is_built_in

DECODERS = Catalogue(
    "decoder", {"winner": f"{__name__}:WinnerDecoder", "smoothed": f"{__name__}:SmoothedDecoder"}
)
DecoderChoice = Annotated[dict[str, Any], DECODERS.validator]
"""The type of a task's setting that chooses a decoder."""


class Decoder(Protocol):
    """A decoder's class is called as `cls(settings, regions)`, with the number of motor regions."""

    def decide(self, counts: list[float]) -> Sequence[float]:
        """Take each region's spikes in one step, and return a drive for each, from 0 to 1."""
        ...


def checked_decide(decoder: Decoder) -> Callable[[list[float]], Sequence[float]]:
    """Return a `decide` that raises an error before a user's faulty drives move anything."""
    if is_built_in(decoder):
        return decoder.decide

    def decide(counts: list[float]) -> Sequence[float]:
        regions, drives = len(counts), [*map(float, decoder.decide(counts))]
        if len(drives) != regions or not all(0 <= drive <= 1 for drive in drives):
            raise DishloopError(
                f"task.decoder: `decide` must return {regions} drives from 0 to 1, not {drives[:8]}"
            )
        return drives

    return decide


class WinnerDecoder:
    """The most active region wins, and a tie gives no move. With two, it is DishBrain's decoder."""

    def __init__(self, settings: object, regions: int) -> None:
        self._none = (0,) * regions
        self._wins = [tuple(int(n == winner) for n in range(regions)) for winner in range(regions)]

    def decide(self, counts: list[float]) -> Sequence[float]:
        most = max(counts)
        return self._wins[counts.index(most)] if most and counts.count(most) == 1 else self._none


class SmoothedDecoder:
    """A smoothed rate difference: each region's drive is its lead over the least active one."""

    class Settings(SettingsGroup):
        past: float = Field(0.2, ge=0, lt=1)
        """The weight of the past: rate = past × rate + (1 − past) × this step's count."""
        full_spikes: float = Field(1, gt=0, le=1e6)
        """The lead, in spikes a step, that gives a full drive."""

    def __init__(self, settings: Settings, regions: int) -> None:
        self._past, self._full = settings.past, settings.full_spikes
        self._rates = [0.0] * regions

    def decide(self, counts: list[float]) -> Sequence[float]:
        past = self._past
        self._rates = rates = [
            past * rate + (1 - past) * count
            for rate, count in zip(self._rates, counts, strict=True)
        ]
        least = min(rates)
        # Scaled together, so that several large leads keep their order.
        full = max(self._full, max(rates) - least)
        return [(rate - least) / full for rate in rates]
