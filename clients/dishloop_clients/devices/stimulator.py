"""The only way from the link to a rig's `deliver`."""

import heapq
import math
from collections import Counter
from collections.abc import Iterable

from dishloop.mea.pulses import Pulse, from_rows, rows
from dishloop.mea.safety import Guard
from dishloop.messages import Pulses
from dishloop_clients.devices.rig import DriverCounts, Rig, Setup, wall_ms

# Jitter can bring two lawful pulses a little too close. The second may wait this long.
SLACK_MS = 3


class Stimulator:
    """Holds each pulse until it is due, and applies the limits at the moment that it fires.

    The rig is never given a pulse early, so emptying the queue stops all stimulation.
    """

    def __init__(self, rig: Rig, setup: Setup, counts: DriverCounts, max_late_ms: float) -> None:
        self._rig = rig
        self._counts = counts
        self._max_late_ms = max_late_ms
        self._guard = Guard(setup.array, setup.limits, setup.waveform)
        self._gap_ms = 1000 / setup.limits.max_channel_rate_hz
        self._free_ms: dict[int, float] = {}
        # A pulse leaves at some unknown moment inside `deliver`. The guard's clock is the wall's
        # without that time, so that two pulses are never closer than the guard believes.
        self._delivering_ms = 0.0
        self._queue: list[tuple[float, float, int, float]] = []
        """A heap of (when to try, when it was due, channel, amplitude), by the wall clock."""
        self._fired: list[Pulse] = []
        self._dropped: list[Pulse] = []
        """These two wait to be reported, with their times on the rig's clock."""

    def schedule(self, pulses: Pulses) -> None:
        """Queue a window's pulses from now, with their spacing kept."""
        now_ms = wall_ms()
        for channel, at_ms, amplitude in rows(pulses):
            heapq.heappush(self._queue, (now_ms + at_ms, now_ms + at_ms, channel, amplitude))

    def wait_ms(self) -> float:
        """Say how soon `fire` has work to do."""
        return self._queue[0][0] - wall_ms() if self._queue else math.inf

    def fire(self) -> None:
        """Deliver the pulses that are due."""
        now_ms = wall_ms()
        guard_ms = now_ms - self._delivering_ms
        due: list[Pulse] = []
        while self._queue and self._queue[0][0] <= now_ms:
            _, due_ms, channel, amplitude = heapq.heappop(self._queue)
            free_ms = now_ms + (self._free_ms.get(channel, -math.inf) - guard_ms)
            if now_ms - due_ms > self._max_late_ms:
                self._counts.stale_pulses += 1
                self.drop([(channel, 0, amplitude)], self._rig.now_ms())
            elif now_ms < free_ms <= due_ms + SLACK_MS:
                heapq.heappush(self._queue, (free_ms, due_ms, channel, amplitude))
            else:
                due.append((channel, 0.0, amplitude))
        if due:
            rig_ms = self._rig.now_ms()
            for channel, _, amplitude in rows(self.deliver(from_rows(due), guard_ms, rig_ms)):
                self._free_ms[channel] = guard_ms + self._gap_ms
                self._fired.append((channel, rig_ms, amplitude))
            self._delivering_ms += wall_ms() - now_ms

    def deliver(self, pulses: Pulses, guard_ms: float, rig_ms: float) -> Pulses:
        """Give the rig those of `pulses` that are safe, and return them."""
        safe = self._guard.thin(pulses, guard_ms)
        if safe is not pulses:
            self.drop((Counter(rows(pulses)) - Counter(rows(safe))).elements(), rig_ms)
        self._counts.withheld_pulses = self._guard.withheld
        if safe.channel:
            self._rig.deliver(safe)
            self._counts.delivered_pulses += len(safe.channel)
        return safe

    def drop(self, pulses: Iterable[Pulse], rig_ms: float) -> None:
        """Note pulses that will never go out, so that the server stops waiting for them."""
        self._dropped += [(channel, rig_ms, amplitude) for channel, _, amplitude in pulses]

    def collect(self, start_ms: float, length_ms: float) -> Pulses:
        """Hand over the pulses that were fired in a window of the rig's clock."""
        return _take_window(self._fired, start_ms, length_ms)

    def collect_dropped(self, start_ms: float, length_ms: float) -> Pulses | None:
        return _take_window(self._dropped, start_ms, length_ms) if self._dropped else None

    def halt(self) -> None:
        queued, self._queue = self._queue, []
        self._rig.halt()
        if queued:
            self.drop(((channel, 0, size) for _, _, channel, size in queued), self._rig.now_ms())


def _take_window(pulses: list[Pulse], start_ms: float, length_ms: float) -> Pulses:
    """Remove all up to the window's end, and return those inside it."""
    timed = [(channel, time_ms - start_ms, amplitude) for channel, time_ms, amplitude in pulses]
    pulses[:] = [pulse for pulse in pulses if pulse[1] - start_ms >= length_ms]
    return from_rows(pulse for pulse in timed if 0 <= pulse[1] < length_ms)
