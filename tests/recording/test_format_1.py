"""Files of format 1, which every later release must open whole. Never make them again."""

import hashlib
import json
import shutil
import zlib
from pathlib import Path

import pytest

import dishloop
from dishloop.cultures import saving
from dishloop.recording import open_recording
from dishloop.recording.csv import write_csv
from dishloop.recording.nwb import write_nwb
from dishloop.recording.replay import replay
from dishloop.recording.report import render_report
from tests.recording.making import frames_in, sql

DATA = Path(__file__).parents[1] / "data"
DIGESTS = {"format_1": "06f42404bd620045", "format_1_device": "27db4b8b8d1d103d"}


@pytest.fixture(params=DIGESTS)
def path(request, tmp_path):
    kept = DATA / f"{request.param}.dishloop"
    assert hashlib.sha256(kept.read_bytes()).hexdigest().startswith(DIGESTS[request.param])
    return Path(shutil.copy(kept, tmp_path))


def holds(read, stored):
    """Whether all that was stored was read. A later release may add fields."""
    if isinstance(stored, dict):
        return all(key in read and holds(read[key], value) for key, value in stored.items())
    if isinstance(stored, list):
        return len(read) == len(stored) and all(map(holds, read, stored, strict=True))
    return read == stored


def test_every_stored_value_is_read(path):
    chunks = sql(path, "SELECT frames FROM chunks ORDER BY first_window")
    lines = [line for (packed,) in chunks for line in zlib.decompress(packed).splitlines()]
    assert holds(frames_in(path), list(map(json.loads, lines)))
    ((document, settings),) = sql(path, "SELECT * FROM document, settings")
    stored = json.loads(document) | {"settings": json.loads(settings), "windows": len(lines)}
    with open_recording(path) as recording:
        assert holds(recording.document.model_dump(mode="json"), stored)


def test_it_can_be_exported_and_reported(path):
    write_nwb(path, path.with_suffix(".nwb"))
    write_csv(path, path.parent)
    spikes = len(path.with_name("spikes.csv").read_text().splitlines()) - 1
    assert f"{spikes:,} spikes" in render_report(path)


def test_the_served_session_has_its_telemetry_and_its_saved_culture():
    with open_recording(DATA / "format_1.dishloop") as recording:
        frames = list(recording.frames())
        assert (len(frames), len(recording.spikes()), len(recording.pulses())) == (1100, 2296, 171)
        assert recording.events().tolist() == [(4.42, 442, "miss"), (9.84, 984, "miss")]
        assert saving.saved_id(recording.saved_culture) == recording.settings["start_from"]
    assert sum(bool(frame.mind) for frame in frames) == 109
    assert sum(bool(frame.learned) for frame in frames) == 2


def test_pulses_that_only_its_document_held_are_in_the_table(tmp_path):
    path = shutil.copy(DATA / "format_1_device.dishloop", tmp_path)
    with open_recording(path) as recording:
        before, end = len(recording.pulses()), recording.document.windows
    for place, window in (("$.open_window", end), ("$.timing.gaps[0].open_window", 50)):
        sent = {"window": window, "channel": [15], "at_ms": [2], "amplitude": [75], "events": []}
        sql(path, "UPDATE document SET json = json_set(json, ?, json(?))", place, json.dumps(sent))
    with open_recording(path) as recording:
        pulses = recording.pulses()
    assert len(pulses) == before + 2
    assert pulses["window"][pulses["unconfirmed"]].tolist() == [50, end]


def test_phases_that_overrode_their_condition_are_named_by_what_ran_and_still_replay(tmp_path):
    settings = {"culture": "random", "phases": [{"seconds": 5, "condition": "stimulus"}]}
    dishloop.run(settings, record=tmp_path / "a")
    sql(tmp_path / "a", "UPDATE settings SET json = json_set(json, '$.condition', 'no-feedback')")
    assert "<dt>Condition</dt><dd>stimulus</dd>" in render_report(tmp_path / "a")
    assert replay(tmp_path / "a").identical
