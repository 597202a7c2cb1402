"""A task from its own package, in every place that a session runs."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pynwb
import pytest

from dishloop import open_recording, run_study
from dishloop.experiments.study.plan import plan
from dishloop.recording.csv import write_csv
from dishloop.recording.nwb import write_nwb
from dishloop.recording.report import render_report
from dishloop_clients.api import ServerError
from tests.serving import DISHLOOP, eventually, serve
from tests.studies.bench import read_rows
from tests.studies.in_process import fill

EXAMPLE = Path(__file__).parents[2] / "examples" / "task_plugin"
SESSION = {
    "task": {"kind": "reach", "trial_s": 1},
    "culture": "random",
    "feedback": {"noise_ms": 300, "rest_ms": 200},
    "phases": [{"seconds": 5}, {"seconds": 10, "task": {"tolerance": 0.5}, "swap_motor": True}],
}
AWKWARD = """
import time
from pathlib import Path
from dishloop import Pulses, Stimulate

class Stuck:
    def __init__(self, settings, layout, rng):
        self.layout = layout

    def stimulate(self, window):
        while window == 5 and not Path(__file__).with_name("released").exists():
            time.sleep(0.01)
        return Stimulate(window, Pulses([self.layout.sensory[0]], [0.0]), scores={"window": window})

    def observe(self, recording):
        pass

class Unsafe(Stuck):
    def stimulate(self, window):
        return Stimulate(window, Pulses([self.layout.sensory[0]], [0.0], [151.0]))
"""
OWN_ENVIRONMENT = """
from pathlib import Path
import gymnasium

Path(__file__).with_name("imported").touch()
gymnasium.register("Own-v0", "gymnasium.envs.classic_control:CartPoleEnv")
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plug-in")
    source, site = shutil.copytree(EXAMPLE, folder / "source"), folder / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--target", site, source], check=True
    )
    (site / "awkward.py").write_text(AWKWARD)
    (site / "own_environment.py").write_text(OWN_ENVIRONMENT)
    (info := site / "awkward-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: awkward\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        "[dishloop.tasks]\nstuck = awkward:Stuck\nunsafe = awkward:Unsafe\n"
    )
    return site


def on_path(site):
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


@pytest.fixture(scope="module")
def served(site):
    with serve(site.parent / "data", env=on_path(site)) as served:
        yield served


def dishloop(site, *words, code=0):
    """Run a command. With no `site`, the plug-ins are not installed for it."""
    env = os.environ | (on_path(site) if site else {})
    done = subprocess.run([*DISHLOOP, *map(str, words)], env=env, capture_output=True, text=True)
    assert done.returncode == code, done.stdout + done.stderr
    return done.stderr if code else done.stdout


def contents(recording):
    return [
        (list(f.spikes.channel), list(f.delivered.channel), list(f.events), f.scene, list(f.scores))
        for f in recording.frames()
    ]


@pytest.fixture(scope="module")
def in_process(site):
    (file := site.parent / "session.json").write_text(json.dumps(SESSION))
    dishloop(site, "run", file, "--seed", 4, "--record", path := site.parent / "run.dishloop")
    return path


def test_it_is_listed_and_conforms(site):
    assert "Move a cursor" in json.loads(dishloop(site, "tasks", "--json"))["reach"]
    assert "scores: final_distance" in dishloop(site, "tasks", "check", "reach")
    assert "there is no task 'reach'" in dishloop(None, "run", "--task", "reach", code=1)


@pytest.mark.parametrize("where", ["lockstep", "realtime", "mock", "remote"])
def test_one_seed_gives_one_session_wherever_it_runs(site, served, in_process, where):
    changes = {
        "realtime": {"clock": "realtime", "speed": 100},
        "mock": {"culture": "device"},
        "remote": {"game": "remote"},
    }
    id = served.client.start(SESSION | {"seed": 4, "clock": "lockstep"} | changes.get(where, {})).id
    if where == "mock":
        dishloop(None, "device", "mock", served.client.session_url(id), "--culture", "random")
    if where == "remote":
        dishloop(site, "play", served.client.session_url(id))
    document = served.wait_for(id, "finished")
    with open_recording(in_process) as expected, served.recording(id) as recording:
        assert contents(recording) == contents(expected)
        assert document.scores == expected.document.scores != {}
        if where == "remote":
            assert "Identical" in dishloop(site, "replay", recording.path)


def test_it_is_run_again_and_studied(site, in_process):
    assert "Identical: 1,500 windows, rerunning the task" in dishloop(site, "replay", in_process)
    (file := site.parent / "study.json").write_text(json.dumps({"seeds": [4], "settings": SESSION}))
    dishloop(site, "study", file, "--out", out := site.parent / "study", "--workers", 1)
    (row,) = read_rows(out / "sessions.csv")
    with open_recording(in_process) as expected:
        assert float(row["all_final_distance"]) == expected.document.scores["final_distance"].all
    assert "Lower final distance is better" in (out / "report.html").read_text()
    (code := site / "dishloop_reach.py").write_text(f"{code.read_text()}\n# Edited.\n")
    assert "plug-in's code" in dishloop(site, "study", file, "--out", out, code=1)


