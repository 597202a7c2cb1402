"""Finding the spikes around each pulse, by the time at which it was really delivered."""

from collections import deque
from typing import NamedTuple

from dishloop.errors import DishloopError
from dishloop.mea.feedback import windows_in
from dishloop.messages import Recording


class Response(NamedTuple):
    """A pulse, and the channels of the spikes in a period after it and in one as long before it."""

    channel: int
    amplitude: float | None
    after: list[int]
    before: list[int]


def check_rate(rate_hz: float, window_ms: float) -> None:
    """Refuse more responses than a task can report, which is one a window."""
    if rate_hz * window_ms > 1000:
        raise DishloopError(
            f"task.rate_hz: over {1000 / window_ms:g}, a window of {window_ms:g} ms would hold "
            "several pulses. Lower it, or shorten window_ms"
        )


class Responses:
    """Follows the period from `from_ms` to `to_ms` after each pulse, both inclusive.

    A pulse that was not delivered has no response, nor has one with a lost window near it.
    """

    def __init__(self, from_ms: float, to_ms: float, window_ms: float) -> None:
        self._from_ms, self._to_ms, self._window_ms = from_ms, to_ms, window_ms
        self._recent: deque[Recording] = deque(maxlen=2 * windows_in(to_ms, window_ms) + 2)
        self._waiting: deque[tuple[float, int, float | None]] = deque()

    def add(self, recording: Recording) -> list[Response]:
        """Take a window, and return the responses that it completes."""
        self._recent.append(recording)
        pulses, start_ms = recording.delivered, recording.window * self._window_ms
        for place, channel in enumerate(pulses.channel):
            amplitude = abs(pulses.amplitude[place]) if pulses.amplitude else None
            self._waiting.append((start_ms + pulses.at_ms[place], channel, amplitude))
        complete = []
        while self._waiting and self._waiting[0][0] + self._to_ms < start_ms + self._window_ms:
            time_ms, channel, amplitude = self._waiting.popleft()
            if not any(each.lost for each in self._recent):
                after = self._between(time_ms + self._from_ms, time_ms + self._to_ms)
                before = self._between(time_ms - self._to_ms, time_ms - self._from_ms)
                complete.append(Response(channel, amplitude, after, before))
        return complete

    def _between(self, from_ms: float, to_ms: float) -> list[int]:
        return [
            channel
            for each in self._recent
            for channel, at_ms in zip(each.spikes.channel, each.spikes.at_ms, strict=True)
            if from_ms <= each.window * self._window_ms + at_ms <= to_ms
        ]
