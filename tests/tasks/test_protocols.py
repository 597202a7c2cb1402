"""Cart-pole, the organoid preset, respond and sweep, each against its description."""

import math
from collections import Counter
from itertools import pairwise, product
from statistics import fmean

import gymnasium
import numpy as np
import pytest

import dishloop
from dishloop import Pulses, Recording, Settings, Spikes
from dishloop.mea.layout import Layout
from dishloop.messages import NO_PULSES, NO_SPIKES
from dishloop.tasks.responses import Responses
from dishloop.tasks.training import Trainer, TrainingSettings
from dishloop.worlds.cartpole import PoleOnCart
from tests.tasks.playing import Answering, play, pulses_of, values_of


def test_the_pole_moves_as_gymnasiums_does():
    env = gymnasium.make("CartPole-v1").unwrapped
    env.reset(seed=0)
    pole = PoleOnCart(*env.state)
    for action in [0, 1, 1, 0, 1, 0, 0, 1, 1, 0]:
        env.step(action)
        pole.push(10 if action else -10, 0.02)
        assert list(vars(pole).values()) == pytest.approx(env.state, abs=1e-12)


def test_the_code_gives_the_angle_and_its_speed_and_a_fall_is_a_miss():
    sensory = [20, 3, 11, 7, 1, 30, 2, 9]
    frames, _ = play({"task": "cartpole", "culture": "random", "array": {"sensory": sensory}})
    steps = [frame for frame in frames if frame.scene and not frame.feedback]
    for frame in steps:
        angle, speed = frame.scene["angle_deg"], frame.scene["speed_deg_per_s"]
        pulsed = next(
            f.delivered.channel for f in frames[frame.window :][:6] if f.delivered.channel
        )
        places = np.digitize(angle, [-5.97, 0, 5.97]), 4 + np.digitize(speed, [-30, 0, 30])
        assert pulsed == [sensory[place] for place in places] or abs(abs(angle) - 5.97) < 0.01
    falls = [frame for frame in frames if "miss" in frame.events]
    assert len(steps) > 1000 and all(abs(frame.scene["angle_deg"]) > 12 for frame in falls)
    assert values_of(frames, "episode_length") == [frame.scene["step"] for frame in falls]


class Reflex:
    """Pushes toward the side to which the pole leans and turns, from the pulses alone."""

    def __init__(self, array, sign):
        self.array, self.sign, self.spikes = array, sign, NO_SPIKES

    def step(self, pulses):
        if len(pulses.channel) == 2:
            angle, speed = (self.array.sensory.index(c) % 4 - 1.5 for c in pulses.channel)
            self.spikes = Spikes(
                [self.array.motor[self.sign * (angle + 0.9 * speed) > 0][0]], [9.0]
            )
        return self.spikes


@pytest.mark.parametrize(("sign", "shortest", "longest"), [(1, 150, 150), (-1, 5, 15)])
def test_the_code_is_enough_to_balance_the_pole(sign, shortest, longest):
    given = {"task": {"kind": "cartpole", "max_steps": 150}, "seconds": 200}
    _, document = play(given, Reflex(Settings.parse(given).array, sign))
    assert shortest <= document.scores["episode_length"].all <= longest


@pytest.mark.parametrize(
    ("seeds", "seconds", "times"),
    [((100, 101), 600, 2), pytest.param(range(100, 132), 1200, 5, marks=pytest.mark.verify)],
)
@pytest.mark.timeout(900)
def test_intentional_balances_for_longer_than_chance(seeds, seconds, times):
    def late(culture):
        given = {"task": "cartpole", "culture": culture, "seconds": seconds}
        return fmean(dishloop.run(given | {"seed": s}).scores["episode_length"].late for s in seeds)

    assert late("intentional") > times * late("random")


@pytest.mark.parametrize("degrees", [-15, 0, 4, 12])
def test_the_organoid_code_is_braindances(degrees):
    settings = Settings.parse({"preset": "organoid"})
    task = settings.make_task()
    task._reset()
    task._pole.angle = math.radians(degrees)
    (value,), sine = task._describe(0).values, math.sin(math.radians(degrees))
    rates_hz = [share * settings.task["rate_hz"] for share in task._codes[0].shares(value)]
    assert rates_hz == pytest.approx([(7 * (0.15 - sine)) ** 2, (7 * (0.15 + sine)) ** 2])


