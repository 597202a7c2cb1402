"""What a worker does: run sessions, and boil each one down to a row."""

import statistics
import time
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from msgspec import Struct

from dishloop._support.version import __version__
from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.experiments.study import code
from dishloop.experiments.study.plan import Arm
from dishloop.experiments.study.watchdog import watched
from dishloop.experiments.study.yoked import play_each, trained_loops, yoked_loops
from dishloop.loop import Loop
from dishloop.session.document import Document
from dishloop.session.metrics import CURVE_BINS, Curve, Metrics, Scores

CURVE_POINTS = 12
METRICS = (
    *(f"{period}_{score}" for period in Metrics.model_fields for score in Scores.model_fields),
    "hit_rate_gain",
)


class Outcome(Struct):
    """A session's metrics and learning curve, or why it has none."""

    metrics: dict[str, int | float | None] = {}
    curve: list[float | None] = []
    error: str | None = None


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
    return outcome or Outcome(error=f"its culture hung: no window was done in hang_s, {hang_s:g} s")


def run_session(arm: Arm, seed: int, loops: list[Loop] | None = None) -> Outcome:
    """Its loops are put in `loops`, where another thread can see how far they have got."""
    loops = [] if loops is None else loops
    try:
        settings = Settings.parse(arm.settings | {"seed": seed})
        if _loaded_code(settings.culture["kind"]) != arm.code:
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
    metrics["hit_rate_gain"] = hit_rate_gain(document.curve)
    return Outcome(metrics, hit_rates(document.curve, CURVE_POINTS))


def hit_rates(curve: Curve, parts: int) -> list[float | None]:
    """Return the hit rate in each of some equal parts of a session."""
    width = CURVE_BINS // parts
    counts = (
        (sum(curve.hits[start : start + width]), sum(curve.misses[start : start + width]))
        for start in range(0, CURVE_BINS, width)
    )
    return [hits / (hits + misses) if hits + misses else None for hits, misses in counts]


def hit_rate_gain(curve: Curve) -> float | None:
    """Return the mean hit rate of the three late quarters, less that of the early one.

    A miss costs more time than a hit, which biases a hit rate, the more so the shorter its period.
    Quarters share that bias, where the whole late period would not.
    """
    early, *quarters = hit_rates(curve, 4)
    late = [rate for rate in quarters if rate is not None]
    return statistics.fmean(late) - early if late and early is not None else None
