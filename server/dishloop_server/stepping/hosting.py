"""Running a hosted task: on the event loop while it is quick, and otherwise in a thread."""

import asyncio
from collections import deque
from collections.abc import Callable

from dishloop.errors import DishloopError
from dishloop.messages import Game, Recording, Stimulate
from dishloop_server.limits import MAX_QUEUED_MESSAGES
from dishloop_server.stepping.slowness import Slowness
from dishloop_server.timers import Timers


class HostedTask:
    """Give it each recording with `observe`, and `take` its answer once it is `ready`."""

    def __init__(
        self,
        task: Game,
        known_quick: bool,
        timers: Timers,
        attempt: Callable[..., None],
        advance: Callable[[], None],
    ) -> None:
        """`advance` is called, through `attempt`, when a thread has brought an answer."""
        self._task, self._timers, self._attempt, self._advance = task, timers, attempt, advance
        self._slowness = Slowness(timers.now, known_quick)
        self._unanswered: deque[Recording | None] = deque([None])
        self._answers: deque[Stimulate] = deque()
        self.observe, self.take = self._unanswered.append, self._answers.popleft
        self.threaded_at: float | None = None
        """When the thread that it is running in began, if it is."""

    def ready(self) -> bool:
        """Set it to work on any recording that waits, and say whether an answer is there."""
        # Only a device's windows go on without it.
        if len(self._unanswered) > MAX_QUEUED_MESSAGES:
            raise DishloopError(f"the task fell {MAX_QUEUED_MESSAGES} windows behind the device")
        while self._unanswered and self.threaded_at is None:
            recording = self._unanswered.popleft()
            if self._slowness.needs_thread:
                self.threaded_at = self._timers.now()
                answer = self._timers.in_thread(self._slowness.timed, self._answer, recording)
                answer.add_done_callback(lambda done: self._attempt(self._take_answer, done))
            else:
                self._answers.append(self._slowness.timed(self._answer, recording))
        return bool(self._answers)

    def _answer(self, recording: Recording | None) -> Stimulate:
        if recording is None:
            return self._task.stimulate(0)
        self._task.observe(recording)
        return self._task.stimulate(recording.window + 1)

    def _take_answer(self, answer: asyncio.Future[Stimulate]) -> None:
        self.threaded_at = None
        self._answers.append(answer.result())
        self._advance()
