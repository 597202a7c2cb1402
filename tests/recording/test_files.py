import os
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dishloop.errors import DishloopError
from dishloop.messages import Spikes
from dishloop.recording import Recorder, RecordingError, erase, open_recording, relabel
from dishloop.storage.live import LOCK_WAIT_S
from tests.recording.making import document, frame, frames_in, plain, record, sql
from tests.serving import eventually

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**40), 10**40)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inside: st.lists(inside, max_size=3) | st.dictionaries(st.text(), inside, max_size=3),
    max_leaves=6,
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a session? #1 %41 é.dishloop"


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(
    scenes=st.lists(st.dictionaries(st.text(), JSON, max_size=3), max_size=12),
    every=st.integers(1, 5),
    start=st.integers(0, 14),
    stop=st.integers(0, 14),
)
def test_any_scenes_come_back_exactly_from_any_window(scenes, every, start, stop):
    frames = [frame(window, scene=scene) for window, scene in enumerate(scenes)]
    with (
        tempfile.TemporaryDirectory() as folder,
        open_recording(record(Path(folder) / "a", frames, every)) as recording,
    ):
        assert recording.document.windows == len(frames)
        assert repr([f.scene for f in recording.frames(start, stop)]) == repr(scenes[start:stop])


def test_a_recording_is_one_file_and_is_never_overwritten(path):
    before = record(path, [frame(0)]).read_bytes()
    with pytest.raises(DishloopError, match="never overwritten"):
        Recorder(path, document())
    assert list(path.parent.iterdir()) == [path]
    assert path.read_bytes() == before


def test_numpy_values_are_stored_as_plain_ones(path):
    record(path, [frame(0, Spikes(np.array([3]), [np.float32(0.5)]), mind={"elbo": np.int8(2)})])
    (stored,) = frames_in(path)
    assert (stored["spikes"], stored["mind"]) == ({"channel": [3], "at_ms": [0.5]}, {"elbo": 2})


def test_a_frame_that_is_not_json_fails_the_recording_and_keeps_the_rest(path):
    recorder = Recorder(path, document())
    for each in (frame(0), frame(1, mind={"a": object()}), frame(2)):
        recorder.write(each)
        recorder.flush(document())
    recorder.close(document("finished"))
    with open_recording(path) as recording:
        assert (recording.document.state, recording.document.windows) == ("failed", 1)
        assert "not JSON" in recording.document.reason


def test_a_copy_of_a_live_file_alone_holds_all_that_was_flushed(path, tmp_path):
    recorder, frames = Recorder(path, document()), [frame(n) for n in range(30)]
    for each in frames:
        recorder.write(each)
    recorder.flush(document(label="new"))
    eventually(lambda: recorder.backlog == 0)
    copy = shutil.copy(path, tmp_path / "copy")
    assert frames_in(copy) == frames_in(path) == plain(frames)
    with open_recording(copy) as recording:
        assert recording.settings["label"] == "new"
    recorder.close(document("finished"))


def test_a_program_that_locks_the_file_delays_frames_and_loses_none(path, tmp_path):
    recorder = Recorder(path, document())
    with closing(sqlite3.connect(path)) as browser:
        browser.executescript("BEGIN EXCLUSIVE")
        for window in range(20):
            recorder.write(frame(window))
            recorder.flush(document())
        time.sleep(4 * LOCK_WAIT_S)
        record(tmp_path / "other", [frame(0)])
        assert (recorder.backlog, recorder.error) == (20, None)
    eventually(lambda: recorder.backlog == 0)
    assert len(frames_in(path)) == 20
    recorder.close(document("finished"))


def test_a_reader_in_the_middle_of_its_frames_does_not_hold_up_the_writer(path):
    recorder = Recorder(path, document())
    recorder.write(frame(0))
    recorder.flush(document())
    eventually(lambda: recorder.backlog == 0)
    with open_recording(path) as recording:
        next(unfinished := recording.frames())
        recorder.write(frame(1))
        recorder.close(document("finished"))
        assert (recorder.error, list(unfinished)) == (None, [])
    assert len(frames_in(path)) == 2


TEAR = """
import os, sqlite3, sys
database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")
database.execute("UPDATE chunks SET frames = zeroblob(500000)")
os._exit(0)
"""
READ_WITHOUT_RIGHTS = """
import os, sys
import urllib.request  # pathlib imports it on use, when Python may be out of reach.
from dishloop.recording import open_recording
os.chdir(sys.argv[1])
if os.getuid() == 0:
    os.setuid(65534)
with open_recording("a") as recording:
    print(len(list(recording.frames())))
"""


def test_a_torn_write_is_undone_even_where_nothing_may_be_written():
    with tempfile.TemporaryDirectory() as folder:
        path = record(Path(folder) / "a", [frame(n) for n in range(50)])
        subprocess.run([sys.executable, "-c", TEAR, path], check=True)
        assert sorted(os.listdir(folder)) == ["a", "a-journal"]  # noqa: PTH208
        for each in (*Path(folder).iterdir(), Path(folder)):
            each.chmod(0o555)
        assert (
            subprocess.check_output([sys.executable, "-c", READ_WITHOUT_RIGHTS, folder]) == b"50\n"
        )
        Path(folder).chmod(0o700)
        erase(path)
        assert not list(Path(folder).iterdir())


def test_reading_changes_nothing_and_needs_neither_todays_settings_nor_the_plug_in(path):
    record(path, [frame(0)])
    sql(path, "UPDATE settings SET json = json_set(json, '$.culture.kind', 'gone', '$.old', 1)")
    relabel(path, "renamed")
    before = path.read_bytes()
    with open_recording(path) as recording:
        assert (recording.settings["old"], recording.settings["label"]) == (1, "renamed")
    assert path.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.unlink(), "no recording at"),
        (lambda path: path.write_bytes(b""), "not a dishloop recording"),
        (lambda path: path.write_text("window,channel\n" * 99), "not a dishloop recording"),
        (lambda path: sql(path, "PRAGMA application_id = 7"), "not a dishloop recording"),
        (lambda path: sql(path, "PRAGMA user_version = 2"), "format 2.*upgrade dishloop"),
        (lambda path: os.truncate(path, 8192), "not copied whole"),
        (lambda path: sql(path, "UPDATE chunks SET frames = x'789c00'"), "damaged"),
        (lambda path: sql(path, "UPDATE chunks SET windows = windows + 1"), "0 is missing"),
        (lambda path: sql(path, "UPDATE document SET json = '{}'"), "damaged"),
        (lambda path: sql(path, "DELETE FROM settings"), "damaged"),
    ],
)
def test_a_bad_file_gets_one_line_that_says_why(path, spoil, cause):
    spoil(record(path, [frame(n) for n in range(20)]))
    with pytest.raises(RecordingError, match=cause) as caught:
        frames_in(path)
    assert "\n" not in str(caught.value)
