"""What every stepper has: the game's side, one timer, and a way to step a simulated culture."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

from dishloop.errors import DishloopError, Refusal
from dishloop.linked import LinkedLoop
from dishloop.messages import DeviceRecording, Pulses, Recording, Spikes
from dishloop.plugins import is_built_in
from dishloop.recording import Recorder
from dishloop_server.inbox import Inbox
from dishloop_server.seat import Role, Seat
from dishloop_server.stepping.hosting import HostedTask
from dishloop_server.stepping.slowness import Slowness
from dishloop_server.timers import Timers

# A session that could run on gives the others their turn after this long.
SLICE_S = 0.0005
QUICK_TASKS = ("pong", "cartpole", "respond", "sweep")


class Parts(NamedTuple):
    """All that a stepper may use. A hosted game has no seat, nor has a simulated culture."""

    loop: LinkedLoop
    game: Seat | None
    device: Seat | None
    recorder: Recorder
    timers: Timers
    attempt: Callable[..., None]
    """Runs an action that a timer or a thread brings, and fails the session if it raises."""
    finish: Callable[[], None]
    """Is called after the last window."""


class Stepper(ABC):
    def __init__(self, parts: Parts) -> None:
        self._loop, self._game, self._device, self._recorder, self._timers, *_ = parts
        self._attempt, self._finish, self._now = parts.attempt, parts.finish, parts.timers.now
        self._dish = parts.loop.dish
        self.hosted = None
        if task := parts.loop.task:
            quick = parts.loop.settings.task["kind"] in QUICK_TASKS
            self.hosted = HostedTask(task, quick, parts.timers, parts.attempt, self.advance)
        self.inbox = Inbox()
        self.in_flight = False
        """Whether the culture has this window's pulses, and has not yet answered."""
        self.threaded_step: asyncio.Future[Spikes] | None = None
        self.threaded_at = 0.0
        self._timer: asyncio.Handle | None = None
        culture = parts.loop.culture
        slow = getattr(culture, "slow", False) is True
        self._slowness = Slowness(self._now, is_built_in(culture), slow)

    @abstractmethod
    def advance(self) -> None:
        """Do whatever is due."""

    @abstractmethod
    def awaits(self, role: Role) -> bool:
        """Say whether a peer owes a message. Only then can it be silent."""

    def resume(self, first: bool) -> None:
        """The session has begun to run, for the `first` time or after a pause."""
        self.advance()

    def stalled(self, since: float, now: float) -> None:  # noqa: B027 (lockstep just goes on)
        """The server has done nothing from `since` until `now`."""

    def game_joined(self) -> int:
        """Return the window that a new game must send next."""
        self.inbox.clear()
        return self._dish.window + self.in_flight

    def device_joined(self, window: int, stalled_at: float | None) -> None:
        """Take a device whose `hello` named `window`. Its declaration may have met a stall."""
        raise NotImplementedError

    def check_recording(self, report: DeviceRecording) -> None:
        """Refuse a device's recording that is malformed or not due."""
        raise NotImplementedError

    def on_recording(self, report: DeviceRecording) -> None:
        """Take a recording that has been checked."""
        raise NotImplementedError

    def refuse(self, seat: Seat | None, refusal: Refusal) -> None:
        """Answer a peer's bad message. The hosted game has no seat, and may make no mistake."""
        if seat is None:
            raise DishloopError(f"the task's message was refused: {refusal}")
        self._loop.stopwatch.refused_messages += 1
        if seat.peer:
            seat.peer.refuse(refusal)

    def reschedule(self) -> None:
        """Drop the timer and look again, as after a change of speed."""
        if self._timer:
            self._timer.cancel()
        self._on_timer()

    def _advance_in(self, delay_s: float) -> None:
        self._timer = self._timer or self._timers.call_later(delay_s, self._on_timer)

    def _on_timer(self) -> None:
        self._timer = None
        self._attempt(self.advance)

    def _tell_game(self, recording: Recording) -> None:
        game = self._game
        if self.hosted:
            self.hosted.observe(recording)
        elif game and game.peer and recording.window >= game.first_window:
            game.peer.send(recording)
        if self._dish.window == self._dish.total_windows:
            self._finish()

    def _step_culture(self, pulses: Pulses) -> None:
        """Step a simulated culture and close the window: now, or when its thread is done."""
        timed, loop = self._slowness.timed, self._loop
        if not self._slowness.needs_thread:
            self._tell_game(loop.close_window(timed(loop.step_culture, pulses), pulses))
            return
        self.in_flight, self.threaded_at = True, self._now()
        self.threaded_step = step = self._timers.in_thread(timed, loop.step_culture, pulses)
        step.add_done_callback(lambda _: self._attempt(self._take_step, step, pulses))

    def _take_step(self, step: asyncio.Future[Spikes], pulses: Pulses) -> None:
        self.in_flight, self.threaded_step = False, None
        self._tell_game(self._loop.close_window(step.result(), pulses))
        self.advance()
