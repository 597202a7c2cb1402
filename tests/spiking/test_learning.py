"""The network learns Pong from what it senses, and keeps what it has learned."""

import numpy as np
import pytest
from scipy import stats

import dishloop
from dishloop import DishloopError, Loop, Settings
from dishloop.loop import make_tissue
from tests.spiking import claims, episodes
from tests.studies.in_process import findings_of, shown

# Brief feedback and a narrow court give more returns in the same time.
SHORT = {"seconds": 400, "court": {"width_px": 400}, "feedback": {"noise_ms": 2000, "rest_ms": 0}}


def test_it_learns_pong_and_a_saved_dish_plays_on_under_another_seed(tmp_path):
    frozen = SHORT | {"culture": {"kind": "spiking", "plastic": False}, "seconds": 120, "seed": 5}
    before, after = [], []
    for seed in (1000, 1001, 1002):
        loop = Loop(settings := Settings.parse(SHORT | {"culture": "spiking", "seed": seed}))
        for rates in (before, after):
            (tmp_path / "dish.npz").write_bytes(loop.saved_culture())
            rates.append(
                dishloop.run(frozen, start_from=tmp_path / "dish.npz").metrics.all.hit_rate
            )
            loop.play(settings.make_task())
    assert np.mean(before) < 0.55 and np.mean(after) > 0.65


def third_factors(**changes):
    given = episodes.EVENTFUL | {"culture": {"kind": "spiking", "neurons": 300}, "seconds": 20}
    given["feedback"] = given["feedback"] | changes.pop("feedback", {})
    return episodes.play(given | {"seed": 0} | changes, np.float32).third_factors


def test_the_third_factor_follows_what_is_sensed_and_no_amplitude_or_event():
    for noise_amplitude in (50, 75, 150):
        values = list(third_factors(feedback={"noise_amplitude": noise_amplitude}).values())
        assert values.count(0.06) >= 3 and values.count(-0.45) >= 3
    assert 0.06 not in third_factors(condition="no-feedback").values()
    unfelt = third_factors(feedback={"burst_amplitude": 1.5, "noise_amplitude": 1.5})
    assert 0.06 not in unfelt.values() and len(unfelt) <= 2


@pytest.mark.parametrize("culture", [{"plastic": False}, {"plasticity": "none"}])
def test_a_frozen_network_keeps_its_weights(culture):
    given = episodes.EVENTFUL | {"culture": {"kind": "spiking", **culture}, "seconds": 5, "seed": 0}
    episode = episodes.play(given, np.float32)
    assert episode.pulses and (episode.weights == episode.anatomy.weights.ravel()).all()


@pytest.mark.parametrize(
    ("changes", "needs"),
    [
        ({"culture": {"kind": "spiking", "neurons": 50}}, "neurons = 50 and synapses = 100"),
        ({"culture": {"kind": "spiking", "excitation": 10}}, "excitation = 10"),
        ({"array": {"pitch_um": 2000}}, "the array that it was saved with"),
    ],
)
def test_a_saved_network_is_refused_where_it_would_be_another_dish(changes, needs):
    saved = Loop({"culture": "spiking"} | changes).saved_culture()
    with pytest.raises(DishloopError, match=needs):
        make_tissue(Settings(culture="spiking"), saved)


def late_mean(case):
    return claims.values(claims.outcomes(case)).mean()


def lead(case, control):
    leads = claims.values(claims.outcomes(case)) - claims.values(claims.outcomes(control))
    return leads.mean(), stats.ttest_1samp(leads, 0, alternative="greater").pvalue


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_fresh_dishes_learn_with_feedback_and_whatever_the_layout():
    assert late_mean("The defaults") >= 0.75
    size, p = lead("Shuffled electrodes, swapped regions", "The same, frozen")
    assert size > 0.1 and p < 0.001
    plastic, frozen = (late_mean(case) for case in ("`no-feedback`", "`no-feedback`, frozen"))
    assert plastic < frozen + 0.02


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_a_study_shows_that_it_learns_against_its_frozen_twin():
    findings = findings_of(claims.table_of({}, seeds=12))
    assert findings.groups[0].learning_control == "frozen"
    assert {"learns", "passes the test for tissue"} <= shown(findings)
