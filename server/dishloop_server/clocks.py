"""When a window closes. A clock is told the time, in seconds, and knows nothing of a session."""

import math
from dataclasses import dataclass

from dishloop.errors import Refusal
from dishloop.linked import Moment
from dishloop_server.limits import MAX_SKIPPED_WINDOWS

# A clock that has fallen further behind than this lets the time go, and does not race after it.
MAX_CATCH_UP_S = 1.0
# A device that skips windows may be this far ahead of the wall clock.
MAX_AHEAD_S = 0.25
# A device's reports are judged in runs. It is on time if one is no prompter than the one before.
RUN_S, RUN_REPORTS, CATCHING_UP_S = 0.1, 3, 0.0002
# Less than this is jitter, and more is a stall.
STALL_S = 0.1


class LockstepClock:
    """A window closes as soon as the culture answers. Hardware gets none faster than real time."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._opened_at = self.next_at = -math.inf
        """The earliest time at which the next window may open."""

    def open(self, now: float, on_hardware: bool) -> None:
        self._opened_at = now
        if on_hardware:
            self.next_at = now + self._window_s

    def open_for_s(self, now: float) -> float:
        return now - self._opened_at


class WallClock:
    """A window closes when its time is up, at some `speed`."""

    def __init__(self, window_s: float) -> None:
        self._window_s = window_s
        self._opened_at = 0.0

    def start(self, now: float) -> None:
        """Begin the window under way afresh, as after a pause."""
        self._opened_at = now

    def overdue_s(self, now: float, speed: float) -> float:
        """Say how long ago the window should have closed. It is negative until then."""
        return now - self._opened_at - self._window_s / speed

    def close(self, now: float, speed: float) -> None:
        self._opened_at = now - min(self.overdue_s(now, speed), MAX_CATCH_UP_S)

    def moment(self, now: float) -> Moment:
        return Moment(max(now - self._opened_at, 0) * 1000, 0, now * 1000)


class DeviceClock:
    """A window closes when a device reports it. The wall clock says how late that report is.

    A report that waited in a queue looks like any other. So the clock keeps an origin: the time at
    which the device's window 0 began, to judge by its promptest recent report.
    """

    def __init__(self, window_s: float, max_late_s: float) -> None:
        self._window_s, self._quiet_s = window_s, window_s + max(max_late_s, STALL_S)
        self.join(0, 0)

    def join(self, window: int, declared_at: float) -> None:
        """Follow a device that counts from `window`, and began to when it declared itself."""
        self.window = window
        """The device's number for the window under way. It counts on through a pause."""
        self.reported_at: float | None = None
        self._origin = self._earliest = declared_at - window * self._window_s
        self._origin_known, self._lag_s = False, 0.0
        self._too_early = -2
        self._run = _Run(declared_at)

    def stalled(self) -> None:
        """Note that nothing was read for a while, so that even a first report may be an old one."""
        self._origin_known = True

    def check(self, window: int, now: float, paused: bool = False) -> None:
        """Refuse a window that is past, or that cannot have ended yet."""
        skipped, due = window - self.window, f"window: {self.window} is due, not {window}"
        if skipped < 0 or (skipped > MAX_SKIPPED_WINDOWS and not paused):
            most = f"a device may skip {MAX_SKIPPED_WINDOWS} and repeat none"
            raise Refusal("wrong_window", f"{due}; {most}")
        ahead_s = self._earliest + (window + 1) * self._window_s - now
        # In a pause a skip costs no window, so a device that keeps to its new count is believed.
        if skipped and ahead_s > MAX_AHEAD_S and not (paused and window == self._too_early + 1):
            self._too_early = window
            raise Refusal("wrong_window", f"{due}, which by the wall clock ends in {ahead_s:.2f} s")

    def close(self, window: int, now: float, lag_ms: float | None, waited_ms: float = 0) -> int:
        """Take the report of a checked window, and return how many it skipped."""
        skipped, self.window = window - self.window, window + 1
        self._lag_s = (lag_ms or 0) / 1000
        origin = now - self.window * self._window_s - self._lag_s - waited_ms / 1000
        # A device that states no lag may have any, and only its first report can show it.
        known = self._origin_known or lag_ms is not None
        self._origin, self._origin_known = min(self._origin, origin) if known else origin, True
        self._earliest = min(self._earliest, origin)
        self._follow_drift(origin, now)
        self.reported_at = now
        return skipped

    def _follow_drift(self, origin: float, now: float) -> None:
        """Let the origin move later, for a slow clock, but not while a queue is emptying."""
        if self.is_silent(now):
            self._run = _Run(now)
        run = self._run
        run.reports, run.origin = run.reports + 1, min(run.origin, origin)
        if now - run.began_at >= RUN_S and run.reports >= RUN_REPORTS:
            if run.origin >= run.previous_origin - CATCHING_UP_S:
                self._origin = self._earliest = run.origin
            self._run = _Run(now, run.origin)

    def is_silent(self, now: float) -> bool:
        return self.reported_at is None or now - self.reported_at > self._quiet_s

    def moment(self, now: float) -> Moment:
        opened_at = self._origin + self.window * self._window_s + self._lag_s
        into_s = max(now - opened_at, 0) if self._origin_known else 0
        return Moment(into_s * 1000, self._lag_s * 1000, now * 1000)


@dataclass
class _Run:
    """Reports that came with no long silence among them, and the origin of the promptest."""

    began_at: float
    previous_origin: float = math.inf
    origin: float = math.inf
    reports: int = 0
