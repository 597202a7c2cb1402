"""Serving one connection: in lockstep, or in real time with the rig as the clock."""

import logging
import time
from abc import ABC, abstractmethod
from collections import deque

from dishloop.errors import DishloopError, Refusal
from dishloop.mea.pulses import check_columns, from_rows, rows
from dishloop.messages import NO_PULSES, NO_SPIKES, DeviceRecording, End, Error, Pulses, Stimulate
from dishloop_clients.devices.link import Dropped, Link
from dishloop_clients.devices.rig import DriverCounts, Rig, Setup, Window, wall_ms
from dishloop_clients.devices.stimulator import Stimulator

log = logging.getLogger(__name__)

# After a stall, the windows of this last stretch are still read, and older ones are lost.
CATCH_UP_MS = 2000
# A rig whose clock stands still for this long is broken.
STUCK_MS = 5000
LONGEST_WAIT_MS = 100
MOST_WARNINGS = 5


class Ended(Exception):
    """The server ended the session, for the reason given."""


class Service(ABC):
    """What both clocks share. It outlives a connection, so the limits do too."""

    def __init__(self, rig: Rig, setup: Setup, counts: DriverCounts, max_late_ms: float) -> None:
        self.setup = setup
        self.stimulator = Stimulator(rig, setup, counts, max_late_ms)
        self._rig = rig
        self._counts = counts
        self._max_late_ms = max_late_ms
        self._window_ms = setup.window_ms
        self._ticks_per_ms = (rig.declaration.timestamp_hz or 1000) / 1000

    @abstractmethod
    def serve(self, link: Link) -> None:
        """Run until `Ended` or `Dropped` is raised."""

    def _receive(self, link: Link, timeout_s: float | None) -> Stimulate | None:
        message = link.receive(timeout_s)
        if isinstance(message, End):
            raise Ended(message.reason)
        if isinstance(message, Error):
            if message.code in ("device_mismatch", "occupied", "bad_message"):
                raise DishloopError(f"The server refused this rig: {message.message}")
            if message.code == "replaced":
                raise DishloopError("Another driver has taken this one's place")
            if message.code == "wrong_window":
                # A new link's hello brings the two counts together again.
                raise Dropped(message.message)
            self._complain(message.message)
            return None
        return message

    def _well_formed(self, pulses: Pulses) -> Pulses:
        """Return the pulses in time order, or none of them if the message is faulty."""
        try:
            check_columns("pulses", pulses, self.setup.array.channels, self._window_ms)
            if pulses.channel and pulses.amplitude is None:
                raise Refusal("bad_message", "pulses.amplitude is missing")
        except Refusal as fault:
            self._complain(f"no pulse of a faulty message was delivered: {fault}")
            return NO_PULSES
        return from_rows(rows(pulses))

    def _complain(self, fault: str) -> None:
        self._counts.bad_messages += 1
        if self._counts.bad_messages <= MOST_WARNINGS:
            log.warning("On the link: %s", fault)

    def _read(self, window: Window, lag_ms: float | None = None) -> DeviceRecording:
        """Ask the rig for a window, and check its answer. Its pulses count even if it is lost."""
        self._counts.windows += 1
        dropped = self.stimulator.collect_dropped(window.start_ms, window.length_ms)
        if (spikes := self._rig.spikes(window)) is None:
            self._counts.lost_windows += 1
            return DeviceRecording(
                window.number, NO_SPIKES, window.pulses, None, lag_ms, dropped, lost=True
            )
        delivered = self._rig.delivered(window)
        for name, events in (("spikes", spikes), ("delivered", delivered)):
            check_columns(f"The rig's {name}", events, self.setup.array.channels, window.length_ms)
        timestamp = round(float(window.start_ms * self._ticks_per_ms), 3)
        ticks = int(timestamp) if timestamp.is_integer() else timestamp
        return DeviceRecording(window.number, spikes, delivered, ticks, lag_ms, dropped)


