import functools
from collections import Counter

import numpy as np
import pytest
from scipy import stats

from dishloop.experiments.study.claims import neighbours
from dishloop.experiments.study.outcomes import Outcome
from dishloop.experiments.study.plan import plan
from tests.studies import non_learners
from tests.studies.in_process import findings_of, played, shown
from tests.studies.non_learners import LAYOUTS, SENSORY, reflex

LONG = [pytest.mark.verify, pytest.mark.timeout(1800)]
CHANCE = {"parked": (0.48, 0.52), "random": (0.4, 0.4)}
TISSUE = "passes the test for tissue"
HEBBIAN = "examples/culture_plugin/dishloop_hebbian.py:HebbianCulture"


def role(arm):
    culture = arm.settings["culture"]
    if isinstance(culture, dict) and culture.get("plastic") is False:
        return "control"
    if arm.settings.get("condition") == "random-feedback":
        return "control"
    return culture if isinstance(culture, str) else "own"


def playing_at(rates, luck=0.01):
    """Make up sessions with an (early, late) hit rate for each role, and luck for each seed."""
    rng = np.random.default_rng(0)

    def outcomes(arm, seed):
        early, late = rates[role(arm)] + rng.normal(0, luck, 2) + seed % 5 * 0.01
        return [
            Outcome({"early_hit_rate": early, "late_hit_rate": late, "hit_rate_gain": late - early})
        ]

    return outcomes


@pytest.mark.parametrize(
    ("own", "control", "frozen", "on_tissue"),
    [
        pytest.param((0.4, 0.6), (0.4, 0.4), True, True, id="a learner"),
        pytest.param((0.9, 0.9), (0.4, 0.4), True, False, id="a wide lead, with no gain"),
        pytest.param((0.7, 0.7), (0.45, 0.45), True, False, id="a lead, with no gain"),
        pytest.param((0.8, 0.9), (0.4, 0.5), True, True, id="a quick one that drifts too"),
        pytest.param((0.8, 0.8), (0.8, 0.8), False, False, id="a reflex"),
        pytest.param((0.4, 0.8), (0.4, 0.8), False, False, id="a drift"),
        pytest.param((0.5, 0.8), (0.4, 0.7), True, False, id="a drift, and a small lead all along"),
        pytest.param((0.4, 0.8), (0.4, 0.72), True, False, id="a drift that more pulses hasten"),
        pytest.param((0.5, 0.5), (0.5, 0.3), False, False, id="a control that fades"),
        pytest.param((0.5, 0.1), (0.5, 0.5), False, False, id="getting worse"),
    ],
)
def test_what_counts_as_learning(own, control, frozen, on_tissue):
    sessions = playing_at(CHANCE | {"own": own, "control": control})
    findings = findings_of({"seeds": 10, "settings": {"culture": {"kind": "sentient"}}}, sessions)
    assert ("learns" in shown(findings), TISSUE in shown(findings)) == (frozen, on_tissue)
    assert ("beats controls" in shown(findings)) == (own[1] > 0.52)
    assert findings.verdict.startswith("Learning was shown") == frozen
    plug_in = findings_of({"seeds": 10, "settings": {"culture": reflex()}}, sessions)
    assert ("learns" in shown(plug_in)) == on_tissue


@pytest.mark.parametrize(
    ("settings", "controls"),
    [
        ({}, ["frozen", "random-feedback"]),
        ({"condition": "no-feedback"}, ["frozen"]),
        ({"preset": "organoid"}, ["frozen", "no-feedback"]),
        ({"culture": HEBBIAN}, ["random-feedback"]),
        ({"culture": HEBBIAN, "condition": "silent"}, ["no-feedback"]),
        ({"culture": HEBBIAN, "condition": "rest"}, ["rest"]),
    ],
)
def test_each_protocol_and_culture_gets_its_controls(settings, controls):
    (group,) = plan({"seeds": 1, "settings": settings}).groups
    assert list(group.controls) == [*controls, "random", "parked"]


