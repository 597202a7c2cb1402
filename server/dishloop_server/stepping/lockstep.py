"""Lockstep: one `stimulate` gets one `recording`, as fast as the peers answer."""

from dishloop.errors import Refusal
from dishloop.messages import NO_PULSES, DeviceRecording, Pulses, Stimulate
from dishloop_server.clocks import LockstepClock
from dishloop_server.seat import Role
from dishloop_server.stepping.base import SLICE_S, Parts, Stepper

DISK_WAIT_S = 0.005


class Lockstep(Stepper):
    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        self._clock = LockstepClock(parts.loop.settings.window_ms / 1000)
        self._take = parts.loop.stimulate_device if parts.device else parts.loop.stimulate
        self._give = self._ask_device if parts.device else self._step_culture
        self._must_ask_again = self._link_was_lost = False

    def advance(self) -> None:
        loop, hosted, inbox = self._loop, self.hosted, self.inbox
        slice_end = 0.0
        while loop.state == "running" and not self.in_flight:
            if not (hosted.ready() if hosted else inbox.first):
                return None
            now = self._now()
            slice_end = slice_end or now + SLICE_S
            if self._recorder.behind:
                return self._advance_in(DISK_WAIT_S)
            if not self._clock.next_at <= now < slice_end:
                return self._advance_in(self._clock.next_at - now)
            try:
                pulses = self._take((hosted or inbox).take())
            except Refusal as refusal:
                self.refuse(self._game, refusal)
            else:
                self._give(pulses)
        return None

    def awaits(self, role: Role) -> bool:
        return self.in_flight if role == "device" else not (self.in_flight or self.inbox.first)

    def _ask_device(self, pulses: Pulses) -> None:
        assert self._device and self._loop.device
        self.in_flight, self._must_ask_again = True, False
        self._clock.open(self._now(), on_hardware=not self._loop.device.simulated)
        self._device.send(Stimulate(self._dish.window, pulses))

    def device_joined(self, window: int, stalled_at: float | None) -> None:
        self._must_ask_again = self._link_was_lost = self.in_flight

    def resume(self, first: bool) -> None:
        if self._must_ask_again:
            # The lost link may have delivered this window's pulses, and tissue must not get them
            # twice.
            self._ask_device(NO_PULSES)
        self.advance()

    def check_recording(self, report: DeviceRecording) -> None:
        self._loop.check_report(report)
        if not self.in_flight:
            raise Refusal("wrong_window", "window: in lockstep, wait for a `stimulate`")
        if report.window != (due := self._dish.window):
            raise Refusal("wrong_window", f"window: {due} is due, not {report.window}")

    def on_recording(self, report: DeviceRecording) -> None:
        whole = not self._link_was_lost
        self.in_flight = self._must_ask_again = self._link_was_lost = False
        self._loop.stopwatch.latencies_ms.add(self._clock.open_for_s(self._now()) * 1000)
        self._tell_game(self._loop.close_reported(report, whole))
        self.advance()