class Lockstep(Service):
    """One `stimulate`, one `recording`. Only simulated rigs get here, so time is simulated."""

    _answer: DeviceRecording | None = None

    def serve(self, link: Link) -> None:
        while True:
            if (message := self._receive(link, None)) is None:
                continue
            # A window comes again if a drop took its answer. The rig must not live it twice.
            if self._answer is None or self._answer.window != message.window:
                self._answer = self._step(message)
            link.send(self._answer)

    def _step(self, message: Stimulate) -> DeviceRecording:
        start_ms = message.window * self._window_ms
        pulses = self.stimulator.deliver(self._well_formed(message.pulses), start_ms, start_ms)
        if lag_ms := self._rig.lag_ms():
            time.sleep(lag_ms / 1000)
        return self._read(Window(message.window, start_ms, self._window_ms, pulses))


class RealTime(Service):
    """The rig's clock cuts the windows, and pulses go out as they arrive."""

    def serve(self, link: Link) -> None:
        self._now_ms = self._origin_ms = self._rig.now_ms()
        self._first = self._next = link.hello.window
        self._lag_ms = max(float(self._rig.lag_ms()), 0.0)
        self._reported_ms: deque[float] = deque()
        """When each of the last few windows was due at the server."""
        self._stuck_ms = 0.0
        silence_ms = 2 * self._window_ms + self._max_late_ms
        heard_ms: float | None = None
        while True:
            wait_ms = min(self._due_ms() - self._rig.now_ms(), self.stimulator.wait_ms())
            wait_ms = min(max(wait_ms, 0), LONGEST_WAIT_MS)
            message = self._receive(link, wait_ms / 1000)
            self._read_clock(wait_ms)
            if message:
                heard_ms = wall_ms()
                self._accept(message)
            self.stimulator.fire()
            if heard_ms is not None and wall_ms() - heard_ms > silence_ms:
                heard_ms = None
                self.stimulator.halt()
            if self._due_ms() <= self._now_ms:
                self._report(link)

    def _start_ms(self) -> float:
        """When the next window to report began."""
        return self._origin_ms + (self._next - self._first) * self._window_ms

    def _due_ms(self) -> float:
        return self._start_ms() + self._window_ms + self._lag_ms

    def _read_clock(self, waited_ms: float) -> None:
        now_ms = self._rig.now_ms()
        if now_ms > self._now_ms:
            self._now_ms, self._stuck_ms = now_ms, 0.0
        else:
            self._stuck_ms += waited_ms
            if self._stuck_ms > STUCK_MS:
                raise DishloopError("The rig's clock, now_ms, has stopped or gone backwards")

    def _accept(self, message: Stimulate) -> None:
        """Queue pulses, unless the server should have left their window over `max_late_ms` ago."""
        pulses = self._well_formed(message.pulses)
        back = self._next - message.window
        if back < -1:
            self._complain(f"pulses for window {message.window} came in window {self._next}")
            self.stimulator.drop(rows(pulses), self._now_ms)
        elif back > len(self._reported_ms) or (
            self._now_ms - (self._reported_ms[-back] if back > 0 else self._due_ms())
            > self._max_late_ms
        ):
            self._counts.stale_pulses += len(pulses.channel)
            self.stimulator.drop(rows(pulses), self._now_ms)
        else:
            self.stimulator.schedule(pulses)

    def _report(self, link: Link) -> None:
        if (behind_ms := self._now_ms - self._due_ms() - CATCH_UP_MS) > 0:
            skipped = int(behind_ms // self._window_ms)
            self._next += skipped
            self._counts.windows += skipped
            self._counts.lost_windows += skipped
            self._reported_ms.clear()
        start_ms = self._start_ms()
        pulses = self.stimulator.collect(start_ms, self._window_ms)
        recording = self._read(Window(self._next, start_ms, self._window_ms, pulses), self._lag_ms)
        recording.waited_ms = round(max(float(self._now_ms - self._due_ms()), 0.0), 3)
        link.send(recording)
        self._reported_ms.append(self._due_ms())
        while self._reported_ms and self._now_ms - self._reported_ms[0] > self._max_late_ms:
            self._reported_ms.popleft()
        self._next += 1
        # Windows are reported in order, so one may also have to wait for the one before.
        self._lag_ms = max(float(self._rig.lag_ms()), self._lag_ms - self._window_ms, 0.0)
