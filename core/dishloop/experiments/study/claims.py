"""Everything that a study can claim, and what each claim needs."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from operator import methodcaller

from dishloop.experiments.study.controls import BASELINES, FROZEN
from dishloop.experiments.study.effects import Claim, Effect, Parts, between, lead
from dishloop.experiments.study.samples import Group, Sample
from dishloop.experiments.study.statistics import holm

ALL_PAIRS_UP_TO = 6
# The most that each control's feedback was seen to lower a fixed reflex's hit rate.
MARGINS = {"random-feedback": 0.05}
USUAL_MARGIN = 0.15

early, late, gain_within = (methodcaller("merit", m) for m in ("early_{}", "late_{}", "{}_gain"))


def claims_about(groups: Sequence[Group]) -> list[Claim]:
    """List every claim, corrected. Each test of learning is a family, and all the rest are one."""
    claims = [claim for group in groups for claim in _about(group)]
    for first, second in neighbours(groups):
        if first.tested == second.tested:
            effect = lead(second, f"late {first.tested.words}", (second.sample, first.sample), late)
            claims.append(Claim("differs", [[replace(effect, other=first)]]))
    families = defaultdict(list)
    for claim in claims:
        of_learning = claim.kind in ("learns", "passes the test for tissue")
        families[claim.kind if of_learning else ""].append(claim)
    for family in families.values():
        for claim, p in zip(family, holm([claim.p for claim in family]), strict=True):
            claim.p_corrected = p
            for effect in claim.effects:
                effect.claims = len(family)
    return claims


def gain(group: Group, sample: Sample) -> Effect:
    return Effect(group, "gain", sample.by_culture(sample.gains()))


def learning(group: Group, control: str) -> Parts:
    """Say what it takes to show learning: a lead over the control, a gain, and a greater gain.

    A drift gives a gain, but the control has it too. Other feedback can give a fixed reflex a lead,
    but no gain. A quick learner has little gain left to show, so another effect may stand in.
    """
    samples, words = (group.sample, group.controls[control]), group.tested.words
    leads = _leads(group, control)
    gains = [gain(group, group.sample)]
    greater = [lead(group, f"gain over {control}", samples, Sample.gains)]
    if control == FROZEN:
        # The two dishes begin alike, so an early lead is itself a gain.
        already = lead(group, f"early {words} over {control}", samples, early)
        return [*leads, [*gains, already], [*greater, already]]
    if group.tested.name == "hit_rate" and not group.unmatched:
        margin = MARGINS.get(control, USUAL_MARGIN)
        greater.append(_less(leads[0][0], margin, str(margin)))
    return [*leads, gains, greater]


def _leads(group: Group, control: str) -> Parts:
    """A dish that plays well gets more pulses than its control, so a drift may go further in it."""
    baseline, measure = group.controls[control], f"late {group.tested.words} over {control}"
    ahead = lead(group, measure, (group.sample, baseline), late)
    if control == FROZEN:
        return [[ahead]]
    drift = max(gain(group, baseline).estimate.mean or 0, 0)
    return [[ahead], [_less(ahead, drift / 2, "half its gain")]]


def _less(effect: Effect, margin: float, name: str) -> Effect:
    return replace(effect, measure=f"{effect.measure}, less {name}", values=effect.values - margin)


def _about(group: Group) -> Iterator[Claim]:
    own, controls, words = group.sample, group.controls, group.tested.words
    if control := group.learning_control:
        yield Claim("learns", learning(group, control))
        if group.tissue_control not in (None, control):
            yield Claim("passes the test for tissue", learning(group, group.tissue_control or ""))
        yield from _over_time(group, control)
    if all(kind in controls for kind in BASELINES):
        leads = [lead(group, f"late {words} over {k}", (own, controls[k]), late) for k in BASELINES]
        yield Claim("beats controls", [[effect] for effect in leads])
    if "yoked" in controls:
        tests = controls["trained"], controls["yoked"]
        effect = lead(group, f"test {words} over yoked", tests, methodcaller("merit", "all_{}"))
        yield Claim("beats yoked", [[effect]])


def _over_time(group: Group, control: str) -> Iterator[Claim]:
    """Other feedback can change the size of a drift a little, so these need a lead too."""
    own, baseline = samples = group.sample, group.controls[control]
    if own.repeats:
        measure = "gain within a session"
        alone = Effect(group, measure, own.by_culture(gain_within(own)))
        over = lead(group, f"{measure} over {control}", samples, gain_within)
        yield Claim("improves within sessions", [*_leads(group, control), [alone], [over]])
    if (own.day > 1).any():
        alone = Effect(group, "gain a day", own.daily_gains(own.day))
        slopes = own.daily_gains(baseline.day), baseline.daily_gains(own.day)
        over = between(group, f"gain a day over {control}", samples, *slopes)
        yield Claim("improves across days", [*_leads(group, control), [alone], [over]])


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
