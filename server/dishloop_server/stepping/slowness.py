"""Telling when a culture or a task is too slow to run on the event loop that sessions share."""

from collections.abc import Callable

# What keeps taking longer than its fair step moves to a thread, until it speeds up.
FAIR_STEP_S = 0.001
PATIENCE_S = 0.05


class Slowness:
    def __init__(
        self, now: Callable[[], float], known_quick: bool, known_slow: bool = False
    ) -> None:
        """Other people's code has to show that it is quick before it may run on the event loop.

        What is `known_slow`, if only in some windows, never may.
        """
        self._now, self._known_slow = now, known_slow
        self._overrun_s = 0.0 if known_quick else 2 * PATIENCE_S
        self.needs_thread = known_slow or not known_quick

    def timed[A, R](self, work: Callable[[A], R], argument: A) -> R:
        start = self._now()
        result = work(argument)
        overrun_s = self._overrun_s + self._now() - start - FAIR_STEP_S
        self._overrun_s = min(overrun_s, 2 * PATIENCE_S) if overrun_s > 0 else 0.0
        self.needs_thread = self._known_slow or overrun_s >= PATIENCE_S
        return result
