"""What docs/codes.md claims: one short session of each case here, and 16 seeds under `verify`."""

from functools import cache
from statistics import fmean

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dishloop import DishloopError, Loop, Pulses, Settings
from dishloop._support.archives import write_arrays
from dishloop.cultures.saving import KIND_KEY, unpack
from dishloop.cultures.senses import BURST, NOISE
from dishloop.cultures.senses.description import LONG_AGO_MS, Description, Rates, listed, rate_hz
from dishloop.loop import make_tissue
from dishloop.messages import NO_PULSES
from tests.cultures import coded, codes
from tests.cultures.claims import HELD_OUT
from tests.cultures.codes import KINDS, MORE, late_episodes, late_hit_rate, over_seeds

_, TWO_RATES, ONE_RATE, CURVES, TWO_PLACES, TICKS, CUE, POLE = KINDS
THREE_CUES, MIXED, *_ = MORE


@cache
def played(name, **culture):
    return codes.session(name, seed=HELD_OUT, culture={"kind": "intentional"} | culture)


def hit_rate_at_the_end(loop):
    curve = loop.dish.scoreboard.curve()
    hits, misses = (sum(each[len(each) * 2 // 3 :]) for each in (curve.hits, curve.misses))
    return hits / (hits + misses)


def again(taught, seconds, saved):
    settings = taught.settings.model_copy(update={"seconds": seconds})
    return Loop(settings, make_tissue(settings, saved))


def electrodes(game):
    return [listed(sorted(each.electrodes)) for each in game.shown]


@pytest.mark.parametrize("name", [*KINDS, THREE_CUES, MIXED])
def test_intentional_learns_each_kind_of_code(name):
    assert hit_rate_at_the_end(played(name)[0]) >= 0.8


@pytest.mark.parametrize("name", [TWO_RATES, TWO_PLACES, CUE])
def test_a_frozen_culture_finds_no_code(name):
    loop, _ = played(name, plastic=False)
    assert hit_rate_at_the_end(loop) < 0.7
    assert "groups" not in loop.culture.save()


def test_a_jump_of_a_rate_code_is_not_noise():
    loop, _ = codes.session(CURVES, seed=HELD_OUT, seconds=500, condition="no-feedback")
    saved = loop.culture.save()
    assert "groups" in saved and not saved["outcomes"].any()


def test_it_says_what_it_found():
    loop, game = played(MIXED)
    places, rate, ticking = electrodes(game)
    assert loop.culture.mind()["about"] == (
        f"Electrodes {places} carry one variable; the rate on {rate} carries another; "
        f"{ticking} is ignored."
    )
    loop, game = played(THREE_CUES)
    assert f"remembers which of {electrodes(game)[0]} pulsed last" in loop.culture.mind()["about"]


def test_a_variable_that_matters_to_nothing_is_dropped():
    # It is too slow to catch everything, so it has cause to review.
    rules, shown = {"speed": 0.12, "reach": 0.33}, [coded.place(6), coded.place(3, 15)]
    loop, game = coded.play(coded.Distracted, 9, shown, {"seed": HELD_OUT}, **rules)
    assert loop.culture.mind()["about"] == (
        "Electrodes {} carry one variable; {} are ignored.".format(*electrodes(game))
    )


@pytest.mark.parametrize("name", [TWO_RATES, ONE_RATE, CURVES, TWO_PLACES, TICKS, CUE, POLE])
def test_a_saved_culture_keeps_its_code_and_tells_bursts_and_noise(name, monkeypatch):
    taught, _ = played(name)
    game, _, shown, options = KINDS[name]
    loop = again(taught, 240, taught.saved_culture())
    sensed = []
    monkeypatch.setattr(loop.culture, "_note", lambda cause, outcome: sensed.append(outcome))
    player = game(loop.settings, shown, **options)
    # Random moves for a while, so that there is noise to tell.
    monkeypatch.setattr(loop.culture, "_motor_noise", 0.5)
    monkeypatch.setattr(loop.culture, "_review", lambda: None)
    loop.play(player)
    scores = loop.dish.scoreboard.metrics().all
    assert loop.culture.mind()["about"] == taught.culture.mind()["about"]
    assert scores.misses > 2 and scores.hits > 2
    assert sensed.count(BURST) == pytest.approx(scores.hits, abs=1)
    assert sensed.count(NOISE) == pytest.approx(scores.misses, abs=2)


def test_a_saved_culture_plays_a_rate_code_well_from_the_start():
    taught, _ = played(TWO_RATES)
    game, _, shown, options = KINDS[TWO_RATES]
    rates = []
    for saved in (taught.saved_culture(), None):
        loop = again(taught, 90, saved)
        loop.play(game(loop.settings, shown, **options))
        rates.append(loop.dish.scoreboard.metrics().all.hit_rate)
    assert rates[0] > 0.9 and rates[1] < 0.7


@pytest.mark.parametrize(
    ("name", "forged"),
    [
        ("groups", np.ones((4, 64), bool)),
        ("groups", np.zeros((2, 64), bool)),
        ("spans_ms", np.array([1e9])),
        ("levels_hz_0", np.zeros((0, 1))),
        ("states", np.full((3, 2), 99)),
        ("sites", np.zeros((1, 1))),
    ],
)
def test_a_forged_description_is_refused(name, forged, tmp_path):
    taught, _ = played(MIXED)
    kind, arrays = unpack(taught.saved_culture())
    write_arrays(tmp_path / "forged.npz", arrays | {name: forged, KIND_KEY: kind})
    with pytest.raises(DishloopError, match="does not fit"):
        make_tissue(taught.settings, (tmp_path / "forged.npz").read_bytes())


@pytest.mark.parametrize("sensory", [1, 2])
def test_a_burst_is_told_by_its_pace_where_the_game_too_pulses_every_electrode(sensory):
    shown = [coded.rate(*[(5, 35), (35, 5)][:sensory])]
    loop, _ = coded.play(coded.Catch, sensory, shown, {"seed": HELD_OUT, "seconds": 720})
    assert hit_rate_at_the_end(loop) >= 0.8


@pytest.mark.parametrize(("sensory", "hz", "seed"), [(20, 20, 2), (8, 4, 5), (8, 4, 12)])
def test_a_fine_or_slow_place_code_stays_one_variable(sensory, hz, seed):
    shown = [coded.place(sensory, hz)]
    loop, _ = coded.play(coded.Catch, sensory, shown, {"seed": seed, "seconds": 400})
    assert "groups" not in loop.culture.save() and hit_rate_at_the_end(loop) >= 0.8


def test_a_code_is_refused_on_other_sensory_electrodes():
    taught, _ = played(TWO_RATES)
    with pytest.raises(DishloopError, match="the sensory electrodes on which it found its code"):
        make_tissue(Settings(array={"sensory": [0, 1, 2, 3]}), taught.saved_culture())


def test_a_move_is_kept_through_a_pause_that_ends_in_an_outcome():
    options = {"signal": False, "answer_s": 0.4}
    loop, _ = coded.play(
        coded.Recall, 4, codes.cue(2), {"seed": HELD_OUT, "seconds": 600}, **options
    )
    assert hit_rate_at_the_end(loop) >= 0.85
    restored = again(loop, 60, loop.saved_culture())
    restored.play(coded.Recall(restored.settings, codes.cue(2), **options))
    assert restored.dish.scoreboard.metrics().all.hit_rate >= 0.85


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(hz=st.floats(1, 200), span_ms=st.floats(1, 1000), now_ms=st.floats(3000, 4000))
def test_a_regular_trains_rate_is_exact_and_falls_when_it_stops(hz, span_ms, now_ms):
    train_ms = [*LONG_AGO_MS, *np.arange(0, 5000, 1000 / hz).tolist()]
    assert rate_hz(train_ms, now_ms, span_ms) == pytest.approx(hz)
    assert rate_hz(train_ms, 10_000, span_ms) < 0.21


volleys = st.lists(st.tuples(st.floats(0, 9.99), st.integers(0, 63)), max_size=12).map(sorted)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.lists(st.tuples(volleys, st.sampled_from([0, 6, 250])), max_size=60))
def test_any_pulses_leave_a_culture_that_has_a_code_fit_to_show_and_save(windows):
    taught, _ = played(MIXED)
    culture = make_tissue(taught.settings, taught.saved_culture()).culture
    for volley, pause in windows:
        culture.step(Pulses([site for _, site in volley], [at_ms for at_ms, _ in volley]))
        if mind := culture.mind():
            assert sum(mind["beliefs"][0]) == 1 and np.isfinite(mind["value"]).all()
        for _ in range(pause):
            culture.step(NO_PULSES)
    make_tissue(taught.settings).culture.restore(culture.save())


def test_a_description_is_put_in_a_labs_words():
    found = Description(((8, 9, 10, 11),), (Rates((14,), 60, np.ones((2, 1))),))
    assert found.in_words((8, 9, 10, 11, 14, 15)) == (
        "Electrodes 8 to 11 carry one variable; the rate on 14 carries another; 15 is ignored."
    )
    assert listed([1, 3, 4, 6, 7, 8]) == "1, 3, 4 and 6 to 8"


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_over_many_seeds_every_kind_of_code_is_learned():
    means = [fmean(over_seeds(late_hit_rate, name)) for name in KINDS]
    assert min(means) >= 0.75 and fmean(means) >= 0.85


@pytest.mark.verify
@pytest.mark.timeout(3600)
@pytest.mark.parametrize("culture", ["intentional", "sentient"])
def test_no_code_is_learned_without_feedback(culture):
    def mean(culture):
        given = {"culture": culture, "condition": "no-feedback"}
        return np.array([fmean(over_seeds(late_hit_rate, name, 6, **given)) for name in KINDS])

    # In some games a frozen dish plays below chance.
    print(
        leads := mean(culture)
        - np.maximum(mean({"kind": culture, "plastic": False}), mean("random"))
    )
    assert leads.max() < 0.1 and leads.mean() < 0.03


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_cartpole_episodes_are_ten_times_as_long_as_by_chance():
    ours, chance = (
        fmean(over_seeds(late_episodes, "`cartpole`", culture=culture))
        for culture in ("intentional", "random")
    )
    assert ours >= 10 * chance
