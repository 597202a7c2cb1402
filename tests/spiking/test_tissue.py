"""The network fires and answers pulses as cultures do, behind the tissue's electrodes."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from dishloop import DishloopError, Loop, Pulses, Settings
from dishloop.analysis import fano_factor, network_bursts, rates_hz
from dishloop.loop import make_tissue
from dishloop.messages import NO_PULSES
from tests.tissue.recording import record, train

SEEDS = [1000, 1001, 1002]
SITE = 27
# The Fano factors of the real cultures that the model was compared with.
REAL_FANO = (1.6, 86)


def spiking(**culture):
    return {"kind": "spiking", "plastic": False, **culture}


@cache
def at_rest(seed, **culture):
    return record(90, culture=spiking(**culture), seed=seed)


def answers(activity, within_s=0.002):
    """Count the spikes just after each pulse."""
    edges = (activity.spike_s.searchsorted(activity.pulse_s + each) for each in (within_s, 0))
    return np.subtract(*edges)


@pytest.mark.parametrize("seed", SEEDS)
def test_at_rest_it_bursts_with_the_fano_factor_of_a_real_culture(seed):
    wired, unwired = at_rest(seed), at_rest(seed, excitation=0)
    assert 10 < fano_factor(wired) < REAL_FANO[1]
    assert network_bursts(wired).per_minute > 4
    assert fano_factor(unwired) < 5 and network_bursts(unwired).per_minute < 1


@pytest.mark.parametrize("seed", SEEDS)
def test_at_rest_its_rates_are_skewed(seed):
    rates = rates_hz(at_rest(seed))
    assert rates.max() > 3 * np.median(rates) and stats.skew(rates) > 1


def test_homeostasis_brings_a_dish_to_its_target_rate():
    def late_hz(homeostasis):
        activity = record(60, culture=spiking(input_hz=60, homeostasis=homeostasis))
        return (activity.spike_s > 40).sum() / 20

    # About 600 neurons are heard, and their mean target is 1 Hz.
    assert 400 < late_hz(0.005) < 800 and late_hz(0) > 1200


def test_a_response_grows_with_the_amplitude_and_is_near_the_pulse():
    means = []
    for amplitude in (0.75, 30, 75, 150):
        activity = record(20, train(SITE, amplitude, 1, 20), culture=spiking(excitation=0))
        means.append(answers(activity).mean())
    assert means[0] < 1 and (np.diff(means) > 0.5).all()
    since_s = (activity.spike_s - activity.pulse_s[0]) % 1
    places_um = np.array(activity.positions_um)
    distances_um = np.hypot(*(places_um - places_um[SITE]).T)[activity.spike_channel]
    assert np.median(distances_um[since_s < 0.002]) < 0.7 * np.median(distances_um[since_s > 0.5])


def test_responses_fail_at_high_rates_and_come_back_after_a_rest():
    def share_left(rate_hz):
        pulses = [*train(SITE, 75, rate_hz, 5), (SITE, 12_000, 75)]
        counts = answers(record(13, pulses, culture=spiking(excitation=0)))
        assert counts[-1] >= counts[0] - 2
        return counts[-6:-1].mean() / counts[0]

    assert share_left(2) > 0.85 and share_left(100) < 0.6 and share_left(200) < 0.2


@pytest.mark.parametrize("seed", SEEDS)
def test_fast_pulses_spread_over_electrodes_suppress_bursts(seed):
    def bursts_a_minute(amplitude):
        sites = np.random.default_rng(seed).permutation(64)[:25].tolist()
        pulses = [(sites[n % 25], 20 * n + 1, amplitude) for n in range(60 * 50)]
        activity = record(60, pulses, culture=spiking(), seed=seed)
        # The same excess over the usual count is a burst, however many spikes the pulses add.
        counts = np.histogram(activity.spike_s, 600, (0, 60))[0]
        high = counts > np.median(counts) + 0.25 * rates_hz(at_rest(seed)).sum()
        return (high[1:] & ~high[:-1]).sum(), fano_factor(activity)

    (strong, strong_fano), (weak, weak_fano) = bursts_a_minute(75), bursts_a_minute(0.75)
    assert weak >= 5 and strong < weak / 2 and strong_fano < 0.7 * weak_fano


def test_cortical_tissue_adds_dead_electrodes_and_artefacts_and_no_spikes_of_its_own():
    def cortical(pulses=(), **tissue):
        tissue = {"kind": "cortical", "dead_share": 0, "artefacts": 0} | tissue
        return record(10, pulses, culture=spiking(), tissue=tissue)

    quiet, pulses = record(10, culture=spiking()), train(SITE, 75, 5, 10)
    np.testing.assert_allclose(cortical().spike_s, quiet.spike_s)
    dead = cortical(pulses, dead=[SITE])
    assert SITE in quiet.spike_channel
    np.testing.assert_allclose(dead.spike_s, quiet.spike_s[quiet.spike_channel != SITE])
    assert answers(cortical(pulses), 0.006).sum() > answers(dead, 0.006).sum() + 100
    false = cortical(pulses, threshold=1e6, artefacts=5)
    assert answers(false, 0.006).sum() > answers(dead, 0.006).sum() + 100


def test_a_twins_electrodes_that_never_fired_record_nothing():
    twin = {"kind": "fitted", "rates_hz": [0, 1] * 32, "states": [[1] * 64], "transitions": [[1]]}
    assert set(record(5, culture=spiking(), tissue=twin).spike_channel % 2) == {1}


def test_a_setting_of_the_tissues_own_firing_is_refused():
    with pytest.raises(DishloopError, match="burst_gain would have no effect"):
        Settings.parse({"culture": "spiking", "tissue": {"kind": "cortical", "burst_gain": 2}})


@pytest.mark.parametrize(
    ("culture", "cause"),
    [({"neurons": 10**9}, "200000"), ({"neurons": 200_000, "synapses": 101}, "20,000,000")],
)
def test_a_network_past_the_limits_is_refused(culture, cause):
    with pytest.raises(DishloopError, match=cause):
        Settings.parse({"culture": spiking(**culture)})


def test_a_pulse_on_no_channel_is_refused():
    with pytest.raises(DishloopError, match="from 0 to 63"):
        make_tissue(Settings(culture="spiking")).step(Pulses([64], [0], [75]))


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    culture=st.fixed_dictionaries(
        {"neurons": st.integers(20, 300), "synapses": st.integers(1, 60)},
        optional={
            "plasticity": st.sampled_from(["none", "stdp"]),
            **{key: st.sampled_from([0, 1000]) for key in ("excitation", "inhibition")},
            "input_hz": st.sampled_from([0, 1e-9, 200]),
            "after_burst": st.sampled_from([-100, 100]),
        },
    ),
    window_ms=st.sampled_from([1, 1.26, 7.3, 10, 333]),
    pitch_um=st.sampled_from([1e-3, 17.5, 200, 1e6]),
    channels=st.sampled_from([12, 60, 1024]),
    threshold=st.sampled_from([None, 0]),
)
def test_any_network_on_any_array_gives_sound_spikes_and_can_be_saved(
    culture, window_ms, pitch_um, channels, threshold
):
    session = Settings.parse(
        {
            "culture": {"kind": "spiking", **culture},
            "tissue": {"threshold": threshold},
            "array": {"channels": channels, "pitch_um": pitch_um, "excluded": [1]},
            "window_ms": window_ms,
            "seed": 0,
        }
    )
    loop, sensory = Loop(session), session.array.sensory
    volley = Pulses(sensory, [np.nextafter(window_ms, 0)] * 8, [150] * 8)
    for pulses in [NO_PULSES, volley, NO_PULSES] * int(1 + 50 / window_ms):
        spikes = loop.step_culture(pulses)
        assert all(0 <= at_ms < window_ms for at_ms in spikes.at_ms)
        assert set(spikes.channel) <= set(range(channels)) - {1}
    assert np.isfinite(loop.culture.learned()["paths"]["now"]).all()
    make_tissue(session, loop.saved_culture())
