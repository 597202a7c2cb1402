"""A session's phases: where each begins, and which one is in force."""

import json
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from operator import itemgetter
from typing import Any, NamedTuple, get_args

from dishloop.mea.feedback import Condition, windows_in


class Span(NamedTuple):
    """A phase, from window `start` up to window `stop`."""

    start: int
    stop: int
    condition: Condition
    swap_motor: bool
    phase: int
    """Its place in the setting `phases`."""


def spans(settings: Mapping[str, Any], windows: int) -> list[Span]:
    """List the phases that fill the first `windows`. The last phase lasts to the end."""
    phases = settings["phases"] or [{"condition": None, "swap_motor": False}]
    elapsed_s = accumulate((phase["seconds"] for phase in phases[:-1]), initial=0.0)
    starts = [min(windows_in(each * 1000, settings["window_ms"]), windows) for each in elapsed_s]
    ends = pairwise([*starts, windows])
    return [
        Span(start, stop, phase["condition"] or settings["condition"], phase["swap_motor"], number)
        for number, (phase, (start, stop)) in enumerate(zip(phases, ends, strict=True))
        if start < stop
    ]


def conditions(settings: Mapping[str, Any], windows: int) -> list[Condition]:
    """List the conditions of the first `windows`, each once, in the order that they begin."""
    return list(dict.fromkeys(span.condition for span in spans(settings, max(windows, 1))))


def compared(settings: Mapping[str, Any], windows: int) -> list[Span]:
    """List the phases in which a study compares early with late: all those of one sort.

    Phases are of one sort if their condition and settings are the same. Of the sorts with the
    most feedback it is the longest, so that a baseline or an easier start is never "early".
    """
    sorts = defaultdict(list)
    for span in spans(settings, windows):
        phase = settings["phases"][span.phase] if settings["phases"] else {}
        changes = {key: group for key, group in phase.items() if group and isinstance(group, dict)}
        sorts[span.condition, span.swap_motor, json.dumps(changes, sort_keys=True)].append(span)
    return max(
        sorts.values(),
        key=lambda sort: (
            -get_args(Condition).index(sort[0].condition),
            sum(span.stop - span.start for span in sort),
        ),
    )


def early_windows(total_windows: int) -> int:
    """Count the windows of the early period, which is a session's first quarter."""
    return -(-total_windows // 4)


class PhaseCursor:
    """The phase in force. Call `enter` on reaching `next_change`."""

    def __init__(self, spans: Sequence[Span]) -> None:
        self.spans = spans
        self.enter(0)

    def enter(self, window: int) -> None:
        """Move to the phase that holds `window`."""
        self.span = span = self.spans[bisect_right(self.spans, window, key=itemgetter(0)) - 1]
        self.condition = span.condition
        self.next_change = math.inf if span is self.spans[-1] else span.stop
