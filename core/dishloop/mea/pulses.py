"""Handling the columns in which pulses and spikes travel."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from operator import itemgetter

from dishloop.errors import Refusal
from dishloop.messages import NO_PULSES, Pulses, Spikes

Pulse = tuple[int, float, float]
"""One pulse: its channel, its time in ms, and its amplitude."""


def rows(pulses: Pulses) -> Iterator[Pulse]:
    """Go through pulses that have their amplitudes, one by one."""
    return zip(pulses.channel, pulses.at_ms, pulses.amplitude or (), strict=True)


def from_rows(pulses: Iterable[Pulse]) -> Pulses:
    """Gather single pulses into columns, in time order."""
    ordered = sorted(pulses, key=itemgetter(1))
    if not ordered:
        return NO_PULSES
    channel, at_ms, amplitude = zip(*ordered, strict=True)
    return Pulses(list(channel), list(at_ms), list(amplitude))


def by_window(pulses: Iterable[Pulse], window_ms: float) -> dict[int, Pulses]:
    """Sort pulses whose times count from the start of window 0 into their windows."""
    windows: dict[int, list[Pulse]] = defaultdict(list)
    for channel, time_ms, amplitude in pulses:
        window = math.floor(round(time_ms / window_ms, 9))
        windows[window].append((channel, max(0.0, time_ms - window * window_ms), amplitude))
    return {window: from_rows(inside) for window, inside in windows.items()}


def in_order(pulses: Pulses, default_amplitude: float) -> Pulses:
    """Return `pulses` as a guard and a culture take them: in time order, with amplitudes."""
    amplitude = pulses.amplitude or [default_amplitude] * len(pulses.channel)
    filled = Pulses(pulses.channel, pulses.at_ms, amplitude)
    return filled if len(amplitude) < 2 else from_rows(rows(filled))


def check_columns(name: str, events: Pulses | Spikes, channels: int, window_ms: float) -> None:
    """Refuse columns of unequal length, unknown channels, and times outside the window."""
    count = len(events.channel)
    amplitude = events.amplitude if isinstance(events, Pulses) else None
    if len(events.at_ms) != count:
        raise _unequal(name, "at_ms", len(events.at_ms), count)
    if amplitude is not None and len(amplitude) != count:
        raise _unequal(name, "amplitude", len(amplitude), count)
    for channel in events.channel:
        if not 0 <= channel < channels:
            raise Refusal("bad_message", f"{name}.channel {channel} is not in 0 to {channels - 1}")
    for at_ms in events.at_ms:
        if not 0 <= at_ms < window_ms:
            problem = f"{name}.at_ms {at_ms} is outside the window: 0 <= at_ms < {window_ms:g}"
            raise Refusal("bad_message", problem)


def _unequal(name: str, column: str, length: int, count: int) -> Refusal:
    problem = f"{name}.{column} has {length} values, but {name}.channel has {count}"
    return Refusal("bad_message", problem)
