"""No other program that has a recording open can cost it a window, or hold its session up."""

import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from dishloop.recording import Recorder
from dishloop.storage import live
from tests.recording.making import document, frame, frames_in, plain, sql
from tests.recording.test_running import RUN, has_begun, stored
from tests.serving import eventually


def open_cursor(notebook):
    """Do as a notebook that looks at one row, and never closes its cursor."""
    cursor = notebook.execute("SELECT frames FROM chunks")
    assert cursor.fetchone()
    return cursor


def chunks(path):
    return sql(path, "SELECT count(*) FROM chunks")[0][0]


@pytest.mark.parametrize(
    "hold", [open_cursor, lambda notebook: notebook.execute("BEGIN EXCLUSIVE"), lambda _: None]
)
def test_the_finished_recording_is_one_whole_file_while_another_program_has_it_open(
    tmp_path, monkeypatch, hold
):
    monkeypatch.setattr(live, "LOCKED_S", 0.2)
    (folder := tmp_path / "data").mkdir()
    recorder, frames = Recorder(path := folder / "a", document()), list(map(frame, range(30)))

    def write(some):
        for each in some:
            recorder.write(each)
            recorder.flush(document())
            eventually(lambda: recorder.backlog == 0)

    write(frames[:5])
    with closing(sqlite3.connect(path)) as notebook:
        notebook.execute("SELECT * FROM document").fetchall()
        held = hold(notebook)
        write(frames[5:])
        assert len(frames_in(path)) == 30
        recorder.close(document("finished"))
        assert (recorder.error, list(folder.iterdir())) == (None, [path])
        assert frames_in(shutil.copy(path, tmp_path)) == plain(frames)
        del held
    assert frames_in(path) == plain(frames)
    assert sql(path, "PRAGMA journal_mode") == [("delete",)]


def test_a_served_session_keeps_every_window_under_an_open_cursor(server, tmp_path):
    id = server.client.start({"culture": "random", "seconds": 10, "speed": 4}).id
    path = server.data / "sessions" / f"{id}.dishloop"
    eventually(lambda: chunks(path) > 1)
    with closing(sqlite3.connect(path)) as notebook, closing(open_cursor(notebook)):
        assert server.wait_for(id, "finished", "failed").state == "finished"
        assert list(path.parent.glob(f"{id}*")) == [path]
        assert len(frames_in(shutil.copy(path, tmp_path))) == 1000


def test_a_run_goes_on_under_an_open_cursor_and_ends_on_sigterm(tmp_path):
    path = tmp_path / "a"
    with subprocess.Popen([sys.executable, "-c", RUN, path]) as process:
        try:
            eventually(lambda: has_begun(path) and chunks(path) > 1)
            with closing(sqlite3.connect(path)) as notebook, closing(open_cursor(notebook)):
                held_at = stored(path).windows
                eventually(lambda: stored(path).windows > held_at + 20_000)
                process.terminate()
                assert process.wait(60) == -signal.SIGTERM
                assert (stored(path).state, list(tmp_path.iterdir())) == ("interrupted", [path])
        finally:
            process.kill()
