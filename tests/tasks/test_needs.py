"""What a task states, how phases change it, and the check of the protocol."""

import random

import pydantic
import pytest

import dishloop
from dishloop import DishloopError, Loop, Pulses, Settings, Stimulate
from dishloop.errors import Refusal
from dishloop.tasks import Needs, Train
from dishloop.tasks.building import TASKS
from dishloop.tasks.conformance import check_task
from dishloop.worlds.pong import make_pong
from dishloop_clients.devices.mock import MockRig
from tests.tasks.playing import Firing, play, pulses_of, values_of


class Ticking:
    """States nothing. It pulses its first electrode at 100 Hz, and misses every second."""

    class Settings(pydantic.BaseModel):
        level: int = 1

    def __init__(self, settings, layout, rng):
        self.settings, self.layout, self.held = settings, layout, False
        self.motor = layout.motor

    def stimulate(self, window):
        event = "miss" if window % 100 == 99 and not self.held else None
        scene = {"level": self.settings.level, "motor": self.motor}
        pulses = Pulses([self.layout.sensory[0]], [9.0 if self.settings.level == 1 else 0.0])
        return Stimulate(window, pulses, event, scene, event and {"level": self.settings.level})

    def observe(self, recording):
        self.held = recording.hold


TICKING = f"{__name__}:Ticking"


@pytest.mark.parametrize("task", TASKS.built_in)
def test_every_built_in_task_conforms_and_reads_back_unchanged(task):
    assert [finding for finding in check_task(task) if not finding.passed] == []
    filled = Settings.parse({"task": task, "rig": "cl1"}).model_dump(mode="json")
    assert Settings.parse(filled).model_dump(mode="json") == filled


class Aliased(pydantic.BaseModel):
    level: int = pydantic.Field(1, alias="Level")


def sending(**fields):
    return {
        "stimulate": lambda _, window: Stimulate(
            **{"window": window, "pulses": Pulses([], [])} | fields
        )
    }


@pytest.mark.parametrize(
    ("methods", "cause"),
    [
        ({"stimulate": lambda *_: None}, "must return Stimulate"),
        (sending(window=0), "window 1 says 0"),
        (sending(pulses=Pulses([0], [0.0])), "may not be stimulated"),
        (sending(pulses=Pulses([130], [10.0])), "outside the window"),
        (sending(pulses=Pulses([130], [0.0], [999.0])), "max_amplitude"),
        (sending(event="miss"), "frozen"),
        (sending(scene={"a": object()}), "not JSON"),
        (sending(scene={"a": "x" * 20_000}), "scene: it may take"),
        (sending(scores={"a b": 1}), "must be a letter"),
        (sending(scores={"a": float("nan")}), "scores"),
        (
            {"stimulate": lambda _, w: Stimulate(w, Pulses([], []), scene={"a": random.random()})},
            "differ",
        ),
        (
            {"observe": lambda _, recording: setattr(recording, "lost", True)},
            "changes its recording",
        ),
        ({"needs": staticmethod(lambda _: Needs(feedback="own"))}, "same under no-feedback"),
        ({"needs": staticmethod(lambda _: Needs(trains={"task.hz": Train(900)}))}, "task.hz: 900"),
        ({"Settings": dict}, "subclass of"),
        ({"Settings": Aliased}, "has an alias"),
        ({"observe": lambda *_: None}, "frozen"),
        ({"score": "levl"}, "its messages have 'level'"),
        ({"needs": lambda _, settings: Needs()}, "`needs` failed: TypeError"),
        ({"__init__": lambda *_: 1 / 0}, "building it failed: ZeroDivisionError"),
    ],
)
def test_the_check_names_each_kind_of_fault(methods, cause, monkeypatch):
    monkeypatch.setattr("dishloop.tasks.conformance.WINDOWS", 200)
    assert all(finding.passed for finding in check_task(Ticking))
    findings = check_task(type("Faulty", (Ticking,), methods))
    assert cause in " ".join(finding.detail for finding in findings if not finding.passed)


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"task": "nonesuch"}, "there is no task 'nonesuch'; choose from pong"),
        ({"task": {"kind": TICKING, "levle": 2}}, "task.levle: no such setting"),
        ({"task": {"kind": "cartpole", "code": {"width": 2}}}, "task.code.width: no such setting"),
        ({"task": "cartpole", "array": {"motor": []}}, "cartpole reads 2 regions, not 0"),
        ({"task": "cartpole", "array": {"sensory": [1, 2, 3]}}, "at least 4 electrodes, not 3"),
        ({"task": {"kind": "cartpole", "rate_hz": 300}}, "task.rate_hz: 300 Hz is over"),
        ({"task": {"kind": "sweep", "amplitudes": [50, 151]}}, "task.amplitudes.1: amplitude 151"),
        ({"task": {"kind": "sweep", "rate_hz": 6}}, "would overlap"),
        ({"task": {"kind": "respond", "target": 8}}, "task.target: channel 8"),
        ({"task": "respond", "array": {"motor": []}}, "task.target: name an electrode"),
        ({"preset": "organoid", "feedback": {"given_by": "dish"}}, "gives its own"),
        (
            {"preset": "organoid", "array": {"sensory": [1, 2]}},
            "array.stimulable: cartpole needs 4",
        ),
        ({"preset": "paper-easy", "task": {"code": "rate"}}, "takes no other code"),
        ({"phases": [{"seconds": 1, "task": {"kind": "sweep"}}]}, "a session has one task"),
        ({"phases": [{"seconds": 1, "court": {"paddle": 1}}]}, "phases.0: court.paddle: no such"),
        (
            {
                "task": "cartpole",
                "phases": [{"seconds": 1}, {"seconds": 1, "task": {"rate_hz": 999}}],
            },
            "phases.1: task.rate_hz: 999 Hz",
        ),
        (
            {"task": "cartpole", "phases": [{"seconds": 1, "court": {"paddle_px": 100}}]},
            "phases.0: court: cartpole has no such setting",
        ),
        (
            {"task": "respond", "phases": [{"seconds": 1}, {"seconds": 1, "task": {"target": 99}}]},
            "task.target: channel 99",
        ),
    ],
)
def test_a_session_that_cannot_run_is_refused_before_any_pulse(settings, named):
    with pytest.raises(DishloopError, match=named):
        Settings.parse(settings).make_task()


