"""A power cut keeps what was synced, and any part of what was not."""

import pickle
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest

from dishloop.recording import RecordingError
from tests.recording.making import frames_in

SECTOR = 512


def apply(content, action, *details):
    if action == "cut":
        del content[details[0] :]
    else:
        offset, data = details
        content.extend(bytes(max(offset - len(content), 0)))
        content[offset : offset + len(data)] = data


def after_a_cut(log, rng):
    """Return the files that a cut after `log` may leave, and how many windows were stored."""
    files, unsynced, stored = defaultdict(bytearray), defaultdict(list), None
    for action, name, *details in log:
        if action == "stored":
            stored = details[0]
        elif action == "delete":
            files.pop(name, None), unsynced.pop(name, None)
        elif action == "sync":
            for change in unsynced.pop(name, []):
                apply(files[name], *change)
        else:
            unsynced[name].append((action, *details))
    for name, changes in unsynced.items():
        for action, *details in changes:
            if action == "write" and rng.random() < 0.3:
                details[1] = details[1][: SECTOR * rng.randrange(8)]
            if rng.random() < 0.6:
                apply(files[name], action, *details)
    return files, stored


def failures(folder, synchronous, cuts):
    command = [sys.executable, "-m", "tests.recording.power_cuts", folder / "a", synchronous]
    log = pickle.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))
    whole, rng = frames_in(folder / "a"), random.Random(0)
    first = log.index(("stored", None, 0)) + 1
    for number in range(cuts):
        end = [first, len(log)][number] if number < 2 else rng.randint(first, len(log))
        files, stored = after_a_cut(log[:end], rng)
        (place := folder / str(number)).mkdir()
        for name in filter(None, files):
            (place / name).write_bytes(files[name])
        try:
            left = frames_in(place / "a")
        except RecordingError as error:
            yield str(error)
        else:
            if len(left) < stored or left != whole[: len(left)]:
                yield f"{len(left)} windows are left of {stored}"


@pytest.mark.parametrize("cuts", [60, pytest.param(2000, marks=pytest.mark.verify)])
def test_a_power_cut_leaves_every_stored_window_and_nothing_false(tmp_path, cuts):
    assert list(failures(tmp_path, "FULL", cuts)) == []


def test_without_syncs_it_would_not(tmp_path):
    assert next(failures(tmp_path, "OFF", 60))
