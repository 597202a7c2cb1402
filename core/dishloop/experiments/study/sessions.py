"""What a worker does: run sessions, and boil each one down to a row."""

import statistics
import time
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from dishloop import plugins
from dishloop._support.version import __version__
from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.experiments.study import code
from dishloop.experiments.study.plan import Arm
from dishloop.experiments.study.watchdog import watched
from dishloop.experiments.study.yoked import play_each, trained_loops, yoked_loops
from dishloop.loop import Loop
from dishloop.session.document import Document
from dishloop.session.metrics import CURVE_BINS, Metrics, RallyMetrics
from dishloop.session.scores import mean

CURVE_POINTS = 12
METRICS = (
    *(
        f"{period}_{score}"
        for period in Metrics.model_fields
        for score in RallyMetrics.model_fields
    ),
    "hit_rate_gain",
)


class Outcome(Struct):
    """A session's metrics and learning curves, or why it has none.

    `curve` is of the hit rate, and `score_curves` are of the task's own scores.
    """

    metrics: dict[str, int | float | None] = {}
    curve: list[float | None] = []
    error: str | None = None
    score_curves: dict[str, list[float | None]] = {}


class Batch(NamedTuple):
    """Some of an arm's sessions, sent to a worker together because each alone is too short."""

    arm: Arm
    seeds: Sequence[int]


def run_batch(batch: Batch, version: str, hang_s: float) -> tuple[list[Outcome], float]:
    """Return an outcome for each seed, and the seconds that they took."""
    if version != __version__:
        raise DishloopError(f"a worker has dishloop {__version__}, but this is {version}")
    start = time.perf_counter()
    outcomes = [_run_watched(batch.arm, seed, hang_s) for seed in batch.seeds]
    return outcomes, time.perf_counter() - start


def _run_watched(arm: Arm, seed: int, hang_s: float) -> Outcome:
    loops: list[Loop] = []
    outcome = watched(
        lambda: run_session(arm, seed, loops), lambda: [loop.dish.window for loop in loops], hang_s
    )
    return outcome or Outcome(
        error=f"its culture or task hung: no window was done in hang_s, {hang_s:g} s"
    )


def run_session(arm: Arm, seed: int, loops: list[Loop] | None = None) -> Outcome:
    """Its loops are put in `loops`, where another thread can see how far they have got."""
    loops = [] if loops is None else loops
    try:
        with plugins.modules_used() as modules:
            settings = Settings.parse(arm.settings | {"seed": seed})
        if _loaded_code(frozenset(modules)) != arm.code:
            raise DishloopError(
                "its worker runs other code for the plug-in than the study began with: give every "
                "worker the same, and start them again"
            )
        if arm.procedure == "session":
            loops.append(Loop(settings))
        else:
            make_loops = yoked_loops if arm.procedure == "yoked" else trained_loops
            loops += make_loops(settings, arm.test_seconds)
        return summarise(play_each(loops))
    except (Exception, SystemExit) as error:
        return Outcome(error=one_line(error))


# A process keeps the code that it first imported, however the files change.
_loaded_code = cache(code.digest)


def one_line(error: BaseException) -> str:
    text = str(error) if isinstance(error, DishloopError) else f"{type(error).__name__}: {error}"
    return " ".join(text.encode(errors="replace").decode().split())[:300]


def summarise(document: Document) -> Outcome:
    metrics = {
        f"{period}_{score}": value for period, scores in document.metrics for score, value in scores
    }
    hits, misses = document.curve.hits, document.curve.misses
    events = [sum(pair) for pair in zip(hits, misses, strict=True)]
    metrics["hit_rate_gain"], curves = gain(hits, events), {}
    for name, score in document.scores.items():
        values = (score.all, score.early, score.late, gain(score.sums, score.counts))
        metrics |= zip(columns_of(name), values, strict=True)
        curves[name] = means(score.sums, score.counts, CURVE_POINTS)
    return Outcome(metrics, means(hits, events, CURVE_POINTS), score_curves=curves)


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
