import functools

import numpy as np
import pytest
from scipy import stats

from dishloop.experiments.study.claims import neighbours
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.sessions import Outcome, run_session
from tests.studies.in_process import findings_of

PARKED, RANDOM = (0.48, 0.52), (0.4, 0.4)


def shown(findings):
    return {claim.kind for claim in findings.claims if claim.shown}


def playing_at(rates):
    """Make up sessions with an (early, late) hit rate for each culture, and luck for each seed."""
    rng = np.random.default_rng(0)

    def outcome(arm, seed):
        culture = arm.settings["culture"]
        kind = culture if isinstance(culture, str) else culture["kind"]
        early, late = rates[kind] + rng.normal(0, 0.01, 2) + seed % 5 * 0.05
        metrics = {"late_hit_rate": late, "hit_rate_gain": late - early}
        return Outcome(metrics, [None] * 12)

    return outcome


@pytest.mark.parametrize(
    ("rates", "claims", "verdict"),
    [
        ((0.5, 0.9), {"learns", "improves", "beats controls"}, "Learning was shown."),
        ((0.3, 0.5), {"improves"}, "Learning was not shown. Improvement or"),
        ((0.9, 0.9), {"beats controls"}, "Learning was not shown. Improvement or"),
        (PARKED, set(), "No effect was shown."),
        ((0.5, 0.1), set(), "No effect was shown."),
    ],
)
def test_learning_must_improve_and_beat_both_controls(rates, claims, verdict):
    sessions = playing_at({"sentient": rates, "parked": PARKED, "random": RANDOM})
    findings = findings_of({"seeds": 10, "settings": {"culture": "sentient"}}, sessions)
    assert shown(findings) == claims
    assert findings.verdict.startswith(verdict)


def test_pairing_by_seed_finds_a_difference_smaller_than_the_luck_of_the_serves():
    table = {"seeds": 10, "controls": False, "vary": {"culture": ["sentient", "reactive"]}}
    findings = findings_of(table, playing_at({"sentient": (0.5, 0.5), "reactive": (0.5, 0.47)}))
    assert findings.verdict == "The groups differ."
    assert findings.claims[0].effects[0].estimate.mean == pytest.approx(-0.03, abs=0.01)


@pytest.mark.parametrize(("yoked", "claims"), [(0.4, {"beats yoked"}), (0.9, set())])
def test_the_closed_loop_must_beat_the_yoked_control_and_not_just_differ(yoked, claims):
    def outcome(arm, seed):
        rate = yoked + seed / 100 if arm.procedure == "yoked" else 0.7
        return Outcome({"all_hit_rate": rate}, [None] * 12)

    assert shown(findings_of({"seeds": 8, "yoked": True}, outcome)) == claims


def test_only_groups_that_differ_in_one_setting_are_compared():
    study = plan({"seeds": 1, "vary": {"label": ["a", "b"], "seconds": list(range(1, 9))}})
    pairs = [(first.number, second.number) for first, second in neighbours(study.groups)]
    by_label = [(number, number + 8) for number in range(1, 9)]
    assert pairs == by_label + [(first, first + step) for first in (1, 9) for step in range(1, 8)]


@pytest.mark.verify
@pytest.mark.timeout(900)
def test_a_real_learner_is_found_and_not_without_feedback():
    vary = {"condition": ["stimulus", "no-feedback"]}
    findings = findings_of({"seeds": 12, "settings": {"culture": "sentient"}, "vary": vary})
    learner, deprived = plan({"seeds": 1, "vary": vary}).groups
    assert findings.about(learner).startswith("Learned")
    assert findings.about(deprived) == "No learning shown."


NULLS = {
    "grid": {"preset": "paper-easy", "seconds": 32},
    "few rallies": {"window_ms": 250, "seconds": 60, "code": {"near_rate_hz": 4}},
    "20 minutes": {"window_ms": 250, "code": {"near_rate_hz": 4}},
}


@pytest.mark.parametrize(
    ("null", "seeds", "pool", "studies"),
    [
        ("grid", 6, 150, 100),
        *(
            pytest.param(
                null, seeds, 300, 1000, marks=[pytest.mark.verify, pytest.mark.timeout(900)]
            )
            for null in NULLS
            for seeds in (3, 8, 20)
        ),
    ],
)
def test_studies_with_no_effect_claim_one_at_most_one_time_in_twenty(null, seeds, pool, studies):
    """Each study deals one chance player's real sessions to three groups and their control."""
    rng = np.random.default_rng(0)
    table = {
        "seeds": seeds,
        "settings": NULLS[null] | {"culture": "random"},
        "vary": {"label": ["a", "b", "c"]},
    }
    arms = plan(table).arms
    false_claims = 0
    for _ in range(studies):
        dealt = iter(rng.choice(pool, len(arms) * seeds, replace=False).tolist())

        def deal(arm, _, dealt=dealt):
            return session(null, "parked" if arm == arms[-1] else "random", next(dealt))

        false_claims += bool(shown(findings_of(table, deal)))
    print(f"{null}, {seeds} seeds: {false_claims / studies:.1%} of studies claim an effect")
    assert stats.binomtest(false_claims, studies, 0.05, "greater").pvalue > 0.05


@functools.cache
def session(null, culture, seed):
    outcome = run_session(
        plan({"seeds": 1, "settings": NULLS[null] | {"culture": culture}}).arms[0], seed
    )
    assert not outcome.error
    return outcome


@pytest.mark.verify
@pytest.mark.timeout(1200)
def test_whole_studies_of_cultures_that_cannot_learn_claim_nothing():
    """Nothing is dealt here: groups and controls share their seeds, as in any study."""
    cultures = ["random", "spontaneous", "parked"]
    settings = {"window_ms": 100, "seconds": 120}
    claimed = [
        shown(
            findings_of(
                {
                    "seeds": list(range(start, start + 8)),
                    "settings": settings | {"culture": cultures[start // 8 % 3]},
                    "vary": {"condition": ["stimulus", "silent"], "decoder.delay_ms": [0, 100]},
                }
            )
        )
        for start in range(0, 8 * 90, 8)
    ]
    print(f"{sum(map(bool, claimed))} of {len(claimed)} studies claim an effect")
    assert stats.binomtest(sum(map(bool, claimed)), len(claimed), 0.05, "greater").pvalue > 0.05
