"""A task's own scores, such as an episode's length, kept in constant memory."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from dishloop.errors import Refusal
from dishloop.messages import Scores
from dishloop.session.metrics import CURVE_BINS, RallyMetrics, curve_bin

MAX_SCORES = 16
MAX_VALUE = 1e100
# A name becomes part of a column's, and of an NWB series'.
NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,39}")


class Score(BaseModel):
    """One score over a session. `all`, `early` and `late` are means, and null if there is no value.

    `counts` and `sums` are of its values in each of the learning curve's slices.
    """

    all: float
    early: float | None
    late: float | None
    lowest: float
    highest: float
    counts: list[int]
    sums: list[float]


def mean(sums: Sequence[float], counts: Sequence[int]) -> float | None:
    return sum(sums) / count if (count := sum(counts)) else None


class ScoreSummaries:
    def __init__(self, total_windows: int, main: str | None = None) -> None:
        self._main = main
        self._total_windows = total_windows
        self._counts: dict[str, list[int]] = {}
        self._sums: dict[str, list[float]] = {}
        self._ranges: dict[str, tuple[float, float]] = {}

    def check(self, scores: Scores) -> None:
        """Refuse scores that could not be kept."""
        if len(scores.keys() | self._counts.keys()) > MAX_SCORES:
            raise Refusal("too_large", f"scores: a session may have {MAX_SCORES}")
        for name, value in scores.items():
            if name not in self._counts:
                _check_name(name)
            if not abs(value) <= MAX_VALUE:
                raise Refusal("bad_message", f"scores.{name} must be within ±{MAX_VALUE:g}")

    def add(self, scores: Scores, window: int) -> None:
        place = curve_bin(window, self._total_windows)
        for name, value in scores.items():
            if name not in self._counts:
                self._ranges[name], self._sums[name] = (value, value), [0.0] * CURVE_BINS
                self._counts[name] = [0] * CURVE_BINS
            lowest, highest = self._ranges[name]
            self._ranges[name] = min(lowest, value), max(highest, value)
            self._sums[name][place] += value
            self._counts[name][place] += 1

    def scores(self) -> dict[str, Score]:
        """Summarise each score, the main one first and the rest in the order that they came."""
        early, found = CURVE_BINS // 4, {}
        # A recorder's thread may ask while a first value is being added.
        for name, live_counts in sorted(
            [*self._counts.items()], key=lambda each: each[0] != self._main
        ):
            counts, sums = live_counts[:], self._sums[name][:]
            if (overall := mean(sums, counts)) is not None:
                found[name] = Score(
                    all=overall,
                    early=mean(sums[:early], counts[:early]),
                    late=mean(sums[early:], counts[early:]),
                    lowest=self._ranges[name][0],
                    highest=self._ranges[name][1],
                    counts=counts,
                    sums=sums,
                )
        return found


def _check_name(name: str) -> None:
    if not NAME.fullmatch(name):
        rule = "a letter, and then up to 39 letters, digits and underscores"
        raise Refusal("bad_message", f"scores: the name {name[:50]!r} must be {rule}")
    if name in RallyMetrics.model_fields:
        raise Refusal("bad_message", f"scores: {name} is one of the dish's metrics, so rename it")