def test_its_scores_are_read_exported_and_reported_without_it(in_process, tmp_path):
    with open_recording(in_process) as recording:
        values, mean = (
            recording.scores()["value"].tolist(),
            recording.document.scores["final_distance"].all,
        )
    assert sum(values) / len(values) == pytest.approx(mean)
    write_csv(in_process, tmp_path)
    with (tmp_path / "scores.csv").open() as file:
        assert [float(row["value"]) for row in csv.DictReader(file)] == values
    write_nwb(in_process, tmp_path / "a.nwb")
    with pynwb.NWBHDF5IO(tmp_path / "a.nwb") as io:
        assert io.read().processing["behavior"]["score_final_distance"].data[:].tolist() == values
    page = render_report(in_process)
    assert all(text in page for text in ("Final distance", f"{mean:.4g}", "task.tolerance = 0.5"))


@pytest.mark.parametrize(
    "settings",
    [
        {"task": {"kind": "gym", "env": "own_environment:Own-v0"}},
        {"task": {"kind": "gym", "env": "own_environment:CartPole-v1"}, "game": "remote"},
        {"task": "gym", "phases": [{"seconds": 1, "task": {"env": "own_environment:Own-v0"}}]},
        {"task": {"kind": "gym", "options": {"render_mode": "human"}}},
        {"task": "own_environment:Task"},
        {"task": {"code": "own_environment:Code"}},
        {"culture": "own_environment:Culture"},
    ],
)
def test_a_request_imports_nothing(site, served, settings):
    with pytest.raises(ServerError, match="a request may not"):
        served.client.start(settings)
    assert not (site / "imported").exists()


def test_a_request_may_name_a_registered_environment(served):
    settings = {"task": {"kind": "gym", "env": "Acrobot-v1"}, "culture": "random", "seconds": 5}
    id = served.client.start(settings | {"clock": "lockstep"}).id
    assert len(served.wait_for(id, "finished").settings["array"]["motor"]) == 3


def test_a_recording_imports_nothing_unless_it_is_trusted(tmp_path):
    (file := tmp_path / "mine.py").write_text(OWN_ENVIRONMENT)
    task = ("--task", "gym", "--set", f"task.env={file}:Own-v0", "--culture", "random")
    dishloop(None, "run", *task, "--seconds", 9, "--record", path := tmp_path / "a.dishloop")
    (tmp_path / "imported").unlink()
    assert "without --trust" in dishloop(None, "replay", path, code=1)
    assert not (tmp_path / "imported").exists()
    assert "Identical" in dishloop(None, "replay", path, "--trust")


def test_an_unsafe_task_fails_its_session_and_gives_no_pulse(served):
    id = served.client.start({"task": "unsafe", "culture": "parked"}).id
    assert "max_amplitude" in served.wait_for(id, "failed").reason
    with served.recording(id) as recording:
        assert len(recording.pulses()) == 0


def test_a_stuck_task_holds_up_no_other_session_and_sends_no_late_pulse(site, served):
    start, stuck = served.client.start, {"task": "stuck", "culture": "parked", "seconds": 0.2}
    waiting, hung = start(stuck).id, start(stuck | {"wait_s": 0.3}).id
    on_device = start(stuck | {"culture": "device", "seconds": 600}).id
    url = served.client.session_url(on_device)
    with subprocess.Popen([*DISHLOOP, "device", "mock", url, "--culture", "parked"]):
        try:
            served.wait_for(
                start({"culture": "parked", "clock": "lockstep", "seconds": 5}).id, "finished"
            )
            assert "the task did not finish" in served.wait_for(hung, "failed").reason
            eventually(lambda: served.client.get(on_device).windows > 60)
            assert served.client.get(waiting).windows == 5
            (site / "released").touch()
            assert served.wait_for(waiting, "finished").scores["window"].highest == 19
            eventually(lambda: served.client.get(on_device).scores["window"].highest > 150)
        finally:
            served.client.stop(on_device)
    with served.recording(on_device) as recording:
        windows = recording.pulses()["window"]
        assert recording.document.timing.stale_pulses > 45
        assert windows.max() > 100 and not ((windows > 20) & (windows < 60)).any()


@pytest.mark.parametrize(
    ("more", "shown"),
    [({}, True), ({"lower_is_better": False}, False), ({"score": "hit_rate"}, True)],
)
def test_a_study_tests_the_tasks_score_in_its_direction(tmp_path, more, shown):
    settings = {"task": f"{EXAMPLE / 'dishloop_reach.py'}:Reach", "seconds": 200}
    table = {"seeds": 5, "settings": settings, **more}
    fill(tmp_path, table)
    claims = {claim.kind: claim for claim in run_study(table, tmp_path).findings.claims}
    assert claims["beats controls"].shown == shown
    words = "hit rate" if "score" in more else "final distance"
    assert claims["beats controls"].effects[0].measure == f"late {words} over random"


def test_groups_with_different_scores_are_reported_and_never_compared(tmp_path):
    settings = {"culture": "random", "seconds": 40}
    table = {"seeds": 3, "settings": settings, "vary": {"task": ["pong", "cartpole", "sweep"]}}
    fill(tmp_path, table)
    assert [group.arm.tested.name for group in plan(table).groups] == [
        "hit_rate",
        "episode_length",
        "evoked_spikes",
    ]
    assert "differs" not in {claim.kind for claim in run_study(table, tmp_path).findings.claims}
    filled = [bool(row["all_episode_length"]) for row in read_rows(tmp_path / "sessions.csv")]
    assert filled == [False] * 3 + [True] * 3 + [False] * 3
