"""Recordings made to order."""

import json
import sqlite3
import zlib
from contextlib import closing

import msgspec

from dishloop.config import Settings
from dishloop.dish import Dish
from dishloop.messages import NO_PULSES, NO_SPIKES, Frame, Pulses, Spikes
from dishloop.recording import Recorder, open_recording
from dishloop.session.document import Gap, Timing

NANOSECONDS = 1_800_000_000_000_000_001


def document(state="running", fields=None, **settings):
    dish = Dish(Settings.parse({"culture": "parked", "seed": 1} | settings))
    return dish.document(state, **fields or {})


def frame(window, spikes=NO_SPIKES, delivered=NO_PULSES, **fields):
    return Frame(window, spikes, delivered, **fields)


def record(path, frames, every=7, fields=None, **settings):
    running = document(fields=fields, **settings)
    recorder = Recorder(path, running)
    for each in frames:
        recorder.write(each)
        if each.window % every == every - 1:
            recorder.flush(running)
    recorder.close(running.model_copy(update={"state": "finished"}))
    assert recorder.error is None
    return path


def from_a_device(path, **settings):
    """Two seconds of living tissue: skipped windows, a pause, two phases and a foreign scene."""
    frames = [
        frame(n, timestamp=NANOSECONDS + n * 10**7, wall_s=1.8e9 + n / 100 + 2 * (n >= 50))
        for n in range(200)
    ]
    frames[3].spikes = Spikes([5, 41, 5], [9.95, 0.05, 0.35])
    frames[150].spikes = Spikes([41, 63], [1.0, 2.0])
    frames[4].delivered = Pulses([9, 10], [2.5, 2.5], [75.0, 150.0])
    frames[9].delivered = Pulses([11], [0.25])
    frames[10].events, frames[20].events, frames[90].events = ["hit"], ["miss"], ["hit"]
    frames[10].late_ms, frames[11].scene = 1.5, {"=cmd": [10**30, 'a,"b"\n']}
    for n in range(20, 30):
        frames[n].feedback, frames[n].hold = "noise", n < 29
    for n in (60, 61, 70):
        frames[n].lost, frames[n].timestamp = True, None
    fields = {
        "timing": Timing(pauses=1, gaps=[Gap(window=50, cause="the game left", seconds=2.0)]),
        "device": {"name": "rig 2", "timestamp_hz": 1e9, "source": "tissue"},
    }
    phases = [{"seconds": 1}, {"seconds": 5, "condition": "silent", "swap_motor": True}]
    return record(path, frames, fields=fields, culture="device", phases=phases, **settings)


def plain(value):
    """What a value is in JSON, where tuples and lists are the same."""
    return json.loads(msgspec.json.encode(value))


def frames_in(path):
    with open_recording(path) as recording:
        return plain(list(recording.frames()))


def sql(path, statement, *values):
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        return database.execute(statement, values).fetchall()


def rewrite(path, window, **fields):
    """Change one stored frame, with no help from dishloop."""
    find = "SELECT first_window, frames FROM chunks WHERE first_window <= ? ORDER BY 1 DESC"
    first, packed = sql(path, find, window)[0]
    lines = zlib.decompress(packed).splitlines()
    lines[window - first] = json.dumps(json.loads(lines[window - first]) | fields).encode()
    packed = zlib.compress(b"\n".join(lines))
    sql(path, "UPDATE chunks SET frames = ? WHERE first_window = ?", packed, first)
