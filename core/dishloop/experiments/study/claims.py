"""Everything that a study can claim, tested as one family.

Groups and controls share their seeds, and so their tasks' random numbers: comparisons are paired.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from dishloop.experiments.study.plan import BASELINES, Group, Study
from dishloop.experiments.study.samples import Sample, Values
from dishloop.experiments.study.statistics import (
    ALPHA,
    MIN_SESSIONS,
    Estimate,
    estimate,
    holm,
    sessions_needed,
)

ALL_PAIRS_UP_TO = 6

Kind = Literal["learns", "improves", "beats controls", "beats yoked", "differs"]

FINDINGS: dict[Kind, str] = {
    "learns": "Learned: it improved, and it beat both controls.",
    "improves": "Improved more than the controls did, but was not shown to beat both.",
    "beats controls": "Beat both controls. Any learning was too early or too slight to show.",
}


@dataclass
class Effect:
    """A difference in the tested score, above 0 if better: within `group`, or over `other`."""

    group: Group
    other: Group | None
    measure: str
    estimate: Estimate
    claims: int = 1
    """How many claims the whole study tests."""

    @property
    def wrong_way(self) -> bool:
        """Whether no number of sessions would make this a sign of learning."""
        return self.other is None and (self.estimate.mean or 0) <= 0

    @cached_property
    def needed(self) -> int | None:
        """The sessions a group that give this test alone 80% power."""
        return None if self.wrong_way else sessions_needed(self.estimate.d)

    @cached_property
    def needed_corrected(self) -> int | None:
        """The same, at the strictest level that Holm's method may set."""
        return None if self.wrong_way else sessions_needed(self.estimate.d, ALPHA / self.claims)


@dataclass
class Claim:
    """A statement that holds only if all its `effects` do."""

    kind: Kind
    effects: Sequence[Effect]
    p_corrected: float = 1.0

    @property
    def group(self) -> Group:
        return self.effects[0].group

    @property
    def other(self) -> Group | None:
        return self.effects[0].other

    @property
    def p(self) -> float:
        """The weakest part's p-value: an intersection-union test."""
        return max(1.0 if effect.wrong_way else effect.estimate.p for effect in self.effects)

    @property
    def shown(self) -> bool:
        return self.p_corrected < ALPHA


class Findings:
    """A study's `effects`, the `claims` made of them, and the `verdict`."""

    def __init__(self, study: Study, samples: Mapping[str, Sample]) -> None:
        self._study = study
        self._samples = samples
        self.effects: list[Effect] = []
        self.claims = [claim for group in study.groups for claim in self._about(group)]
        for first, second in neighbours(study.groups):
            if (tested := first.arm.tested) != second.arm.tested:
                continue
            late = [samples[group.arm.key].merit("late_{}") for group in (second, first)]
            effect = self._measure(second, f"late {tested.words}", late[0] - late[1], first)
            self.claims.append(Claim("differs", [effect]))
        for claim, p in zip(self.claims, holm([claim.p for claim in self.claims]), strict=True):
            claim.p_corrected = p
        for effect in self.effects:
            effect.claims = max(len(self.claims), 1)
        self._shown = {(claim.group.number, claim.kind) for claim in self.claims if claim.shown}

    def _measure(
        self, group: Group, measure: str, differences: Values, other: Group | None = None
    ) -> Effect:
        self.effects.append(Effect(group, other, measure, estimate(differences)))
        return self.effects[-1]

    def _about(self, group: Group) -> Iterator[Claim]:
        own, words = self._samples[group.arm.key], group.arm.tested.words
        controls = {name: self._samples[arm.key] for name, arm in group.controls.items()}

        def over_baselines(name: str, measure: str) -> list[Effect]:
            leads = {kind: own.merit(measure) - controls[kind].merit(measure) for kind in BASELINES}
            return [self._measure(group, f"{name} over {kind}", leads[kind]) for kind in leads]

        # A gain alone is never a claim. Every session opens in the same way, which makes even a
        # parked culture's first quarter differ from the others.
        gain = self._measure(group, "gain", own.merit("{}_gain"))
        if self._study.file.controls:
            gains = over_baselines("gain", "{}_gain")
            leads = over_baselines(f"late {words}", "late_{}")
            yield Claim("learns", [gain, *leads])
            yield Claim("improves", [gain, *gains])
            yield Claim("beats controls", leads)
        if self._study.file.yoked:
            lead = controls["trained"].merit("all_{}") - controls["yoked"].merit("all_{}")
            yield Claim("beats yoked", [self._measure(group, f"test {words} over yoked", lead)])

    def about(self, group: Group) -> str:
        """Say in a sentence or two what was shown of a group."""
        texts = [text for kind, text in FINDINGS.items() if (group.number, kind) in self._shown]
        finding = texts[0] if texts else "No learning shown."
        if not self._study.file.controls:
            finding = "Not tested against controls."
        if (group.number, "beats yoked") in self._shown:
            finding += " It did better than its yoked control."
        return finding

    @property
    def verdict(self) -> str:
        if all(effect.estimate.sessions < MIN_SESSIONS for effect in self.effects):
            return self._too_little_data()
        if not self.claims:
            return "Nothing was tested: the study has one group and no controls."
        if not self._shown:
            return "No effect was shown."
        groups = self._study.groups
        learned = sum((group.number, "learns") in self._shown for group in groups)
        partly = len({number for number, kind in self._shown if kind in FINDINGS}) - learned
        parts = ["Learning was not shown." if self._study.file.controls else ""]
        if learned:
            parts = [f"Learning was shown{_among(learned, len(groups))}."]
        if partly:
            where = _among(partly, len(groups))
            parts.append(
                f"Improvement or a lead over the controls, but not both, was shown{where}."
            )
        if yoked := sum(kind == "beats yoked" for _, kind in self._shown):
            parts.append(f"The closed loop beat its yoked control{_among(yoked, len(groups))}.")
        pairs = [claim.shown for claim in self.claims if claim.kind == "differs"]
        if any(pairs):
            parts.append(f"The groups differ{_among(sum(pairs), len(pairs), 'comparisons')}.")
        return " ".join(parts).strip()

    def _too_little_data(self) -> str:
        tested = dict.fromkeys(group.arm.tested.name for group in self._study.groups)
        reported = {name for sample in self._samples.values() for name in sample.scores}
        others = ", ".join(sorted(reported.difference(tested)))
        return (
            f"Too little data for a verdict: a test needs {MIN_SESSIONS} seeds or more, with "
            f"sessions long enough to give {' and '.join(tested)} early and late."
            + (f" The study's `score` can name another: {others}." if others else "")
        )


def _among(count: int, total: int, things: str = "groups") -> str:
    return f" in {count} of {total} {things}" if total > 1 else ""


def neighbours(groups: Sequence[Group]) -> Iterator[tuple[Group, Group]]:
    """Pair the groups that differ in one setting. Many values are each paired with the first."""
    for path in groups[0].varied:
        series = defaultdict(list)
        for group in groups:
            series[tuple(cell for key, cell in group.varied.items() if key != path)].append(group)
        for members in series.values():
            if len(members) <= ALL_PAIRS_UP_TO:
                yield from itertools.combinations(members, 2)
            else:
                yield from itertools.product(members[:1], members[1:])
