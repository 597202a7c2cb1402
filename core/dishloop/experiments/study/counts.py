"""How many cultures a lab needs to show learning in tissue.

A dish can't be frozen, or be untaught twice. So the test has some cultures on the protocol and as
many others without informative feedback, and none is paired.
"""

import math
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, pairwise

import numpy as np
from scipy import special

from dishloop.experiments.study.effects import Parts, p_of
from dishloop.experiments.study.samples import Values
from dishloop.experiments.study.statistics import ALPHA, MAX_NEEDED, MIN_CULTURES, POWER, ROUNDING

Z = -float(special.ndtri(ALPHA / 2))
STUDIES, RESAMPLES, RESAMPLED_STUDIES, SIMULATED = 20_000, 200, 1000, 400
# A test of that many cultures is taken to be as a t-test's theory has it, and is not simulated.
MOST_SIMULATED = 2000
# A bootstrap of fewer cultures misses how much they can differ.
FEWEST_FOR_A_LIMIT = 8


class Count:
    """The `cultures` a group for 80% power, with its 95% interval. None is over `MAX_NEEDED`."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        effects = [effect for part in parts for effect in part]
        self._edges = list(pairwise(accumulate(map(len, parts), initial=0)))
        size = max(len(effect.baseline) for effect in effects if effect.baseline is not None)
        baselines = [np.zeros(size) if e.baseline is None else e.baseline for e in effects]
        # A row for each culture that has every value, and a column for each effect.
        self._sides = [
            side[~np.isnan(side).any(axis=1)]
            for side in (np.transpose([e.values for e in effects]), np.transpose(baselines))
        ]
        self.measured = min(map(len, self._sides))
        """The cultures a group that it is estimated from."""

    @cached_property
    def _noise(self) -> Values:
        """Draw each effect's error in many studies, in units of its standard error."""
        covariance = sum(
            np.cov(side.T) + ROUNDING**2 * np.eye(side.shape[1]) for side in self._sides
        )
        deviations = np.sqrt(np.diag(covariance))
        correlation = covariance / np.outer(deviations, deviations)
        rng = np.random.default_rng(0)
        return rng.multivariate_normal(0 * deviations, correlation, STUDIES, check_valid="ignore")

    def _sizes(self, sides: list[Values], studies: int) -> Values:
        """Return the fewest cultures with which each of many studies would show the claim.

        An effect of size d, with the error z, is found once z + d √n > Z. A t-test needs Z² / 2
        cultures more than that, by Guenther's correction, and down to half as many if two groups
        share the variance.
        """
        means = sides[0].mean(axis=0) - sides[1].mean(axis=0)
        each = np.array([side.var(axis=0, ddof=1) for side in sides]) + ROUNDING**2
        variances = each.sum(axis=0)
        sizes = (np.maximum(Z - self._noise[:studies], 0) / np.maximum(means, ROUNDING)) ** 2
        sizes = np.where(means > ROUNDING, sizes * variances, np.inf)
        sizes += Z**2 / 2 * ((each / variances) ** 2).sum(axis=0)
        sizes = np.stack([sizes[:, a:b].min(axis=1) for a, b in self._edges]).max(axis=0)
        return np.sort(np.maximum(sizes, MIN_CULTURES))

    @cached_property
    def _usual(self) -> Values:
        return self._sizes(self._sides, STUDIES)

    def _resampled(self) -> Values:
        """Give `_sizes` again for each bootstrap sample of the cultures."""
        rng = np.random.default_rng(0)
        samples = ([rng.choice(side, len(side)) for side in self._sides] for _ in range(RESAMPLES))
        return np.array([self._sizes(sides, RESAMPLED_STUDIES) for sides in samples])

    @cached_property
    def cultures(self) -> int | None:
        return _whole(self._usual[int(POWER * STUDIES)])

    @cached_property
    def interval(self) -> tuple[int | None, int | None]:
        counts = np.sort(self._resampled()[:, int(POWER * RESAMPLED_STUDIES)])
        tail = int(RESAMPLES * self._tail)
        high = _whole(counts[-1 - tail]) if self.measured >= FEWEST_FOR_A_LIMIT else None
        return _whole(min(counts[tail], self.cultures or math.inf)), high

    @property
    def _tail(self) -> float:
        """A percentile interval from few cultures is too narrow, by as much as z is beside t."""
        widened = special.stdtrit(self.measured - 1, ALPHA / 2)
        return float(special.ndtr(widened * math.sqrt(self.measured / (self.measured - 1))))

    def power(self, cultures: Values) -> tuple[Values, Values, Values]:
        """Return the power with each number of cultures a group, and the ends of its interval."""
        resampled = [sizes.searchsorted(cultures, "right") for sizes in self._resampled()]
        low, high = np.quantile(resampled, [self._tail, 1 - self._tail], axis=0) / RESAMPLED_STUDIES
        return self._usual.searchsorted(cultures, "right") / STUDIES, low, high

    def simulate(self, cultures: int) -> float:
        """Run the test itself on studies that are drawn from the cultures. Return its power."""
        rng, shown = np.random.default_rng(cultures), 0
        # Draws from a sample vary less than its population does, by Bessel's factor.
        sides = [
            (mean := side.mean(axis=0)) + (side - mean) * math.sqrt(len(side) / (len(side) - 1))
            for side in self._sides
        ]
        for _ in range(SIMULATED):
            columns = zip(*(rng.choice(side, cultures).T for side in sides), strict=True)
            parts = [
                [
                    replace(
                        e, values=own, baseline=None if e.baseline is None else other, pairs=None
                    )
                    for e, (own, other) in zip(part, columns, strict=False)
                ]
                for part in self._parts
            ]
            shown += p_of(parts) < ALPHA
        return shown / SIMULATED

    @cached_property
    def checks(self) -> dict[int, float]:
        """The simulated power at the count, at half of it and at twice it."""
        count = self.cultures or MAX_NEEDED
        sizes = {max(size, MIN_CULTURES) for size in (count // 2, count, 2 * count)}
        return {size: self.simulate(size) for size in sorted(sizes) if count <= MOST_SIMULATED}


def _whole(size: float) -> int | None:
    return math.ceil(size) if size <= MAX_NEEDED else None
