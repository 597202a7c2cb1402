"""What a study keeps of a session, whether it was simulated or recorded."""

import statistics
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any, NamedTuple

from msgspec import Struct

from dishloop.errors import DishloopError
from dishloop.experiments.study.motor import MotorFiring
from dishloop.messages import Event, Scores
from dishloop.session import phases
from dishloop.session.document import Document
from dishloop.session.metrics import CURVE_BINS, Curve, Metrics, RallyMetrics, Scoreboard
from dishloop.session.scores import Score, ScoreSummaries, mean

CURVE_POINTS = 12
METRICS = (
    *(
        f"{period}_{score}"
        for period in Metrics.model_fields
        for score in RallyMetrics.model_fields
    ),
    "hit_rate_gain",
)

Stretches = tuple[tuple[int, int], ...]
"""Parts of a session, each from a window up to another."""


class Tested(NamedTuple):
    """The score that a study's claims are about."""

    name: str = "hit_rate"
    lower_is_better: bool = False

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")


def tested_score(task: Any, score: str | None, lower_is_better: bool | None) -> Tested:
    """Return the score that the user chose, or else that of the task's class, or the hit rate."""
    usual = Tested(
        getattr(task, "score", None) or "hit_rate", getattr(task, "lower_is_better", False)
    )
    tested = usual if score in (None, usual.name) else Tested(score or "")
    if tested.name in RallyMetrics.model_fields and tested.name != "hit_rate":
        raise DishloopError(f"score: {tested.name} depends on a period's length, so test hit_rate")
    return tested if lower_is_better is None else tested._replace(lower_is_better=lower_is_better)


class Outcome(Struct):
    """A session's metrics and learning curves, or why it has none.

    `curve` is of the hit rate, and `score_curves` are of the task's own scores. `firing` is from
    the start and from the end of the compared phases.
    """

    metrics: dict[str, int | float | None] = {}
    curve: list[float | None] = []
    error: str | None = None
    score_curves: dict[str, list[float | None]] = {}
    firing: list[MotorFiring] = []
    day: int = 1
    session: int = 1


def compared_stretches(settings: Mapping[str, Any], windows: int) -> Stretches:
    """Return the stretches in which early is compared with late, with neighbours joined."""
    stretches: list[tuple[int, int]] = []
    for start, stop, *_ in phases.compared(settings, windows):
        follows = stretches and stretches[-1][1] == start
        stretches.append((stretches.pop()[0] if follows else start, stop))
    return tuple(stretches)


class Compared:
    """Scores some stretches of a session as if they were all of it."""

    def __init__(self, stretches: Stretches, window_ms: float) -> None:
        self._stretches = stretches
        self._starts = [start for start, _ in stretches]
        *self._before, windows = accumulate((b - a for a, b in stretches), initial=0)
        self.scoreboard, self.summaries = Scoreboard(windows, window_ms), ScoreSummaries(windows)

    def add(self, window: int, event: Event | None, scores: Scores | None) -> None:
        place = bisect_right(self._starts, window) - 1
        if place >= 0 and window < self._stretches[place][1]:
            window += self._before[place] - self._starts[place]
            if event:
                self.scoreboard.add(event, window)
            if scores:
                self.summaries.add(scores, window)


def summarise(document: Document, compared: Compared | None = None) -> Outcome:
    """Take early, late and the gains from what was `compared`, or else from the whole session."""
    periods, curve, scores = document.metrics, document.curve, document.scores
    if compared:
        periods = compared.scoreboard.metrics().model_copy(update={"all": periods.all})
        curve, scores = compared.scoreboard.curve(), compared.summaries.scores()
    metrics = {f"{period}_{score}": value for period, found in periods for score, value in found}
    metrics["hit_rate_gain"], curves = gain(curve.hits, _events(curve)), {}
    for name, whole in document.scores.items():
        metrics |= zip(columns_of(name), (whole.all, *_periods(scores.get(name))), strict=True)
        curves[name] = means(whole.sums, whole.counts, CURVE_POINTS)
    hit_rates = means(document.curve.hits, _events(document.curve), CURVE_POINTS)
    return Outcome(metrics, hit_rates, score_curves=curves)


def _events(curve: Curve) -> list[int]:
    return [sum(pair) for pair in zip(curve.hits, curve.misses, strict=True)]


def _periods(score: Score | None) -> tuple[float | None, ...]:
    return (score.early, score.late, gain(score.sums, score.counts)) if score else (None,) * 3


def columns_of(score: str) -> tuple[str, ...]:
    """Name the metrics that one of a task's own scores gives."""
    return f"all_{score}", f"early_{score}", f"late_{score}", f"{score}_gain"


def means(sums: Sequence[float], counts: Sequence[int], parts: int) -> list[float | None]:
    """Return a score's mean in each of some equal parts of a session."""
    width = CURVE_BINS // parts
    return [
        mean(sums[at : at + width], counts[at : at + width]) for at in range(0, CURVE_BINS, width)
    ]


def gain(sums: Sequence[float], counts: Sequence[int]) -> float | None:
    """Return the mean of a score's three late quarters, less its early one.

    A miss costs more time than a hit, which biases a hit rate, the more so the shorter its period.
    Quarters share that bias, where the whole late period would not.
    """
    early, *quarters = means(sums, counts, 4)
    late = [value for value in quarters if value is not None]
    return statistics.fmean(late) - early if late and early is not None else None