def test_pairing_by_seed_finds_a_difference_smaller_than_the_luck_of_the_serves():
    table = {"seeds": 10, "controls": False, "vary": {"label": ["a", "b"]}}

    def outcomes(arm, seed):
        return [Outcome({"late_hit_rate": seed / 20 + (arm.settings["label"] == "a") * 0.03})]

    findings = findings_of(table, outcomes)
    assert findings.verdict == "The groups differ."
    assert findings.claims[0].effects[0].estimate.mean == pytest.approx(-0.03)


@pytest.mark.parametrize(("yoked", "claims"), [(0.4, {"beats yoked"}), (0.9, set())])
def test_the_closed_loop_must_beat_the_yoked_control_and_not_just_differ(yoked, claims):
    def outcomes(arm, seed):
        return [Outcome({"all_hit_rate": yoked + seed / 100 if arm.procedure == "yoked" else 0.7})]

    assert shown(findings_of({"seeds": 8, "yoked": True}, outcomes)) == claims


def test_only_groups_that_differ_in_one_setting_are_compared():
    study = plan({"seeds": 1, "vary": {"label": ["a", "b"], "seconds": list(range(1, 9))}})
    pairs = [(first.number, second.number) for first, second in neighbours(study.groups)]
    by_label = [(number, number + 8) for number in range(1, 9)]
    assert pairs == by_label + [(first, first + step) for first in (1, 9) for step in range(1, 8)]


@pytest.mark.parametrize(
    ("culture", "control"),
    [("intentional", "the same dish, frozen"), (HEBBIAN, "without informative feedback")],
    ids=["built in", "plug-in"],
)
def test_a_real_learner_is_found_and_its_control_is_named(culture, control):
    settings = {"culture": culture, "window_ms": 50, "seconds": 400}
    findings = findings_of({"seeds": 8, "settings": settings})
    assert "learns" in shown(findings)
    assert control in findings.about(findings.groups[0])


@pytest.mark.verify
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("culture", ["intentional", "sentient", "reactive"])
def test_each_learner_is_found_and_not_without_feedback(culture):
    vary = {"condition": ["stimulus", "no-feedback"]}
    findings = findings_of({"seeds": 12, "settings": {"culture": culture}, "vary": vary})
    assert [findings.shows(group, "learns") for group in findings.groups] == [True, False]
    assert findings.shows(findings.groups[0], TISSUE)


def without_baselines(arm, seed):
    return [Outcome()] if arm.settings["culture"] in ("random", "parked") else played(arm, seed)


@pytest.mark.parametrize(
    ("studies", "seeds", "seconds"),
    [
        (range(12), 6, 240),
        *(pytest.param(range(n, n + 120), 10, 600, marks=LONG) for n in (12, 132)),
    ],
)
def test_at_most_one_study_in_twenty_of_cultures_that_cannot_learn_claims_that_they_do(
    studies, seeds, seconds
):
    """They can't be frozen either, which would settle it. A gain alone would be fooled."""
    counts = Counter()
    for study in studies:
        settings = non_learners.random_protocol(np.random.default_rng(study), seconds)
        table = {"seeds": list(range(study * seeds, (study + 1) * seeds)), "settings": settings}
        findings = findings_of(table, without_baselines)
        counts["learns"] += "learns" in shown(findings)
        counts["gains"] += findings.effects[0].p < 0.05
    print(f"of {len(studies)} studies: {counts}")
    assert counts["learns"] <= 0.05 * len(studies) < counts["gains"]


@pytest.mark.verify
@pytest.mark.timeout(1800)
def test_a_reflex_that_grows_with_its_pulses_does_not_pass_in_a_large_study():
    settings = {
        "culture": reflex(first=0, last=1, drift_s=600, by_pulses=True),
        "array": {"sensory": SENSORY, "motor": LAYOUTS[0]},
        "window_ms": 100,
        "seconds": 300,
        "decoder": {"normalise": False},
    }
    findings = findings_of({"seeds": 300, "settings": settings}, without_baselines)
    assert findings.claims[0].effects[0].p < 0.05 and "learns" not in shown(findings)


