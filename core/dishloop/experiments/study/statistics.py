"""Estimates and tests, for one value a culture."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from dishloop.experiments.study.samples import Values, known

ALPHA = 0.05
POWER = 0.8
MIN_CULTURES = 3
MAX_NEEDED = 100_000
# Scores that differ by less than this differ only by rounding.
ROUNDING = 1e-9


@dataclass(frozen=True)
class Estimate:
    """A mean over cultures, with its 95% interval. What the data cannot give is None.

    `d` is the mean over the standard deviation of one difference: Cohen's d_z, if they are paired.
    `p` is two-sided, against a mean of 0.
    """

    cultures: int
    mean: float | None = None
    low: float | None = None
    high: float | None = None
    d: float | None = None
    p: float = 1.0


def estimate(values: Values, others: Values | None = None) -> Estimate:
    """Apply Student's t to the cultures that have a value, or Welch's to their lead over others."""
    sides = [known(values)] if others is None else [known(values), -known(others)]
    counts = [len(side) for side in sides]
    if not (fewest := min(counts)):
        return Estimate(0)
    mean = sum(float(side.mean()) for side in sides)
    mean = mean if abs(mean) > ROUNDING else 0.0
    if fewest < MIN_CULTURES:
        return Estimate(fewest, mean)
    variances = [float(side.var(ddof=1)) for side in sides]
    if max(variances) < ROUNDING**2:
        # t would be infinite, though a few cultures can well agree by chance. So count the equally
        # likely ways to give them signs, or to split them in two.
        ways = 2**fewest if others is None else math.comb(sum(counts), fewest)
        return Estimate(fewest, mean, p=2 / ways if mean else 1.0)
    shares = [variance / count for variance, count in zip(variances, counts, strict=True)]
    error = math.sqrt(sum(shares))
    freedom = 1 / sum((s / error**2) ** 2 / (n - 1) for s, n in zip(shares, counts, strict=True))
    margin = -float(special.stdtrit(freedom, ALPHA / 2)) * error
    p = 2 * float(special.stdtr(freedom, -abs(mean) / error))
    return Estimate(fewest, mean, mean - margin, mean + margin, mean / math.sqrt(sum(variances)), p)


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values so that the chance of any false claim is at most α, however they depend."""
    order = np.argsort(p_values, kind="stable")
    scaled = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return [float(p) for p in adjusted]


def power(d: float, cultures: int, alpha: float) -> float:
    """Return the chance that a two-sided paired t-test finds an effect of `d`, with its sign."""
    critical = stats.t.isf(alpha / 2, cultures - 1)
    return float(stats.nct.sf(critical, cultures - 1, abs(d) * math.sqrt(cultures)))


def cultures_needed(d: float | None, alpha: float = ALPHA) -> int | None:
    """Return the fewest that give one t-test 80% power, or None if that is over `MAX_NEEDED`."""
    if not d:
        return None
    # The normal approximation is a lower bound, and t never needs 30 cultures more.
    least = int(((stats.norm.isf(alpha / 2) + stats.norm.ppf(POWER)) / d) ** 2)
    if least > MAX_NEEDED:
        return None
    counts = range(max(least, MIN_CULTURES), least + 32)
    return counts[0] + bisect_left(counts, POWER, key=lambda count: power(d, count, alpha))
