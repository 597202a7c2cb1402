"""One bad session, or one bad viewer, leaves the others alone."""

import os
import subprocess
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from dishloop.cultures import saving
from dishloop_server.limits import MAX_VIEWERS
from tests.server.peers import link, session
from tests.serving import DISHLOOP, eventually, serve

PLUG_INS = """
import time
from pathlib import Path
from dishloop.messages import Spikes

class Quiet:
    def __init__(self, *_):
        pass

class Broken(Quiet):
    def step(self, pulses):
        raise ZeroDivisionError("on purpose")

class Unruly(Quiet):
    def step(self, pulses):
        return Spikes([5000], [1.0])

class Learning(Quiet):
    steps = 0

    def step(self, pulses):
        self.steps += 0.5
        time.sleep(0.5)
        self.steps += 0.5
        return Spikes([], [])

    def save(self):
        return {"steps": self.steps}

    def restore(self, arrays):
        pass

class Stuck(Quiet):
    def step(self, pulses):
        Path(__file__).with_name("entered").touch()
        while not Path(__file__).with_name("released").exists():
            time.sleep(0.01)
        return Spikes([], [])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "awkward.py").write_text(PLUG_INS)
    (info := folder / "awkward-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: awkward\nVersion: 1\n")
    kinds = ("broken", "unruly", "stuck", "learning")
    names = "\n".join(f"{name} = awkward:{name.title()}" for name in kinds)
    (info / "entry_points.txt").write_text(f"[dishloop.cultures]\n{names}\n")
    return folder


def on_path(site):
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(site), os.environ.get("PYTHONPATH")]))}


@pytest.fixture(scope="module")
def served(site):
    with serve(site / "data", env=on_path(site)) as served:
        yield served


@pytest.mark.parametrize(("culture", "cause"), [("broken", "on purpose"), ("unruly", "5000")])
def test_a_culture_that_breaks_fails_only_its_own_session(served, culture, cause):
    with session(served) as healthy, link(served, healthy, "loop") as game:
        with session(served, culture=culture) as id, link(served, id, "loop") as doomed:
            assert doomed.step(0) == {"type": "end", "reason": "failed"}
            assert cause in served.wait_for(id, "failed").reason
        assert game.step(0)["type"] == "recording"


def test_on_the_command_line_a_broken_culture_is_one_line(site):
    command = [*DISHLOOP, "run", "--culture", "broken"]
    result = subprocess.run(command, env=os.environ | on_path(site), capture_output=True, text=True)
    assert result.stderr.startswith("Error: ZeroDivisionError: on purpose.")
    assert result.stderr.count("\n") == 1


def test_faulty_spikes_get_the_servers_error_in_a_run_a_study_and_the_mock(served, site, tmp_path):
    cause = served.wait_for(served.client.start({"culture": "unruly"}).id, "failed").reason
    (tmp_path / "study.toml").write_text("seeds = 1\ncontrols = false\nsettings.culture = 'unruly'")
    with session(served, culture="device", game="hosted") as id:
        for words in (
            ["run", "--culture", "unruly"],
            ["study", "study.toml", "--out", "out"],
            ["device", "mock", served.client.session_url(id), "--culture", "unruly"],
        ):
            options = {"env": os.environ | on_path(site), "cwd": tmp_path, "text": True}
            result = subprocess.run([*DISHLOOP, *words], capture_output=True, **options)
            assert result.returncode == 1 and cause in result.stderr, result.stderr


def test_a_culture_that_is_stopped_in_mid_step_is_saved_after_that_step(served):
    id = served.client.start({"culture": "learning", "clock": "lockstep"}).id
    windows = served.client.stop(id).windows
    assert saving.unpack(served.client.download_culture(id))[1]["steps"] == windows + 1


def test_a_culture_that_never_finishes_a_window_fails_its_session(served):
    id = served.client.start({"culture": "learning", "wait_s": 0.1}).id
    assert "did not finish a window" in served.wait_for(id, "failed").reason


def test_a_culture_that_hangs_holds_up_only_its_own_session(served, site):
    with session(served, culture="stuck") as id, link(served, id, "loop") as stuck:
        stuck.stimulate(0)
        eventually((site / "entered").exists)
        with session(served) as healthy, link(served, healthy, "loop") as game:
            assert [game.step(window)["window"] for window in range(50)] == list(range(50))
        (site / "released").touch()
        assert stuck.receive()["window"] == 0


def test_a_hosted_lockstep_session_leaves_room_for_others(served):
    with session(served, game="hosted", seconds=600_000) as greedy:
        with session(served) as id, link(served, id, "loop") as game:
            assert [game.step(window)["window"] for window in range(50)] == list(range(50))
        assert served.client.get(greedy).state == "running"


def test_a_viewer_that_never_reads_misses_updates_and_holds_nothing_up(served):
    with (
        session(served) as id,
        connect(served.link(id, "watch"), max_size=None, max_queue=1, close_timeout=0),
        link(served, id, "loop") as game,
    ):
        for window in range(3000):
            assert game.step(window, scene={"filler": "x" * 16_000})["window"] == window


def test_viewers_past_the_limit_are_turned_away(served):
    with session(served) as id, ExitStack() as viewers:
        for _ in range(MAX_VIEWERS):
            viewers.enter_context(link(served, id, "watch")).receive()
        with link(served, id, "watch") as extra:
            assert extra.receive()["code"] == "too_many_viewers"