@functools.cache
def baseline(culture, seed):
    settings = {"culture": culture, "window_ms": 50, "seconds": 480}
    return played(plan({"seeds": 1, "settings": settings}).arms[0], seed)


def with_shared_baselines(arm, seed):
    culture = arm.settings["culture"]
    return baseline(culture, seed) if culture in ("random", "parked") else played(arm, seed)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"culture": reflex(first=0.4, last=0.4)}, {"skill": "a reflex from the layout"}),
        ({"culture": reflex(first=0.4, last=0.4, latency_ms=2.5)}, {"skill": "artefacts"}),
        ({"culture": reflex(first=0.4, last=0.4, latency_ms=2.5), "decoder": {"blank_ms": 3}}, {}),
        ({"culture": reflex(first=0, last=0.6, drift_s=1000)}, {"drift": "own firing"}),
        (
            {
                "culture": reflex(first=0.3, last=0.3, background_hz=[0, 18]),
                "task": {"decoder": "smoothed"},
                "decoder": {"gain_time_s": 60},
            },
            {"drift": "the decoder's gains"},
        ),
    ],
    ids=["reflex", "artefacts", "blanked artefacts", "growing reflex", "gains"],
)
def test_a_confound_is_named_with_its_cause(changes, expected):
    settings = {"window_ms": 50, "seconds": 480, "decoder": {"normalise": False}} | changes
    findings = findings_of({"seeds": 10, "settings": settings}, with_shared_baselines)
    causes = {confound.name: confound.cause for confound in findings.confounds}
    assert "learns" not in shown(findings) and bool(causes) == bool(expected)
    for name, cause in expected.items():
        assert cause in causes[name]


@pytest.mark.verify
@pytest.mark.timeout(1800)
@pytest.mark.parametrize("culture", ["spontaneous", f"{non_learners.__file__}:Spontaneous"])
@pytest.mark.parametrize(
    ("seeds", "layout", "more"),
    [
        (12, 0, {"phases": [{"seconds": 300, "condition": "rest"}, {"seconds": 900}]}),
        (24, 1, {"decoder": {"gain_time_s": 300}}),
    ],
)
def test_evoked_spikes_that_steer_the_paddle_are_a_reflex(culture, seeds, layout, more):
    settings = {"culture": culture, "array": {"sensory": SENSORY, "motor": LAYOUTS[layout]}}
    findings = findings_of({"seeds": seeds, "settings": settings | more})
    assert shown(findings) == {"beats controls"}
    assert "a reflex from the layout" in findings.confounds[0].cause


NULLS = {
    "grid": {"preset": "paper-easy", "seconds": 32},
    "few rallies": {"window_ms": 250, "seconds": 60, "code": {"near_rate_hz": 4}},
    "20 minutes": {"window_ms": 250, "code": {"near_rate_hz": 4}},
}


@pytest.mark.parametrize(
    ("null", "seeds", "pool", "studies"),
    [
        ("grid", 6, 100, 60),
        *(pytest.param(null, n, 400, 500, marks=LONG) for null in NULLS for n in (3, 8, 20)),
    ],
)
def test_studies_with_no_effect_claim_any_at_most_one_time_in_twenty(null, seeds, pool, studies):
    """Each study deals one chance player's real sessions to three groups and their controls."""
    rng = np.random.default_rng(0)
    table = {
        "seeds": seeds,
        "settings": NULLS[null] | {"culture": "reactive"},
        "vary": {"label": ["a", "b", "c"]},
    }
    arms = plan(table).arms
    false_claims = 0
    for _ in range(studies):
        dealt = iter(rng.choice(pool, len(arms) * seeds, replace=False).tolist())
        findings = findings_of(table, lambda *_, dealt=dealt: by_chance(null, next(dealt)))
        false_claims += bool(shown(findings))
    print(f"{null}, {seeds} seeds: {false_claims / studies:.1%} of studies claim an effect")
    assert stats.binomtest(false_claims, studies, 0.05, "greater").pvalue > 0.05


@functools.cache
def by_chance(null, seed):
    return played(plan({"seeds": 1, "settings": NULLS[null] | {"culture": "random"}}).arms[0], seed)
