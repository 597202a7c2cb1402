import resource
import signal
import subprocess
import sys

import numpy as np
import pytest

import dishloop
from dishloop.cultures.controls import RandomCulture
from dishloop.errors import DishloopError
from dishloop.recording import RecordingError, open_recording
from dishloop.recording.nwb import write_nwb
from dishloop.recording.replay import replay
from tests.serving import eventually

RUN = (
    "import dishloop, sys; dishloop.run({'culture': 'random', 'seconds': 6e5}, record=sys.argv[1])"
)


def stored(path):
    with open_recording(path) as recording:
        return recording.document


def has_begun(path):
    try:
        return stored(path).windows
    except RecordingError:
        return False


def test_recording_changes_nothing_and_holds_the_document_and_telemetry(tmp_path):
    settings = {"seconds": 60, "seed": 3, "notes": {"chip": "M7"}}
    document = dishloop.run(settings, record=tmp_path / "a")
    assert stored(tmp_path / "a") == document
    assert (document.state, document.windows) == ("finished", 6000)
    assert document.curve == dishloop.run(settings).curve
    with open_recording(tmp_path / "a") as recording:
        assert any(frame.mind for frame in recording.frames())


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_ends_the_process_and_leaves_a_recording_that_replays(tmp_path, number):
    path = tmp_path / "a"
    with subprocess.Popen(
        [sys.executable, "-c", RUN, path],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            eventually(lambda: has_begun(path))
        finally:
            process.send_signal(number)
    assert process.returncode == -number
    assert replay(path).identical
    if number != signal.SIGKILL:
        document = stored(path)
        assert (document.state, document.reason) == ("interrupted", f"stopped by {number.name}")
        assert list(tmp_path.iterdir()) == [path]


def test_a_full_disk_stops_the_run_and_keeps_what_was_written(tmp_path):
    done = subprocess.run(
        [sys.executable, "-B", "-c", RUN, tmp_path / "a"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000)),
    )
    assert "could not be written" in done.stderr
    assert list(tmp_path.iterdir()) == [tmp_path / "a"]
    assert stored(tmp_path / "a").state == "failed"
    outcome = replay(tmp_path / "a")
    assert outcome.identical and outcome.windows > 2000


def test_a_culture_that_breaks_leaves_every_window_before_it(tmp_path, monkeypatch):
    answers = [dishloop.Spikes([], [])] * 123
    monkeypatch.setattr(RandomCulture, "step", lambda *_: answers.pop())
    with pytest.raises(IndexError):
        dishloop.run({"culture": "random"}, record=tmp_path / "a")
    document = stored(tmp_path / "a")
    assert (document.state, document.windows) == ("failed", 123)
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


@pytest.mark.parametrize(
    ("culture", "outputs", "cause"),
    [
        ("random", {"record": "no/a"}, "cannot be written"),
        ("random", {"record": "."}, "is a folder"),
        ("random", {"record": "a", "save_culture": "b"}, "nothing that can be saved"),
        ("intentional", {"record": "a", "save_culture": "no/b"}, "cannot be written"),
        ("intentional", {"record": "a", "save_culture": "./a"}, "both"),
    ],
)
def test_an_output_that_would_fail_fails_first(tmp_path, monkeypatch, culture, outputs, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(DishloopError, match=cause):
        dishloop.run({"culture": culture}, **outputs, progress=lambda *_: pytest.fail("it ran"))
    assert not list(tmp_path.iterdir())


def test_no_output_takes_the_place_of_a_recording_or_of_a_users_file(tmp_path):
    for name in ("pilot", "other"):
        dishloop.run({"culture": "random", "seconds": 1}, record=tmp_path / name)
    (tmp_path / "notes").write_text("day 14")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    agent = dishloop.Agent(dishloop.Model(A=[np.eye(2)], B=[np.eye(2)[:, :, None]]))
    for write, cause in (
        (lambda: dishloop.run(save_culture=tmp_path / "pilot"), "never overwritten"),
        (lambda: dishloop.run(save_culture=tmp_path / "notes"), "not a saved culture"),
        (lambda: write_nwb(tmp_path / "other", tmp_path / "pilot"), "never overwritten"),
        (lambda: agent.save(tmp_path / "pilot"), "never overwritten"),
    ):
        with pytest.raises(DishloopError, match=cause):
            write()
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


@pytest.mark.parametrize("record", [None, "a"])
def test_ctrl_c_saves_the_culture_and_a_saved_one_may_be_replaced(tmp_path, record):
    file = tmp_path / "trained.npz"
    with pytest.raises(KeyboardInterrupt):
        dishloop.run(
            record=record and tmp_path / record,
            save_culture=file,
            progress=lambda *_: signal.raise_signal(signal.SIGINT),
        )
    first = file.read_bytes()
    dishloop.run({"seconds": 30}, start_from=file, save_culture=file)
    assert file.read_bytes() != first
