"""Following each pulse from when it is sent until a window's frame holds it.

A pulse goes out some time after it is sent: in a later window, if the rig lags. It then ends in one
of three ways. It is delivered, or the device dropped it, or the report that would have said so
never came, and then it is recorded as unconfirmed, because it may have reached tissue.
"""

import math
from collections import defaultdict, deque
from collections.abc import Callable
from itertools import chain
from typing import NamedTuple

from dishloop.mea.pulses import Pulse, from_rows, rows
from dishloop.messages import Pulses


class Sent(NamedTuple):
    """A pulse, at the time when it should go out."""

    window: int
    at_ms: float
    channel: int
    amplitude: float
    earliest: int = 0
    """The first window that it can fall in, however wrong the clock's idea of the delay."""
    spikes_ms: float | None = None
    """The time of the spikes that it answers."""


class Deliveries:
    """The pulses that were sent and are in no frame yet."""

    def __init__(
        self, window_ms: float, patience: int, on_answer: Callable[[float], object]
    ) -> None:
        """A device that reports `patience` more windows without a pulse has dropped it.

        `on_answer` is given the ms from spikes to the pulse that answered them.
        """
        self._window_ms, self._patience, self._on_answer = window_ms, patience, on_answer
        self._waiting: dict[int, deque[Sent]] = defaultdict(deque)
        self._unconfirmed: list[Sent] = []
        self.dropped = 0
        """How many pulses the device did not deliver."""

    def add(
        self,
        pulses: Pulses,
        window: int,
        delay_ms: float = 0,
        lag_ms: float = 0,
        spikes_ms: float | None = None,
    ) -> None:
        """Note pulses that leave `delay_ms` into `window`, of which `lag_ms` is certain."""
        for channel, at_ms, amplitude in rows(pulses):
            earliest = window + int((at_ms + lag_ms) // self._window_ms)
            later, at_ms = divmod(at_ms + delay_ms, self._window_ms)
            sent = Sent(window + int(later), at_ms, channel, amplitude, earliest, spikes_ms)
            self._waiting[channel].append(sent)
            spikes_ms = None

    def take_due(self, window: int) -> Pulses:
        """Return the pulses that fall in `window`, for a culture that doesn't report its own."""
        due = self._remove(lambda sent: sent.window <= window)
        for sent in due:
            self._answered(sent, window, sent.at_ms)
        return from_rows((sent.channel, sent.at_ms, sent.amplitude) for sent in due)

    def confirm(self, reported: Pulses, window: int, paused: bool = False) -> list[Pulse]:
        """Match a device's report to what it was sent, and return the pulses that it wasn't.

        What goes out while the session is `paused` has no session time, so it is unconfirmed.
        """
        unsent = []
        amplitudes = reported.amplitude or [0.0] * len(reported.channel)
        for pulse in zip(reported.channel, reported.at_ms, amplitudes, strict=True):
            channel, at_ms, amplitude = pulse
            if (sent := self._match(channel, amplitude, window)) is None:
                unsent.append(pulse)
            if paused:
                self._unconfirmed.append(sent or Sent(window, at_ms, channel, amplitude))
            elif sent:
                self._answered(sent, window, at_ms)
        if not paused:
            self.dropped += len(self._remove(lambda sent: sent.window + self._patience <= window))
        return unsent

    def drop(self, dropped: Pulses, window: int) -> None:
        """Forget pulses that the device says it did not deliver."""
        amplitudes = dropped.amplitude or [0.0] * len(dropped.channel)
        for channel, amplitude in zip(dropped.channel, amplitudes, strict=True):
            self.dropped += self._match(channel, amplitude, window) is not None

    def give_up(self, through: float = math.inf) -> None:
        """Stop waiting for a report on the pulses that can have gone out `through` a window."""
        self._unconfirmed += self._remove(lambda sent: sent.earliest <= through)

    def with_unconfirmed(self, delivered: Pulses, window: int) -> tuple[Pulses, list[int]]:
        """Add the unconfirmed pulses of `window` to those delivered, and say which they are."""
        due = [sent for sent in self._unconfirmed if sent.window <= window]
        if not due:
            return delivered, []
        self._unconfirmed = [sent for sent in self._unconfirmed if sent.window > window]
        amplitudes = delivered.amplitude or [0.0] * len(delivered.channel)
        confirmed = zip(delivered.at_ms, delivered.channel, amplitudes, strict=True)
        both = [(*pulse, False) for pulse in confirmed]
        both += [(sent.at_ms, sent.channel, sent.amplitude, True) for sent in due]
        at_ms, channel, amplitude, unconfirmed = map(list, zip(*sorted(both), strict=True))
        places = [place for place, is_unconfirmed in enumerate(unconfirmed) if is_unconfirmed]
        return Pulses(channel, at_ms, amplitude if all(amplitude) else None), places

    def remaining(self, window: int) -> list[Pulse]:
        """List what no frame holds yet, with times from the start of `window`."""
        return [
            (channel, max(due - window, 0) * self._window_ms + at_ms, amplitude)
            for due, at_ms, channel, amplitude, *_ in chain(
                self._unconfirmed, *self._waiting.values()
            )
        ]

    def _match(self, channel: int, amplitude: float, window: int) -> Sent | None:
        """Take a channel's oldest pulse of this amplitude, or else its oldest, if that is due."""
        waiting = self._waiting.get(channel)
        if not waiting:
            return None
        sent = next((sent for sent in waiting if sent.amplitude == amplitude), waiting[0])
        if sent.amplitude != amplitude and sent.window > window:
            return None
        waiting.remove(sent)
        return sent

    def _remove(self, condition: Callable[[Sent], bool]) -> list[Sent]:
        """Take each channel's oldest pulses, for as long as they meet a condition."""
        removed: list[Sent] = []
        for channel, waiting in list(self._waiting.items()):
            while waiting and condition(waiting[0]):
                removed.append(waiting.popleft())
            if not waiting:
                del self._waiting[channel]
        return removed

    def _answered(self, sent: Sent, window: int, at_ms: float) -> None:
        if sent.spikes_ms is not None:
            self._on_answer(window * self._window_ms + at_ms - sent.spikes_ms)