def test_only_what_a_task_needs_is_checked():
    slow = {
        "limits": {"max_channel_rate_hz": 2},
        "window_ms": 1000,
        "court": {"ball_px_per_s": 9e3},
    }
    for task in ("respond", "sweep"):
        assert dishloop.run(slow | {"task": task, "seconds": 9}).timing.withheld_pulses == 0
    with pytest.raises(DishloopError):
        Settings.parse(slow)


@pytest.mark.parametrize("regions", [0, 1, 5])
@pytest.mark.parametrize("culture", ["intentional", "sentient", "reactive", "random"])
def test_cultures_take_any_number_of_motor_regions(culture, regions):
    given = {"task": TICKING, "culture": culture, "array": {"motor_count": regions}, "seconds": 30}
    frames, document = play(given)
    motor = document.settings["array"]["motor"]
    fired = [channel for frame in frames for channel in frame.spikes.channel]
    assert len(motor) == regions and fired
    assert all(sum(channel in region for channel in fired) > 150 for region in motor)


def test_a_task_gets_the_sensory_electrodes_in_the_users_order():
    frames, _ = play({"task": TICKING, "array": {"sensory": [9, 2, 5]}, "seconds": 0.5})
    assert {channel for _, channel, _ in pulses_of(frames)} == {9}


@pytest.mark.parametrize(("given_by", "own"), [("game", 300), ("dish", 99)])
def test_a_tasks_own_pulses_go_on_after_a_miss(given_by, own):
    frames, _ = play({"task": TICKING, "feedback": {"given_by": given_by}, "seconds": 3})
    assert sum(amplitude == 75 for *_, amplitude in pulses_of(frames)) == own


def test_phases_change_a_plug_ins_settings_at_their_first_window():
    phases = [{"seconds": 0.5}, {"seconds": 0.49, "task": {"level": 2}}, {"seconds": 1}]
    frames, document = play({"task": TICKING, "phases": phases, "condition": "no-feedback"})
    assert [frame.scene["level"] for frame in frames] == [1] * 50 + [2] * 49 + [1] * 100
    assert [span["start"] for span in document.spans] == [0, 50, 99]
    # The new task's first pulse came 1 ms after the old one's last.
    assert (document.state, document.timing.withheld_pulses) == ("finished", 1)


