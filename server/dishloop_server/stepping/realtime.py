"""Real time: windows pass whether or not the game keeps up."""

from abc import abstractmethod

from dishloop.errors import Refusal
from dishloop.linked import Moment
from dishloop.messages import NO_SPIKES, DeviceRecording, Pulses, Stimulate
from dishloop_server.clocks import STALL_S, DeviceClock, WallClock
from dishloop_server.seat import Role
from dishloop_server.stepping.base import SLICE_S, Parts, Stepper


class RealTime(Stepper):
    """What is done with a game's messages on either real-time clock."""

    def resume(self, first: bool) -> None:
        if not first:
            self._take_inbox(stale=True)
        self.advance()

    def stalled(self, since: float, now: float) -> None:
        if self._loop.state == "running":
            self._loop.stopwatch.add_stall(self._dish.window, "the server stalled", now - since)

    def game_joined(self) -> int:
        window = max(super().game_joined(), self._loop.answered + 1)
        self._loop.answered = window - 1
        return window

    def awaits(self, role: Role) -> bool:
        return role == "device" or (
            self._loop.answered < self._dish.window and not self.inbox.first
        )

    def _take_inbox(self, stale: bool = False) -> None:
        """Give the loop the game's messages. Those that waited out a pause are `stale`."""
        inbox = self.inbox
        # A message that is one window early, as after a reconnection, waits for its window.
        while inbox.first and not self.in_flight and inbox.first.window != self._dish.window + 1:
            try:
                self._answer(inbox.take(), stale)
            except Refusal as refusal:
                self.refuse(self._game, refusal)

    @abstractmethod
    def _answer(self, message: Stimulate, stale: bool) -> None:
        """Give the loop one message, and pass on what it lets out."""


class Simulated(RealTime):
    """A simulated culture, paced by the server's timer. It gets a window's pulses at the close."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._clock = WallClock(parts.loop.settings.window_ms / 1000)

    def resume(self, first: bool) -> None:
        self._clock.start(self._now())
        super().resume(first)

    def advance(self) -> None:
        loop, hosted, clock = self._loop, self.hosted, self._clock
        window_s, speed = loop.settings.window_ms / 1000, loop.settings.speed
        slice_end = self._now() + SLICE_S
        while loop.state == "running" and not self.in_flight:
            if self.inbox.first:
                self._take_inbox()
            if hosted and not hosted.ready():
                return None
            now = self._now()
            overdue_s = clock.overdue_s(now, speed)
            if overdue_s < 0 or now > slice_end:
                return self._advance_in(-overdue_s)
            if self._recorder.behind:
                return self._advance_in(window_s)
            clock.close(now, speed)
            if hosted:
                loop.stopwatch.late_windows += overdue_s > window_s
                loop.stopwatch.latencies_ms.add(overdue_s * 1000)
                self._step_culture(loop.stimulate(hosted.take()))
            else:
                loop.give_feedback(Moment())
                self._step_culture(loop.pulses_due())
        return None

    def _answer(self, message: Stimulate, stale: bool) -> None:
        self._loop.answer(message, self._clock.moment(self._now()), stale)


class OnDevice(RealTime):
    """A device, whose recording of one window opens the next."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        settings = parts.loop.settings
        self._clock = DeviceClock(settings.window_ms / 1000, settings.max_late_ms / 1000)
        self._stall_ms = max(STALL_S * 1000, settings.max_late_ms)
        self._opened = -1
        self._stale_through = -1
        """The game's messages up to this window answer spikes from before a pause."""
        self._after_pause = False
        """Windows that the next recording skips fell in the pause, and are not the session's."""
        self._behind = False
        """The recordings that are coming are old ones, and a gap already says so."""

    def device_joined(self, window: int, stalled_at: float | None) -> None:
        self._loop.note_new_link()
        self._clock.join(window, stalled_at or self._now())
        if stalled_at:
            self._clock.stalled()
        self._stale_through = self._dish.window or -1

    def game_joined(self) -> int:
        self._stale_through = -1
        return super().game_joined()

    def resume(self, first: bool) -> None:
        if not first and self._clock.is_silent(self._now()):
            self._after_pause = self._behind = True
        super().resume(first)

    def stalled(self, since: float, now: float) -> None:
        super().stalled(since, now)
        self._clock.stalled()
        self._behind = True

    def advance(self) -> None:
        if self._loop.state == "running":
            self._open_window(stale=False)
            self._take_inbox()

    def _open_window(self, stale: bool) -> None:
        """Pass on a hosted task's answers. Feedback waits for no game, and goes out once."""
        while self.hosted and self.hosted.ready():
            message = self.hosted.take()
            self._answer(message, stale, over=stale)
            self._opened = max(self._opened, message.window)
        if self._opened == self._dish.window:
            return
        self._opened = self._dish.window
        if self._dish.in_feedback:
            self._send(self._loop.give_feedback(self._clock.moment(self._now()), stale), stale)

    def _answer(self, message: Stimulate, stale: bool, over: bool = False) -> None:
        """A window that is `over` was skipped, so even its feedback is stale."""
        moment = self._clock.moment(self._now())
        pulses = self._loop.answer(message, moment, stale or message.window <= self._stale_through)
        if self._dish.in_feedback and not pulses.channel:
            pulses = self._loop.give_feedback(moment, over)
        if pulses.channel or self.hosted or not self._dish.in_feedback:
            self._send(pulses, over)

    def _send(self, pulses: Pulses, over: bool) -> None:
        assert self._device
        if not over:
            self._device.send(Stimulate(self._clock.window, pulses))

    def check_recording(self, report: DeviceRecording) -> None:
        self._loop.check_report(report)
        paused = self._after_pause or self._loop.state != "running"
        self._clock.check(report.window, self._now(), paused)

    def on_recording(self, report: DeviceRecording) -> None:
        loop, now, previous_at = self._loop, self._now(), self._clock.reported_at
        skipped = self._clock.close(report.window, now, report.lag_ms, report.waited_ms)
        running, after_pause, self._after_pause = loop.state == "running", self._after_pause, False
        if skipped and (after_pause or not running):
            loop.note_skip_in_pause()
            skipped = 0
        elif running and previous_at is not None and not (skipped or after_pause):
            loop.stopwatch.device_intervals_ms.add((now - previous_at) * 1000)
        if not running:
            self._stale_through = self._dish.window or -1
            return loop.note_while_paused(report)
        self._note_lateness(self._clock.moment(now).into_ms)
        for window in range(report.window - skipped, report.window):
            self._tell_game(loop.close_reported(DeviceRecording(window, NO_SPIKES, lost=True)))
            if loop.state != "running":
                return None
            self._open_window(stale=True)
        self._tell_game(loop.close_reported(report))
        return self.advance()

    def _note_lateness(self, late_ms: float) -> None:
        was_behind, self._behind = self._behind, late_ms > self._stall_ms
        if self._behind and not was_behind:
            cause = "the device's recordings were read late"
            self._loop.stopwatch.add_stall(self._dish.window, cause, late_ms / 1000)
