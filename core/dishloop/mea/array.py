"""The layout of an electrode array."""

import math
from collections import Counter
from collections.abc import Iterable
from typing import Annotated, Literal, Self

from pydantic import Field, StrictInt, model_validator

from dishloop._support.schema import SettingsGroup

MAX_CHANNELS = 1024
Channels = Annotated[list[StrictInt], Field(max_length=MAX_CHANNELS)]
SomeChannels = Annotated[Channels, Field(min_length=1)]


class Array(SettingsGroup):
    """Electrodes and their roles. Whatever is left out is laid out on a square grid."""

    channels: int = Field(64, ge=3, le=MAX_CHANNELS)
    """How many electrodes there are. Channels count from 0."""
    sensory: SomeChannels = []
    """The electrodes that carry the game, in the order of the place code."""
    sensory_count: int = Field(8, ge=1, le=MAX_CHANNELS)
    """How many sensory electrodes to lay out, if `sensory` does not list them."""
    motor: list[SomeChannels] = Field([], min_length=2, max_length=2)
    """Two regions. The first moves the paddle toward lower coordinates."""
    excluded: Channels = []
    """Electrodes that are grounded or dead: they take no role and get no pulse."""
    stimulable: SomeChannels = []
    """The electrodes that may get a pulse. By default, only the sensory ones."""
    positions_um: list[tuple[float, float]] = Field([], max_length=MAX_CHANNELS)
    """The (x, y) of each electrode."""
    pitch_um: float = Field(200, gt=0, le=1e6)
    """The spacing of the default grid."""
    unit: Literal["mV", "uA"] = "mV"
    """The unit of every amplitude. It is never converted."""
    max_amplitude: float = Field(150, gt=0, le=1e6)
    """The strongest pulse allowed, inclusive."""

    @model_validator(mode="after")
    def _lay_out(self) -> Self:
        side = math.isqrt(self.channels - 1) + 1
        motor = self.motor or self._default_motor(side)
        sensory = self.sensory or self._default_sensory(side, motor)
        grid = (divmod(channel, side) for channel in range(self.channels))
        # The model is frozen for its users; this is the one place that completes it.
        self.__dict__.update(
            motor=motor,
            sensory=sensory,
            sensory_count=len(sensory),
            stimulable=self.stimulable or sensory,
            positions_um=self.positions_um
            or [(column * self.pitch_um, row * self.pitch_um) for row, column in grid],
        )
        self._check_roles()
        return self

    def _free(self, taken: Iterable[int]) -> list[int]:
        return sorted(set(range(self.channels)).difference(self.excluded, taken))

    def _default_motor(self, side: int) -> list[list[int]]:
        """Split the last quarter of the free electrodes into a left and a right half."""
        free = self._free(self.sensory)
        size = max(1, len(free) // 8)
        band = sorted(free[-2 * size :], key=lambda channel: channel % side)
        return [sorted(band[:size]), sorted(band[size:])]

    def _default_sensory(self, side: int, motor: list[list[int]]) -> list[int]:
        """Spread the sensory electrodes along a row, far from the motor regions."""
        count = self.sensory_count
        free = self._free(channel for region in motor for channel in region)
        if len(free) < count:
            raise ValueError(f"{count} sensory electrodes do not fit in {len(free)} free channels")
        step = max(1, side // count)
        row = [channel for channel in free if channel >= side * (side // 8)][step // 2 :: step]
        return row[:count] if len(row) >= count else free[:count]

    def _check_roles(self) -> None:
        if not all(self.motor):
            raise ValueError("motor needs two regions, each with at least one channel")
        if len(self.positions_um) != self.channels:
            raise ValueError(f"positions_um needs one (x, y) for each of {self.channels} channels")
        roles = {
            "sensory": self.sensory,
            "motor[0]": self.motor[0],
            "motor[1]": self.motor[1],
            "excluded": self.excluded,
        }
        for name, channels in (roles | {"stimulable": self.stimulable}).items():
            for channel, count in Counter(channels).items():
                if not 0 <= channel < self.channels:
                    raise ValueError(
                        f"{name}: channel {channel} is not in 0 to {self.channels - 1}"
                    )
                if count > 1:
                    raise ValueError(f"{name}: channel {channel} is listed twice")
        owner: dict[int, str] = {}
        for name, channels in roles.items():
            for channel in channels:
                if owner.setdefault(channel, name) != name:
                    raise ValueError(f"channel {channel} is in both {owner[channel]} and {name}")
        if dead := set(self.stimulable) & set(self.excluded):
            raise ValueError(f"channel {min(dead)} is in both stimulable and excluded")
        if barred := set(self.sensory) - set(self.stimulable):
            raise ValueError(f"sensory channel {min(barred)} is not in stimulable")
