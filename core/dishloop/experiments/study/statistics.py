"""Estimates, tests and power, for one value a session."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from dishloop.experiments.study.samples import Values, known

ALPHA = 0.05
POWER = 0.8
MIN_SESSIONS = 3
MAX_NEEDED = 100_000
# Scores that differ by less than this differ only by rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A mean over sessions, with its 95% interval. What the data cannot give is None.

    `d` is the mean over the standard deviation: Cohen's d_z, for paired differences. `p` is
    two-sided, against a mean of 0.
    """

    sessions: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    d: float | None = None
    p: float = 1.0


def estimate(values: Values) -> Estimate:
    """Apply Student's t to the sessions that have a value."""
    values = known(values)
    count = len(values)
    if not count:
        return Estimate(0)
    mean = float(values.mean())
    mean = mean if abs(mean) > ROUNDING else 0.0
    if count < MIN_SESSIONS:
        return Estimate(count, mean)
    if np.ptp(values) < ROUNDING:
        # t would be infinite, though a few sessions can well agree by chance. Count signs instead.
        p = float(stats.binomtest(count, count).pvalue) if mean else 1.0
        return Estimate(count, mean, p=p)
    deviation = float(values.std(ddof=1))
    error = deviation / math.sqrt(count)
    margin = float(stats.t.isf(ALPHA / 2, count - 1)) * error
    p = 2 * float(stats.t.sf(abs(mean) / error, count - 1))
    return Estimate(count, mean, mean - margin, mean + margin, mean / deviation, p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false claim is at most α, however they depend."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(p) for p in adjusted]


def power(d: float, sessions: int, alpha: float) -> float:
    """Return the chance that a two-sided paired t-test finds an effect of `d`, with its sign."""
    critical = stats.t.isf(alpha / 2, sessions - 1)
    return float(stats.nct.sf(critical, sessions - 1, abs(d) * math.sqrt(sessions)))


def sessions_needed(d: float | None, alpha: float = ALPHA) -> int | None:
    """Return the fewest sessions that give 80% power, or None if that is over `MAX_NEEDED`."""
    if not d:
        return None
    # The normal approximation is a lower bound, and t never needs 30 sessions more.
    least = int(((stats.norm.isf(alpha / 2) + stats.norm.ppf(POWER)) / d) ** 2)
    if least > MAX_NEEDED:
        return None
    counts = range(max(least, MIN_SESSIONS), least + 32)
    return counts[0] + bisect_left(counts, POWER, key=lambda count: power(d, count, alpha))
