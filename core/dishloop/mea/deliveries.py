"""Following each pulse from when it is sent until a window's frame holds it.

A pulse goes out some time after it is sent: in a later window, if the rig lags. It then ends in one
of three ways. It is delivered, or the device dropped it, or the report that would have said so
never came, and then it is recorded as unconfirmed, because it may have reached tissue.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import chain
from typing import NamedTuple

from dishloop.mea.pulses import Pulse, from_rows, rows
from dishloop.messages import Pulses

# A device has this long, beyond `max_late_ms`, to report a pulse that it was sent.
REPORT_WITHIN_MS = 1000
# A pulse that should fall this near the end of a lost window may yet be reported in the next.
JITTER_MS = 2
# The weight of each report in the estimate of how much later than expected pulses go out.
LEARNING_RATE = 0.1
MOST_GIVEN_UP = 200


class Sent(NamedTuple):
    """A pulse, at the time when it should go out."""

    window: int
    at_ms: float
    channel: int
    amplitude: float
    sent_in: int = 0
    spikes_ms: float | None = None
    """The time of the spikes that it answers."""


class Deliveries:
    """The pulses that were sent and are in no frame yet."""

    def __init__(
        self, window_ms: float, max_late_ms: float, on_answer: Callable[[float], object]
    ) -> None:
        """`on_answer` is given the ms from spikes to the pulse that answered them."""
        self._window_ms, self._max_late_ms, self._on_answer = window_ms, max_late_ms, on_answer
        self._waiting: dict[int, deque[Sent]] = defaultdict(deque)
        self._unconfirmed: list[Sent] = []
        self._given_up: deque[Sent] = deque(maxlen=MOST_GIVEN_UP)
        """Recent unconfirmed pulses, so that a late report of one isn't taken for another's."""
        self._offset_ms: float | None = None
        """The network's share of the delay, and any lag that the device doesn't state."""
        self._last_lost = self._last_paused = -1
        self.dropped = 0
        """How many pulses the device did not deliver."""

    def add(
        self, pulses: Pulses, window: int, delay_ms: float = 0, spikes_ms: float | None = None
    ) -> None:
        """Note pulses that reach the tissue `delay_ms` into `window`, plus their own times."""
        for channel, at_ms, amplitude in rows(pulses):
            later, at_ms = divmod(at_ms + delay_ms, self._window_ms)
            sent = Sent(window + int(later), at_ms, channel, amplitude, window, spikes_ms)
            self._waiting[channel].append(sent)
            spikes_ms = None

    def take_due(self, window: int) -> Pulses:
        """Return the pulses that fall in `window`, for a culture that doesn't report its own."""
        due = self._remove(lambda sent: sent.window <= window)
        for sent in due:
            self._answered(sent, window * self._window_ms + sent.at_ms)
        return from_rows((sent.channel, sent.at_ms, sent.amplitude) for sent in due)

    def confirm(self, reported: Pulses, window: int, paused: bool = False) -> list[Pulse]:
        """Match a device's report to what it was sent, and return the pulses that it wasn't.

        What goes out while the session is `paused` has no session time, so it is unconfirmed.
        """
        unsent, start_ms = [], window * self._window_ms
        for channel, at_ms, amplitude in _reported_rows(reported):
            sent = self._match(channel, amplitude, None if paused else start_ms + at_ms)
            if sent is None:
                unsent.append((channel, at_ms, amplitude))
            if paused:
                self._unconfirmed.append(sent or Sent(window, at_ms, channel, amplitude))
            elif sent and sent.sent_in > self._last_paused:  # A pause shifts the session's time.
                self._answered(sent, start_ms + at_ms)
                rate = 1 if self._offset_ms is None else LEARNING_RATE
                error_ms = start_ms + at_ms - self._expected_ms(sent)
                self._offset_ms = (self._offset_ms or 0) + rate * error_ms
        if paused:
            self._last_paused = window
        else:
            self._expire(start_ms)
        return unsent

    def drop(self, dropped: Pulses, window: int, paused: bool) -> None:
        """Forget pulses that the device says it did not deliver."""
        for channel, at_ms, amplitude in _reported_rows(dropped):
            time_ms = None if paused else window * self._window_ms + at_ms
            self.dropped += self._match(channel, amplitude, time_ms) is not None

    def lose(self, window: int) -> None:
        """Stop waiting for a report on the pulses of a window that was lost."""
        self._last_lost = window
        end_ms = (window + 1) * self._window_ms - (0 if self._offset_ms is None else JITTER_MS)
        self._give_up(lambda sent: self._expected_ms(sent) < end_ms)

    def doubt(self, window: int) -> None:
        """Note that reports were skipped during a pause, so that any pulse may have gone unseen."""
        self._last_lost = self._last_paused = window

    def lose_all(self) -> None:
        """Stop waiting for any report, as after a link was lost."""
        self._give_up(lambda _: True)
        self._given_up.clear()

    def with_unconfirmed(self, delivered: Pulses, window: int) -> tuple[Pulses, list[int]]:
        """Add the unconfirmed pulses of `window` to those delivered, and say which they are."""
        due = [sent for sent in map(self._as_expected, self._unconfirmed) if sent.window <= window]
        if not due:
            return delivered, []
        self._unconfirmed = [s for s in self._unconfirmed if self._as_expected(s).window > window]
        both = [(at_ms, channel, size, False) for channel, at_ms, size in _reported_rows(delivered)]
        both += [(sent.at_ms, sent.channel, sent.amplitude, True) for sent in due]
        at_ms, channel, amplitude, unconfirmed = map(list, zip(*sorted(both), strict=True))
        places = [place for place, is_unconfirmed in enumerate(unconfirmed) if is_unconfirmed]
        return Pulses(channel, at_ms, amplitude if all(amplitude) else None), places

    def remaining(self, window: int) -> list[Pulse]:
        """List what no frame holds yet, with times from the start of `window`."""
        left = map(self._as_expected, chain(self._unconfirmed, *self._waiting.values()))
        return [
            (channel, max(due - window, 0) * self._window_ms + at_ms, amplitude)
            for due, at_ms, channel, amplitude, *_ in left
        ]

    def _expected_ms(self, sent: Sent) -> float:
        return sent.window * self._window_ms + sent.at_ms + (self._offset_ms or 0)

    def _as_expected(self, sent: Sent) -> Sent:
        later, at_ms = divmod(sent.at_ms + max(self._offset_ms or 0, 0), self._window_ms)
        return sent._replace(window=sent.window + int(later), at_ms=at_ms)

    def _match(self, channel: int, amplitude: float, time_ms: float | None) -> Sent | None:
        """Take the channel's pulse that is nearest in amplitude, and then in time."""
        waiting = self._waiting.get(channel, ())
        given_up = [sent for sent in self._given_up if sent.channel == channel]
        timed = time_ms is not None and self._offset_ms is not None

        def distance(sent: Sent) -> tuple[float, float]:
            unlike = abs(sent.amplitude - abs(amplitude)) if amplitude else 0
            # With no time to go by, it is the first that was sent and is still awaited.
            return unlike, abs(self._expected_ms(sent) - (time_ms or 0)) if timed else 0

        sent = min(chain(waiting, given_up), key=distance, default=None)
        if sent is not None:
            for kept in (self._waiting[channel], self._given_up, self._unconfirmed):
                with suppress(ValueError):
                    kept.remove(sent)
        return sent

    def _expire(self, now_ms: float) -> None:
        """A pulse that is never reported was dropped, unless a window has been lost since."""
        late_ms = now_ms - self._max_late_ms
        self._give_up(lambda s: s.sent_in <= self._last_lost and self._expected_ms(s) < late_ms)
        old_ms = late_ms - REPORT_WITHIN_MS
        self.dropped += len(self._remove(lambda sent: self._expected_ms(sent) < old_ms))
        while self._given_up and self._expected_ms(self._given_up[0]) < old_ms:
            self._given_up.popleft()

    def _give_up(self, condition: Callable[[Sent], bool]) -> None:
        self._unconfirmed += (removed := self._remove(condition))
        self._given_up += removed

    def _remove(self, condition: Callable[[Sent], bool]) -> list[Sent]:
        """Take each channel's oldest pulses, for as long as they meet a condition."""
        removed: list[Sent] = []
        for channel, waiting in list(self._waiting.items()):
            while waiting and condition(waiting[0]):
                removed.append(waiting.popleft())
            if not waiting:
                del self._waiting[channel]
        return removed

    def _answered(self, sent: Sent, time_ms: float) -> None:
        if sent.spikes_ms is not None:
            self._on_answer(time_ms - sent.spikes_ms)


def _reported_rows(pulses: Pulses) -> Iterator[Pulse]:
    """Go through a device's pulses, with 0 for an amplitude that it left out."""
    amplitudes = pulses.amplitude or [0.0] * len(pulses.channel)
    return zip(pulses.channel, pulses.at_ms, amplitudes, strict=True)
