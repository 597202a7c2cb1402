"""Differences with one value a culture, and the claims that are made of them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from dishloop.experiments.study.samples import Group, Sample, Values, means_by
from dishloop.experiments.study.statistics import ALPHA, Estimate, cultures_needed, estimate

Kind = Literal[
    "learns",
    "passes the test for tissue",
    "beats controls",
    "beats yoked",
    "improves within sessions",
    "improves across days",
    "differs",
]


@dataclass(eq=False)
class Effect:
    """A difference in the tested score, above 0 if better: in `group`, or over the `other`.

    It is the mean of `values`, less that of any `baseline`. Each holds a value for each culture of
    a sample. `pairs` has the places in both of the cultures to pair, if they are paired.
    """

    group: Group
    measure: str
    values: Values
    baseline: Values | None = None
    pairs: tuple[list[int], list[int]] | None = None
    other: Group | None = None
    claims: int = 1
    """How many claims are corrected together with the one that it is part of."""

    @cached_property
    def estimate(self) -> Estimate:
        if self.pairs and self.baseline is not None:
            return estimate(self.values[self.pairs[0]] - self.baseline[self.pairs[1]])
        return estimate(self.values, self.baseline)

    @property
    def wrong_way(self) -> bool:
        """Whether no number of cultures would make this a sign of learning."""
        return self.other is None and (self.estimate.mean or 0) <= 0

    @property
    def p(self) -> float:
        return 1.0 if self.wrong_way else self.estimate.p

    @cached_property
    def needed(self) -> int | None:
        """The cultures that give this difference alone 80% power. A claim may need many more."""
        return None if self.wrong_way else cultures_needed(self.estimate.d)

    @cached_property
    def needed_corrected(self) -> int | None:
        """The same, at the strictest level that Holm's method may set."""
        return None if self.wrong_way else cultures_needed(self.estimate.d, ALPHA / self.claims)


Parts = Sequence[Sequence[Effect]]
"""What a claim needs: all of its parts, and any one effect of each."""


def p_of(parts: Parts) -> float:
    """Return the weakest part's p-value: an intersection-union test.

    That is valid if any one part is a valid test of the claim, so the others need no correction.
    """
    return max(min(effect.p for effect in part) for part in parts)


@dataclass
class Claim:
    kind: Kind
    parts: Parts
    p_corrected: float = 1.0

    @property
    def effects(self) -> list[Effect]:
        return [effect for part in self.parts for effect in part]

    @property
    def group(self) -> Group:
        return self.parts[0][0].group

    @property
    def other(self) -> Group | None:
        return self.parts[0][0].other

    @property
    def p(self) -> float:
        return p_of(self.parts)

    @property
    def cultures(self) -> int:
        """How many cultures a side its thinnest part has."""
        return min(max(effect.estimate.cultures for effect in part) for part in self.parts)

    @property
    def shown(self) -> bool:
        return self.p_corrected < ALPHA


def lead(
    group: Group, measure: str, samples: tuple[Sample, Sample], of: Callable[[Sample], Values]
) -> Effect:
    """Measure one sample's lead over another, in a value `of` each session.

    Cultures may drift from session to session. So only days and sessions that both have are used,
    each as its distance from the mean of both.
    """
    values = [of(sample) for sample in samples]
    slots = np.concatenate([np.c_[sample.day, sample.session] for sample in samples])
    distinct, numbers = np.unique(slots, axis=0, return_inverse=True)
    labels = np.split(numbers.ravel(), [len(values[0])])
    one, other = (means_by(*side, len(distinct)) for side in zip(labels, values, strict=True))
    pooled = means_by(numbers.ravel(), np.concatenate(values), len(distinct))
    pooled[np.isnan(one + other)] = np.nan
    own, baseline = (
        sample.by_culture(value - pooled[label])
        for sample, value, label in zip(samples, values, labels, strict=True)
    )
    return between(group, measure, samples, own, baseline)


def between(
    group: Group, measure: str, samples: tuple[Sample, Sample], own: Values, baseline: Values
) -> Effect:
    """Pair the cultures that are in both samples if most are. Otherwise count those only once."""
    places = {culture: place for place, culture in enumerate(samples[1].cultures)}
    shared = {at: places[name] for at, name in enumerate(samples[0].cultures) if name in places}
    if 2 * len(shared) > min(len(own), len(baseline)):
        return Effect(group, measure, own, baseline, (list(shared), list(shared.values())))
    baseline = baseline.copy()
    baseline[list(shared.values())] = np.nan
    return Effect(group, measure, own, baseline)
