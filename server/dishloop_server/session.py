"""A served session: whether its peers let it run, and where each window's frame goes."""

import asyncio
import logging
import time
from collections.abc import Callable
from typing import Any

from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.linked import LinkedLoop
from dishloop.messages import End, Frame
from dishloop.recording import Recorder
from dishloop.session.document import ENDED, State
from dishloop_server.audience import Audience
from dishloop_server.clocks import STALL_S
from dishloop_server.logs import log
from dishloop_server.seat import Seat
from dishloop_server.stepping.base import Parts, Stepper
from dishloop_server.stepping.lockstep import Lockstep
from dishloop_server.stepping.realtime import OnDevice, Simulated
from dishloop_server.timers import Timers

CHECK_EVERY_S = 0.05
STORE_EVERY_S = 0.5
STORE_EVERY_WINDOWS = 500


class Session:
    """Lives on the event loop. No method waits, so each one sees and leaves a whole state."""

    def __init__(self, loop: LinkedLoop, recorder: Recorder, timers: Timers) -> None:
        self.id, self.loop, self.recorder, self.timers = loop.id, loop, recorder, timers
        self.document = loop.document
        self.game = Seat("game") if loop.settings.game == "remote" else None
        self.device = Seat("device") if loop.settings.on_device else None
        self.rig: tuple[str | None, ...] | None = None
        """What tells the session's hardware from any other's."""
        self.audience = Audience()
        self.log = logging.LoggerAdapter(log, {"session": self.id})
        self.ended = asyncio.Event()
        self.awake_at = self._changed_at = self._stored_at = timers.now()
        """When the session last did anything."""
        self._excused_s = 0.0
        self._seats = [seat for seat in (self.device, self.game) if seat]
        parts = Parts(loop, self.game, self.device, recorder, timers, self.attempt, self._finish)
        real_time = OnDevice if self.device else Simulated
        self.stepper: Stepper = (Lockstep if loop.settings.clock == "lockstep" else real_time)(
            parts
        )
        loop.on_frame.append(self._store)

    @property
    def settings(self) -> Settings:
        return self.loop.settings

    @property
    def state(self) -> State:
        return self.loop.state

    def start(self) -> None:
        self.attempt(self.reassess)
        self.attempt(self._check_regularly)

    def change(self, changes: dict[str, Any]) -> None:
        """Apply a new label or speed."""
        self.loop.change(changes)
        self._announce()
        self.stepper.reschedule()

    def attempt(self, action: Callable[..., object], *arguments: Any) -> None:
        """Run an action, unless the session is over. If it breaks, only this session fails."""
        if self.loop.state in ENDED:
            return
        since, self.awake_at = self.awake_at, self.timers.now()
        try:
            if self.awake_at - since > CHECK_EVERY_S + STALL_S:
                self._note_stall(since, self.awake_at)
            action(*arguments)
        except DishloopError as error:
            self.end("failed", "failed", str(error)[:500])
        except Exception as error:
            self.log.exception("the session failed")
            self.end("failed", "failed", f"{type(error).__name__}: {error}"[:500])

    def _note_stall(self, since: float, now: float) -> None:
        """The peers are not to blame for time in which nothing was read."""
        self.stepper.stalled(since, now)
        self._excused_s += now - since
        for seat in self._seats:
            seat.heard_at = now

    def _store(self, frame: Frame) -> None:
        frame.wall_s = time.time()
        self.audience.history.append(frame)
        if frame.learned:
            self.audience.learned = frame.learned
        if self.recorder.write(frame) or (frame.window + 1) % STORE_EVERY_WINDOWS == 0:
            self.audience.trim()
            self.recorder.flush(self.document())

    def reassess(self) -> None:
        """Run if every peer is present, and pause if one is not."""
        loop, before = self.loop, self.loop.state
        loop.reason = absence = next((seat.absence for seat in self._seats if seat.absence), None)
        if absence and before == "running":
            loop.stopwatch.begin_pause(loop.dish.window, absence, loop.open_window())
            self._become("paused")
        elif not absence and before != "running":
            self._become("running")
            for seat in self._seats:
                seat.heard_at = self._changed_at
            self.stepper.resume(first=before == "waiting")

    def _finish(self) -> None:
        self.end("finished", "finished")

    def end(self, state: State, reason: str, detail: str | None = None) -> None:
        """Stop at once. Peers get `reason`, and the document gets `detail` if there is one."""
        if self.state in ENDED:
            return
        self.loop.reason = detail or reason
        self._become(state)
        self._end = End(reason)
        for seat in self._seats:
            for peer in filter(None, [seat.peer, *seat.undeclared]):
                peer.send(self._end)
                peer.close()
        self.ended.set()

    def dismiss_viewers(self) -> None:
        """Called once the recording is whole, since viewers go on to ask for it."""
        self.audience.dismiss(self.document(), self._end)

    def _become(self, state: State) -> None:
        loop, now = self.loop, self.timers.now()
        if loop.state == "paused":
            loop.stopwatch.end_pause(now - self._changed_at)
        loop.state, self._changed_at, self._excused_s = state, now, 0.0
        self.log.info(f"{state}: {loop.reason}" if loop.reason not in (None, state) else state)
        if state not in ENDED:
            self._announce()

    def _announce(self) -> None:
        document = self.document()
        self._stored_at = self.timers.now()
        self.recorder.flush(document)
        self.audience.publish(document)

    def _check_regularly(self) -> None:
        now = self.awake_at
        if self.recorder.error:
            return self.end("failed", "failed", self.recorder.error)
        if self.stepper.threaded_step and now - self.stepper.threaded_at > self.settings.wait_s:
            return self.end("failed", "failed", "the culture did not finish a window in `wait_s`")
        began_at = self.stepper.hosted and self.stepper.hosted.threaded_at
        if began_at and now - began_at > self.settings.wait_s:
            return self.end("failed", "failed", "the task did not finish a window in `wait_s`")
        self._watch_peers(now)
        if self.state in ENDED:
            return None
        if now - self._stored_at >= STORE_EVERY_S:
            self._announce()
        elif self.audience.viewers:
            self.audience.publish()
        self.timers.call_later(CHECK_EVERY_S, self.attempt, self._check_regularly)
        return None

    def _watch_peers(self, now: float) -> None:
        settings = self.settings
        if self.state != "running":
            # In lockstep a peer that is still connected may take its time.
            thinking = settings.clock == "lockstep" and all(seat.peer for seat in self._seats)
            limit_s = settings.wait_s if thinking or self.state == "waiting" else settings.grace_s
            if now - self._changed_at - self._excused_s > limit_s:
                self.end("interrupted", "timeout", f"after {limit_s:g} s, {self.loop.reason}")
            return
        for seat in self._seats:
            if not self.stepper.awaits(seat.role):
                seat.heard_at = now
            elif settings.clock == "lockstep" and seat is self.game:
                if now - seat.heard_at > settings.wait_s:
                    self.end("interrupted", "timeout", "the game made no move in `wait_s`")
            elif now - seat.heard_at > settings.silence_s + settings.window_ms / 1000:
                seat.absence = f"the {seat.role} is silent"
                self.reassess()
                return