@pytest.mark.parametrize("condition", ["stimulus", "no-feedback"])
def test_training_pulses_follow_exactly_the_episodes_that_are_no_better(condition):
    frames, document = play({"preset": "organoid", "seconds": 400, "condition": condition})
    array, ends = document.settings["array"], [frame.window for frame in frames if frame.scores]
    assert [len(array["sensory"]), *map(len, array["motor"])] == [2, 1, 1]
    assert document.settings["waveform"]["phase_us"] == 100
    assert {amplitude for *_, amplitude in pulses_of(frames)} == {400}
    lengths, trained = values_of(frames, "episode_length"), []
    for count, end in enumerate(ends[:-1], start=1):
        begins = next(frame.window for frame in frames[end + 1 :] if frame.scene)
        pulses = pulses_of(frames[end:begins])
        trained.append(bool(pulses))
        no_better = fmean(lengths[:count][-5:]) <= fmean(lengths[:count][-20:])
        assert bool(pulses) == (no_better and condition == "stimulus")
        assert begins - end - 1 == (60 if pulses else 40)
        if pulses:
            times_ms, channels, _ = zip(*pulses, strict=True)
            assert [time_ms - times_ms[0] for time_ms in times_ms] == [0, 10, 100, 110]
            assert len(set(channels) - set(array["sensory"])) == 2
    assert not all(trained) and any(trained) == (condition == "stimulus")
    assert document.timing.replaced_pulses == 0


@pytest.mark.parametrize(("choice", "low", "high"), [("learned", 0.2, 1), ("random", 0.04, 0.13)])
def test_a_pattern_that_helps_is_chosen_more_often(choice, low, high):
    settings = Settings.parse({"preset": "organoid"})
    layout = Layout(settings.array, 10, 400, settings.decoder)
    trainer = Trainer(TrainingSettings(choice=choice), layout, np.random.default_rng(0))
    score, helped = 20, []
    for _ in range(2000):
        if pulsed := [c for pulses in trainer.after_episode(score) for c in pulses.channel][:2]:
            helped.append(pulsed == layout.spare[:2])
        score = 80 if pulsed == layout.spare[:2] else 20
    assert low < fmean(helped) < high


RESPOND = {"kind": "respond", "target": 40, "rate_hz": 1, "give_up_s": 30, "rest_s": 20}


@pytest.mark.parametrize(
    ("delay_ms", "channel", "every", "needed"),
    [
        (50, 40, 1, 2),
        (40, 40, 3, 6),
        (60, 40, 9, 18),
        (50, 40, 10, 30),
        (61, 40, 1, 30),
        (39, 40, 1, 30),
        (50, 41, 1, 30),
    ],
)
def test_stimulation_stops_once_2_of_10_pulses_are_answered_in_time(
    delay_ms, channel, every, needed
):
    culture = Answering(delay_ms, lambda count, *_: [channel] * (count % every == 0))
    frames, _ = play({"task": RESPOND, "seconds": 60}, culture)
    times_ms, channels, _ = zip(*pulses_of(frames), strict=True)
    gaps_s = [round((b - a) / 1000) for a, b in pairwise(times_ms)]
    assert (gaps_s[:needed], set(channels)) == ([1] * (needed - 1) + [21], {8})
    assert values_of(frames, "pulses_needed")[0] == needed
    assert next(frame.events for frame in frames if frame.events) == (
        "hit" if needed < 30 else "miss",
    )


def test_without_feedback_a_cycle_runs_its_full_length_and_at_rest_none_is_scored():
    phases = [{"seconds": 100, "condition": "rest"}, {"seconds": 45, "condition": "no-feedback"}]
    frames, _ = play({"task": RESPOND, "phases": phases}, Answering(50, lambda *_: [40]))
    assert (len(pulses_of(frames)), values_of(frames, "pulses_needed")) == (30, [2])


