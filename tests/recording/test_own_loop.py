"""A user's own game, or own culture, recorded by `Loop`."""

import subprocess
import sys

import pytest

from dishloop import DishloopError, Loop, Pulses, Spikes, Stimulate, open_recording
from dishloop.errors import Refusal
from dishloop.recording.replay import replay
from tests.recording.making import frames_in
from tests.serving import eventually

SETTINGS = {"culture": "intentional", "seconds": 5, "seed": 1}


def step(loop, windows):
    for window in range(windows):
        event = "hit" if window % 100 == 50 else None
        loop.step(Stimulate(window, Pulses([8 + window % 3], [1.0]), event, {"n": window}))


def test_it_is_whole_after_the_last_window_and_replays(tmp_path):
    step(loop := Loop(SETTINGS, record=tmp_path / "a"), 500)
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]
    with open_recording(tmp_path / "a") as recording:
        assert recording.document == loop.document()
        assert [frame.scene["n"] for frame in recording.frames()] == list(range(500))
    assert (loop.state, loop.document().stopped_early) == ("finished", False)
    assert replay(tmp_path / "a").identical


def test_one_that_is_left_early_says_so_and_takes_no_more(tmp_path):
    with Loop(SETTINGS, record=tmp_path / "a") as loop:
        step(loop, 130)
    with pytest.raises(Refusal, match="ends after 130"):
        loop.step(Stimulate(130, Pulses([], [])))
    with open_recording(tmp_path / "a") as recording:
        document = recording.document
    assert (document.windows, document.reason, document.stopped_early) == (130, "stopped", True)


def test_a_program_that_forgets_to_close_it_loses_nothing(tmp_path):
    program = """
import sys, dishloop
loop = dishloop.Loop({"culture": "random"}, record=sys.argv[1])
for window in range(77):
    loop.step(dishloop.Stimulate(window, dishloop.Pulses([], [])))
"""
    subprocess.run([sys.executable, "-c", program, tmp_path / "a"], check=True)
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]
    with open_recording(tmp_path / "a") as recording:
        assert (recording.document.state, recording.document.windows) == ("interrupted", 77)


class Own:
    def step(self, pulses):
        return Spikes([3], [20.0 if pulses.channel[0] == 10 else 1.0])


def test_an_own_culture_is_recorded_by_its_own_name_with_the_pulses_that_it_broke_on(tmp_path):
    with pytest.raises(DishloopError), Loop(SETTINGS, Own(), record=tmp_path / "a") as loop:
        step(loop, 3)
    with open_recording(tmp_path / "a") as recording:
        assert recording.settings["culture"]["kind"].endswith("test_own_loop.Own")
        assert recording.document.reason.startswith("the culture's spikes.at_ms 20")
        assert recording.pulses()[["channel", "unconfirmed"]].tolist()[1:] == [(9, 0), (10, 1)]


def test_a_game_may_reuse_its_objects_and_what_it_has_played_is_stored_while_it_waits(tmp_path):
    scene, channels = {}, [8]
    with Loop(SETTINGS, record=tmp_path / "a") as loop:
        for window in range(5):
            scene["n"], channels[0] = window, 8 + window
            loop.step(Stimulate(window, Pulses(channels, [1.0]), scene=scene))
        with pytest.raises(Refusal, match="scene"):
            loop.step(Stimulate(5, Pulses([], []), scene=[1, 2]))
        frames = eventually(lambda: len(found := frames_in(tmp_path / "a")) == 5 and found)
    stored = [(frame["scene"]["n"], *frame["delivered"]["channel"]) for frame in frames]
    assert stored == [(n, 8 + n) for n in range(5)]
