"""What every analysis takes: spikes and pulses on an array, as plain arrays."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dishloop.analysis.stretches import Flags, Floats, Indices, covered_s, indices_in, union
from dishloop.errors import DishloopError

Channels = NDArray[np.int16]

MAX_CHANNELS = 2**15
GRID_PITCH_UM = 200.0
_NOTHING: Any = partial(np.empty, 0)


class Nearby(NamedTuple):
    """A row for each spike near each event, in the order of the events and then of time."""

    event: Indices
    delay_s: Floats
    channel: Channels

    def where(self, kept: Flags) -> Nearby:
        return Nearby(self.event[kept], self.delay_s[kept], self.channel[kept])


@dataclass(frozen=True, eq=False)
class Activity:
    """The spikes and pulses from `start_s` up to `stop_s`. Only the spikes need be given.

    Lists will do for arrays. Rows are put in time order, and those outside that time are dropped,
    as are the spikes in a gap.
    """

    spike_s: Floats
    spike_channel: Channels
    pulse_s: Floats = field(default_factory=_NOTHING)
    pulse_channel: Channels = field(default_factory=_NOTHING)
    pulse_amplitude: Floats = field(default_factory=_NOTHING)
    """NaN where it is unknown, which is the default."""
    positions_um: Floats = field(default_factory=_NOTHING)
    """Channels × 2. By default, a square grid that has the highest channel."""
    excluded: Channels = field(default_factory=_NOTHING)
    """The channels that are grounded or dead. No measure counts their spikes."""
    start_s: float = 0.0
    stop_s: float = math.nan
    """By default, just after the last spike or pulse."""
    gaps_s: Floats = field(default_factory=_NOTHING)
    """n × 2: the start and stop of each stretch with no data, such as lost windows."""
    pulse_unconfirmed: Flags = field(default_factory=_NOTHING)
    """The pulses that may not have gone out. No response to them is measured."""

    def __post_init__(self) -> None:
        pulses = len(self.pulse_s)
        spike = _in_time_order(spike_s=self.spike_s, spike_channel=_channels(self.spike_channel))
        pulse = _in_time_order(
            pulse_s=self.pulse_s,
            pulse_channel=_channels(self.pulse_channel),
            pulse_amplitude=_or_all(self.pulse_amplitude, pulses, math.nan),
            pulse_unconfirmed=_or_all(self.pulse_unconfirmed, pulses, False),
        )
        excluded = _channels(self.excluded)
        named = (spike["spike_channel"], pulse["pulse_channel"], excluded)
        last_s = max(self.start_s, *spike["spike_s"][-1:], *pulse["pulse_s"][-1:], -math.inf)
        stop_s = math.nextafter(last_s, math.inf) if math.isnan(self.stop_s) else self.stop_s
        if not -math.inf < self.start_s <= stop_s < math.inf:
            raise DishloopError(f"stop_s ({stop_s:g}) must come after start_s ({self.start_s:g})")
        span_s = (self.start_s, stop_s)
        gaps_s = union(np.asarray(self.gaps_s, float).reshape(-1, 2).clip(*span_s))
        # The class is frozen for its users; this is the one place that completes it.
        self.__dict__.update(
            _within(spike, span_s, gaps_s),
            **_within(pulse, span_s, gaps_s[:0]),
            positions_um=_positions_um(
                self.positions_um, max(int(c.max(initial=0)) for c in named)
            ),
            excluded=excluded,
            stop_s=stop_s,
            gaps_s=gaps_s,
        )

    @property
    def channels(self) -> int:
        return len(self.positions_um)

    @property
    def observed_s(self) -> float:
        """How long there is data for."""
        return float(self.clock_s(self.stop_s))

    def distances_um(self, channel: int) -> Floats:
        """Return how far each channel is from this one."""
        return np.asarray(np.hypot(*(self.positions_um - self.positions_um[channel]).T))

    def clock_s(self, times_s: ArrayLike) -> Floats:
        """Return how much time with data has passed by each time."""
        return np.asarray(np.interp(np.asarray(times_s, float), *self._clock))

    @cached_property
    def _clock(self) -> tuple[Floats, Floats]:
        """The times at which data begins or ends, and the clock at each."""
        edges_s = np.r_[self.start_s, self.gaps_s.ravel(), self.stop_s]
        return edges_s, covered_s(edges_s.reshape(-1, 2), edges_s)

    def between(self, start_s: float, stop_s: float) -> Self:
        """Return the part from `start_s` up to `stop_s`, with its times as they are."""
        start_s, stop_s = np.clip([start_s, stop_s], self.start_s, self.stop_s).tolist()
        return replace(self, start_s=start_s, stop_s=stop_s)

    def with_spikes(self, kept: Flags) -> Self:
        """Return the same with only some of the spikes."""
        if kept.all():
            return self
        return replace(self, spike_s=self.spike_s[kept], spike_channel=self.spike_channel[kept])

    def around(self, events_s: ArrayLike, from_s: float, to_s: float) -> Nearby:
        """Find the spikes from `from_s` up to `to_s` after each event. Before it is negative."""
        events_s = np.asarray(events_s, float)
        spikes, counts = indices_in(self.spike_s, np.add.outer(events_s, [from_s, to_s]))
        event = np.repeat(np.arange(len(events_s)), counts)
        return Nearby(event, self.spike_s[spikes] - events_s[event], self.spike_channel[spikes])


def _channels(values: ArrayLike) -> Channels:
    given = np.asarray(values)
    if given.size and not (
        given.dtype.kind in "iu" and given.min() >= 0 and given.max() < MAX_CHANNELS
    ):
        raise DishloopError(f"channels must be integers from 0 to {MAX_CHANNELS - 1:,}")
    return given.astype(np.int16, copy=False)


def _or_all(values: NDArray[Any], count: int, default: float) -> NDArray[Any]:
    return np.asarray(values, type(default)) if len(values) else np.full(count, default)


def _in_time_order(**columns: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """Check and sort columns, of which the first is the time."""
    name = next(iter(columns))
    columns[name] = times_s = np.asarray(columns[name], float)
    if any(column.shape != (times_s.size,) for column in columns.values()):
        raise DishloopError(f"{' and '.join(columns)} must be flat, and equally long")
    if not np.isfinite(times_s).all():
        raise DishloopError(f"{name} must be finite")
    if (times_s[1:] >= times_s[:-1]).all():
        return columns
    order = np.argsort(times_s, kind="stable")
    return {name: column[order] for name, column in columns.items()}


def _within(
    columns: dict[str, NDArray[Any]], span_s: tuple[float, float], gaps_s: Floats
) -> dict[str, NDArray[Any]]:
    times_s = next(iter(columns.values()))
    inside = slice(*np.searchsorted(times_s, span_s))
    lost, _ = indices_in(times_s[inside], gaps_s)
    return {
        name: np.delete(column[inside], lost) if len(lost) else column[inside]
        for name, column in columns.items()
    }


def _positions_um(given: Floats, highest: int) -> Floats:
    if not len(given):
        row, column = np.divmod(np.arange(int(highest) + 1), math.isqrt(highest) + 1)
        return np.asarray(np.column_stack([column, row]) * GRID_PITCH_UM)
    positions_um = np.asarray(given, float)
    if positions_um.shape[1:] != (2,) or len(positions_um) <= highest:
        raise DishloopError(f"positions_um needs one (x, y) for each channel up to {highest}")
    return positions_um
