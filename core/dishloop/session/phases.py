"""A session's phases: where each begins, and which one is in force."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from dishloop.mea.feedback import Condition, windows_in


class Span(NamedTuple):
    """A phase, from window `start` up to window `stop`."""

    start: int
    stop: int
    condition: Condition
    swap_motor: bool


def spans(settings: Mapping[str, Any], windows: int) -> list[Span]:
    """List the phases that fill the first `windows`. The last phase lasts to the end."""
    phases = settings["phases"] or [{"condition": None, "swap_motor": False}]
    elapsed_s = accumulate((phase["seconds"] for phase in phases[:-1]), initial=0.0)
    starts = [min(windows_in(each * 1000, settings["window_ms"]), windows) for each in elapsed_s]
    return [
        Span(start, stop, phase["condition"] or settings["condition"], phase["swap_motor"])
        for phase, start, stop in zip(phases, starts, [*starts[1:], windows], strict=True)
        if start < stop
    ]


def conditions(settings: Mapping[str, Any], windows: int) -> list[Condition]:
    """List the conditions of the first `windows`, each once, in the order that they begin."""
    return list(dict.fromkeys(span.condition for span in spans(settings, max(windows, 1))))


class Schedule:
    """The condition and motor polarity in force. Call `enter` on reaching `next_change`."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self._spans, self.last_condition = spans, spans[-1].condition
        self.enter(0)

    def enter(self, window: int) -> None:
        """Move to the phase that holds `window`."""
        span = next(span for span in self._spans if window < span.stop)
        self.condition, self.polarity = span.condition, -1 if span.swap_motor else 1
        self.next_change = math.inf if span is self._spans[-1] else span.stop
