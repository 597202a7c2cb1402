import numpy as np
import pytest

import dishloop
from dishloop import Loop, Pulses, Settings, Stimulate
from dishloop.errors import Refusal
from dishloop.messages import NO_PULSES, NO_SPIKES

GAME_PULSE = Pulses([8], [7.0])


def play(windows, events, **settings):
    """Send one pulse in each window, with `events` by window, and return the recordings."""
    loop = Loop({"culture": "parked", "seed": 1} | settings)
    return [loop.step(Stimulate(n, GAME_PULSE, events.get(n))) for n in range(windows)]


def count(recordings):
    return sum(len(recording.delivered.channel) for recording in recordings)


def test_a_miss_fills_800_windows_with_noise_and_then_rest():
    recordings = play(806, {5: "miss"})
    kinds = [recording.feedback for recording in recordings]
    assert kinds == [None] * 5 + ["noise"] * 400 + ["rest"] * 400 + [None]
    assert [recording.hold for recording in recordings] == [False] * 5 + [True] * 799 + [False] * 2
    assert (count(recordings[5:405]), count(recordings[405:805])) == (20, 0)
    assert {size for each in recordings[5:405] for size in each.delivered.amplitude} == {150}
    assert recordings[805].delivered == Pulses([8], [7.0], [75])


def test_a_hit_replaces_the_games_pulses_with_a_burst_that_does_not_hold():
    recordings = play(11, {0: "hit"})
    assert [recording.feedback for recording in recordings] == ["burst"] * 10 + [None]
    assert not any(recording.hold for recording in recordings)
    assert all(each.delivered.channel == list(range(8, 16)) for each in recordings[:10])


def test_a_new_event_cuts_a_burst_short():
    kinds = [recording.feedback for recording in play(5, {0: "hit", 3: "miss"})]
    assert kinds == ["burst"] * 3 + ["noise"] * 2


def test_a_burst_is_whole_however_close_the_games_pulses_come():
    loop = Loop({"culture": "parked"})
    loop.step(Stimulate(0, Pulses([8], [9.99])))
    burst = [loop.step(Stimulate(n, NO_PULSES, "hit" if n == 1 else None)) for n in range(1, 11)]
    assert count(burst) == 80
    assert loop.step(Stimulate(11, Pulses([8], [0.0]))).delivered.channel == [8]


def test_feedback_too_close_to_the_games_last_pulse_is_withheld_and_counted():
    loop = Loop({"culture": "parked", "limits": {"max_channel_rate_hz": 100}})
    loop.step(Stimulate(0, GAME_PULSE))
    assert loop.step(Stimulate(1, NO_PULSES, "hit")).delivered.channel == list(range(9, 16))
    assert loop.dish.document("running").timing.withheld_pulses == 1


def test_an_event_during_a_hold_is_refused_and_uses_nothing_up():
    loop = Loop({"culture": "parked"})
    loop.step(Stimulate(0, NO_PULSES, "miss"))
    with pytest.raises(Refusal, match="hold"):
        loop.step(Stimulate(1, GAME_PULSE, "hit"))
    assert loop.step(Stimulate(1, GAME_PULSE)).window == 1
    assert loop.dish.scoreboard.metrics().all.hits == 0


@pytest.mark.parametrize(
    ("condition", "pulses", "held"),
    [("silent", 100, 799), ("no-feedback", 900, 0), ("rest", 0, 799)],
)
def test_the_control_conditions(condition, pulses, held):
    recordings = play(900, {0: "hit", 50: "miss"}, condition=condition)
    assert count(recordings) == pulses
    assert sum(recording.hold for recording in recordings) == held


def test_the_paper_presets_have_one_window_of_noise_and_no_burst():
    hit, miss, after = play(3, {0: "hit", 1: "miss"}, preset="paper-hard")
    assert (hit.feedback, miss.feedback, after.feedback) == (None, "noise", None)
    assert not miss.hold
    assert 4 < len(miss.delivered.channel) < 28


def test_a_rest_phase_silences_even_feedback_that_has_begun():
    phases = [{"seconds": 0.05}, {"seconds": 0.1, "condition": "rest"}, {"seconds": 0.05}]
    recordings = play(20, {0: "hit"}, phases=phases)
    assert [count([each]) for each in recordings] == [8] * 5 + [0] * 10 + [1] * 5


def test_a_culture_gets_exactly_the_delivered_pulses():
    class Listener(list):
        def step(self, pulses):
            self.append(pulses)
            return NO_SPIKES

    loop = Loop({"culture": "parked"}, heard := Listener())
    events = {3: "hit", 20: "miss"}
    recordings = [loop.step(Stimulate(n, GAME_PULSE, events.get(n), {"n": n})) for n in range(500)]
    assert heard == [recording.delivered for recording in recordings]


@pytest.mark.parametrize(("given_by", "replaced"), [("dish", 810), ("game", 0)])
def test_a_games_own_pulses_after_an_event_are_counted_or_delivered(given_by, replaced):
    loop = Loop({"culture": "parked", "feedback": {"given_by": given_by}})
    events = {0: "hit", 50: "miss"}
    recordings = [loop.step(Stimulate(n, GAME_PULSE, events.get(n))) for n in range(900)]
    own = sum(list(each.delivered.at_ms) == [7] for each in recordings)
    document = loop.document()
    assert (document.timing.replaced_pulses, own) == (replaced, 900 - replaced)
    assert (document.metrics.all.hits, document.metrics.all.misses) == (1, 1)


@pytest.mark.parametrize("task", ["pong", "cartpole"])
def test_random_feedback_tells_nothing_of_the_outcome_and_leaves_the_game_as_it_is(task):
    def events(condition):
        settings = {"task": task, "culture": "parked", "condition": condition, "window_ms": 50}
        loop, frames = dishloop.Loop(Settings.parse(settings | {"seed": 3, "seconds": 3000})), []
        loop.play(loop.settings.make_task(), on_frame=frames.append)
        return [(frame.events[0], frame.feedback, frame.hold) for frame in frames if frame.events]

    usual, control = events("stimulus")[:250], events("random-feedback")[:250]
    assert [event for event, *_ in control] == [event for event, *_ in usual]
    assert set(usual) == {("hit", "burst", False), ("miss", "noise", True)}
    for outcome in ("hit", "miss"):
        assert (
            0.35
            < np.mean([kind == "burst" for event, kind, _ in control if event == outcome])
            < 0.65
        )
    assert all(hold for event, _, hold in control if event == "miss")


def test_a_tasks_own_feedback_cannot_be_made_random():
    with pytest.raises(dishloop.DishloopError, match="Its control is no-feedback"):
        Settings.parse({"preset": "organoid", "condition": "random-feedback"})