def test_a_task_that_restarts_in_a_hold_sends_no_event_into_it():
    phases = [{"seconds": 1.99}, {"seconds": 8, "task": {"level": 2}}]
    frames, _ = play({"task": TICKING, "phases": phases})
    assert [frame.window for frame in frames if frame.events] == [99, 899]


def test_swap_motor_reaches_a_task_that_reads_the_regions_itself():
    frames, _ = play(
        {"task": TICKING, "phases": [{"seconds": 0.1}, {"seconds": 0.1, "swap_motor": True}]}
    )
    assert frames[10].scene["motor"] == frames[9].scene["motor"][::-1]


def test_a_curriculum_shortens_pongs_paddle():
    phases = [{"seconds": 60, "court": {"paddle_px": size}} for size in (600, 2)]
    loop, frames = Loop(Settings(phases=phases, culture="parked", seed=0)), []
    loop.play(make_pong(loop.settings), on_frame=frames.append)
    events = [
        {event for frame in part for event in frame.events}
        for part in (frames[:6000], frames[6000:])
    ]
    assert events == [{"hit"}, {"miss"}]


def test_a_phase_that_changes_only_the_condition_leaves_the_episode_alone():
    motor = Settings.parse({"task": "cartpole"}).array.motor
    phases = [{"seconds": 0.5}, {"seconds": 0.5, "condition": "silent", "swap_motor": True}]
    frames, _ = play({"task": "cartpole", "phases": phases}, Firing(motor[1][0]))
    steps = [(frame.scene["step"], frame.scene["force_n"]) for frame in frames if frame.scene]
    assert steps == [(0, 0), (1, 10), (2, 10), (3, -10), (4, -10)]


def test_scores_are_summarised_by_period():
    phases = [{"seconds": 2}, {"seconds": 6, "task": {"level": 4}}]
    frames, document = play({"task": TICKING, "phases": phases, "condition": "no-feedback"})
    score = document.scores["level"]
    assert values_of(frames, "level") == [1, 1, 4, 4, 4, 4, 4, 4]
    assert (score.all, score.early, score.late, score.lowest, score.highest) == (3.25, 1, 4, 1, 4)


@pytest.mark.parametrize(
    "scores", [{"hits": 1}, {"=a": 1}, {"a": 1e200}, {f"a{n}": 1 for n in range(17)}]
)
def test_a_message_with_a_bad_score_is_refused_whole(scores):
    loop = Loop({"culture": "parked"})
    with pytest.raises(Refusal, match="scores"):
        loop.step(Stimulate(0, Pulses([8], [0.0]), "hit", scores={"good": 1} | scores))
    assert loop.step(Stimulate(0, Pulses([8], [0.0]))).delivered.channel == [8]
    assert (loop.document().scores, loop.document().metrics.all.hits) == ({}, 0)


def test_choosing_a_task_by_name_keeps_its_presets_settings_and_no_other_tasks():
    assert Settings.parse({"preset": "organoid", "task": "cartpole"}).task["fall_deg"] == 16
    assert Settings.parse({"preset": "organoid", "task": "sweep"}).task["repeats"] == 10
    placed = Settings.parse({"preset": "organoid", "task": {"code": "place"}}).task
    assert (placed["code"], placed["fall_deg"]) == ({"kind": "place"}, 16)


class Telling(Ticking):
    @staticmethod
    def needs(settings):
        return Needs(priors={"random": {"background_hz": 0, "drive_hz": 0}})


def test_the_mock_takes_the_priors_of_a_task_that_is_installed(monkeypatch):
    monkeypatch.setitem(TASKS.built_in, "telling", f"{__name__}:Telling")
    session = Settings.parse({"task": "telling", "culture": "device"}).model_dump(mode="json")

    def spikes():
        rig = MockRig.for_session(session, "random")
        return sum(len(rig._step(Pulses([], [], [])).channel) for _ in range(100))

    assert spikes() == 0
    monkeypatch.undo()
    assert spikes() > 0
