"""What a spike file holds, whatever its format. Every time is on the file's own clock."""

import math
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dishloop.messages import Json

MAX_SPIKES = 50_000_000
MAX_NAMES = 2**16
# Beyond this, nanoseconds no longer fit in 64 bits. It leaves room for Unix times.
MAX_TIME_S = 4e9
NS_PER_S, NS_PER_MS = 10**9, 10**6
LONGEST_LEAD_S = 10

Floats = NDArray[np.float64]
Places = NDArray[np.intp]
Positions = dict[str, tuple[float, float]]


class Choices(NamedTuple):
    """What a user says about a file: which part to read, and how its numbers are written."""

    well: str | None = None
    recording: str | None = None
    time_unit: str | None = None
    decimal: str | None = None


class Span(NamedTuple):
    """When a recording ran. Unless the file `stated` that, it is judged from the spikes."""

    start_s: float
    stop_s: float
    stated: bool = False

    @classmethod
    def of(cls, times_s: Floats) -> Span:
        """Start at 0, unless the first spike is so late that the clock must have started before.

        That is after over `LONGEST_LEAD_S`, and over twice the longest silence between spikes.
        """
        first_s, last_s = float(times_s.min()), float(times_s.max())
        late = first_s > LONGEST_LEAD_S and first_s > 2 * np.diff(np.sort(times_s)).max(initial=0)
        return cls(math.floor(first_s) if late else 0, last_s)


class PulseList(NamedTuple):
    """`sites` gives each pulse's place in `electrodes`. `unit` is None if no amplitude is known."""

    electrodes: list[str]
    times_s: Floats
    sites: Places
    amplitudes: Floats
    unit: str | None
    unconfirmed: NDArray[np.bool_]


class EventList(NamedTuple):
    times_s: Floats
    hits: NDArray[np.bool_]


@dataclass
class SpikeFile:
    """One culture's spikes, in any order. `trains` gives each one's place in `electrodes`."""

    electrodes: list[str]
    times_s: Floats
    trains: Places
    name: str = ""
    complete: bool = False
    """Whether `electrodes` is the whole array, with the silent ones too."""
    channels: int | None = None
    """How many channels the rig has, if more than are in use."""
    labels: list[str] | None = None
    """What the lab called each channel, if dishloop numbered them in an earlier import."""
    excluded: set[str] = field(default_factory=set)
    positions_um: Positions = field(default_factory=dict)
    pitch_known: bool = True
    """False if `positions_um` has only the right shape."""
    span: Span | None = None
    lost_s: Floats = field(default_factory=lambda: np.empty((0, 2)))
    """The start and stop of each stretch with no data."""
    recording: str | None = None
    """Which one it is, if the file names its recordings."""
    began: datetime | None = None
    notes: Json = field(default_factory=dict)
    origin: str | None = None
    """The source of the session, if dishloop itself wrote the file."""
    pulses: PulseList | None = None
    events: EventList | None = None
    remarks: list[str] = field(default_factory=list)
    """What the user should know about how it was read."""

    def extent(self) -> Span:
        return self.span or Span.of(self.times_s)


def nanoseconds(times_s: Floats, start_s: float) -> NDArray[np.int64]:
    """Count from `start_s`. Whole numbers keep a spike on a window's edge from slipping over it."""
    return np.rint((times_s - start_s) * NS_PER_S).astype(np.int64)