@pytest.mark.parametrize("lost", [False, True])
def test_a_response_is_timed_from_the_delivered_pulse_and_a_lost_window_voids_it(lost):
    responses, found = Responses(40, 60, 10), []
    for window in range(12):
        delivered = Pulses([8], [7.0]) if window == 2 else NO_PULSES
        spikes = Spikes([window], [6.0])
        found += responses.add(
            Recording(window, spikes, delivered, None, False, lost and window == 7)
        )
    assert [response.after for response in found] == ([] if lost else [[7, 8]])


@pytest.mark.parametrize("order", ["shuffled", "rising"])
def test_a_sweep_gives_every_pair_equally_often_and_finds_the_threshold(order):
    task = {"kind": "sweep", "amplitudes": [90, 30, 60], "repeats": 4, "order": order}
    culture = Answering(
        20, lambda _, channel, size: [channel, 50, 51] * (channel == 5 and size > 50)
    )
    frames, document = play({"task": task, "array": {"sensory": [7, 5]}}, culture)
    pairs = [(channel, amplitude) for _, channel, amplitude in pulses_of(frames)]
    assert Counter(pairs) == dict.fromkeys(product([7, 5], [30, 60, 90]), 4)
    assert (pairs[:6] == [(c, a) for a in (30, 60, 90) for c in (7, 5)]) == (order == "rising")
    assert document.settings["array"]["motor"] == [] and document.settings["seconds"] == 27
    scenes = [tuple(frame.scene.values()) for frame in frames if frame.scene]
    assert scenes == [(c, a, 2 * (c == 5 and a > 50)) for c, a in pairs]


def test_a_sweep_is_open_loop_stays_weak_by_default_and_waits_out_a_rest():
    phases = [{"seconds": 5, "condition": "rest"}, {"seconds": 50}]
    given = {"task": {"kind": "sweep", "repeats": 1}, "rig": "cl1", "phases": phases}
    given["tissue"] = {"threshold": 0}
    (quiet, _), (lively, document) = (
        play(given, culture) for culture in (None, Answering(9, lambda *_: [1]))
    )
    assert pulses_of(quiet) == pulses_of(lively) and len(pulses_of(quiet)) == 40
    assert max(amplitude for *_, amplitude in pulses_of(quiet)) == 1
    assert document.scores["evoked_spikes"].all == 1


@pytest.mark.parametrize(("evoked", "low", "high"), [(4, 2, 5), (0, -0.7, 0.7)])
def test_background_firing_does_not_pass_for_a_response(evoked, low, high):
    culture = {"kind": "spontaneous", "evoked_spikes": evoked, "bursts_per_minute": 0}
    document = dishloop.run({"task": "sweep", "culture": culture, "seed": 0})
    assert low < document.scores["evoked_spikes"].all < high


@pytest.mark.parametrize(("window_ms", "rate_hz", "to_ms"), [(250, 4, 100), (10, 100, 5)])
def test_a_sweep_reports_every_pulse_at_its_fastest(window_ms, rate_hz, to_ms):
    task = {"kind": "sweep", "repeats": 1, "rate_hz": rate_hz, "to_ms": to_ms}
    frames, _ = play({"task": task, "window_ms": window_ms})
    assert len(values_of(frames, "evoked_spikes")) == 40
    with pytest.raises(dishloop.DishloopError, match="several pulses"):
        play({"task": task, "window_ms": 2 * window_ms})


def test_an_episodes_rest_begins_once_the_dishs_feedback_is_over():
    def second_episode(rest_ms):
        frames, _ = play({"task": {"kind": "cartpole", "rest_ms": rest_ms}, "seconds": 40})
        fall = next(frame.window for frame in frames if "miss" in frame.events)
        return next(frame.window for frame in frames[fall + 1 :] if frame.scene)

    assert second_episode(3000) - second_episode(0) == 300


def test_a_phase_that_drops_training_is_told_how_to():
    with pytest.raises(dishloop.DishloopError, match=r"phases.0: .*no-feedback"):
        play({"preset": "organoid", "phases": [{"seconds": 5, "task": {"training": None}}]})
