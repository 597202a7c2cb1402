import pytest

import dishloop
from dishloop import DishloopError, Settings
from dishloop._support.files import read_table
from dishloop.presets import PRESETS, RIGS


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("preset", PRESETS)
def test_filled_in_settings_read_back_unchanged(preset, rig):
    filled = Settings.parse({"preset": preset, "rig": rig}).model_dump(mode="json")
    assert Settings.parse(filled).model_dump(mode="json") == filled


def test_a_preset_only_fills_in_defaults():
    settings = Settings.parse({"preset": "paper-easy", "court": {"rows": 3}, "seconds": 10})
    assert (settings.court.columns, settings.court.rows, settings.total_windows) == (5, 3, 40)
    assert len(settings.array.sensory) == 15
    assert settings.culture["period"] == 8


@pytest.mark.parametrize("channels", [16, 59, 64, 1024])
def test_a_default_layout_keeps_clear_of_what_is_given(channels):
    array = Settings.parse({"array": {"channels": channels, "excluded": [1, channels - 1]}}).array
    used = [*array.sensory, *array.motor[0], *array.motor[1]]
    assert len(array.sensory) == 8
    assert len(set(used)) == len(used)
    assert not {1, channels - 1} & set(used)


def test_phases_set_the_length_unless_it_is_given():
    phases = [{"seconds": 1, "condition": "rest"}, {"seconds": 2}]
    assert Settings.parse({"phases": phases, "preset": "paper-easy"}).seconds == 3
    assert Settings.parse({"phases": phases, "seconds": 9}).seconds == 9


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"array": {"motor": [[1, 2], [2, 3]]}}, r"channel 2 is in both motor\[0\] and motor\[1\]"),
        ({"array": {"motor": [[1, 1], [2]]}}, "channel 1 is listed twice"),
        ({"array": {"sensory": [3, 3]}}, "channel 3 is listed twice"),
        ({"array": {"sensory": [64]}}, "channel 64"),
        ({"array": {"sensory": []}}, "array.sensory"),
        ({"array": {"stimulable": []}}, "array.stimulable"),
        ({"array": {"motor": [[1], []]}}, "motor"),
        ({"array": {"sensory": [4]}, "rig": "cl1"}, "excluded"),
        ({"array": {"channels": 1025}}, "array.channels"),
        ({"array": {"max_amplitude": 100}}, "feedback.noise_amplitude"),
        ({"array": {"unit": "uA"}}, "array.unit"),
        ({"rig": "cl1", "array": {"unit": "mV"}}, "array.unit"),
        ({"waveform": {"phase_us": 400}}, "charge"),
        ({"feedback": {"burst_rate_hz": 201}}, "feedback.burst_rate_hz"),
        ({"limits": {"max_total_rate_hz": 50}}, "max_total_rate_hz"),
        ({"preset": "paper-easy", "array": {"sensory": [1, 2]}}, "needs exactly 30"),
        ({"phases": [{"seconds": 1e-9}]}, "phases.0.seconds"),
        ({"feedback": {"noise_pattern": "frames", "noise_ms": 60_000}}, "10000 pulses"),
        ({"seed": True}, "seed"),
        ({"window_ms": 1000, "court": {"ball_px_per_s": 2000}}, "more than once in a window"),
        ({"rig": "cl1", "waveform": {"phase_us": 170}}, "steps of 20"),
        ({"rig": "cl1", "waveform": {"phase_us": 2500}}, "max_channel_rate_hz of 196"),
        ({"feedback": {"given_by": "game"}}, "pong gives none"),
        (
            {"condition": "no-feedback", "phases": [{"seconds": 1, "condition": "stimulus"}]},
            "no-feedback would never run",
        ),
        ({"court": {"padle_px": 1}}, "court.padle_px: no such setting"),
        ({"culture": "sentinent"}, "choose from"),
    ],
)
def test_a_bad_setting_is_named(settings, named):
    with pytest.raises(DishloopError, match=named):
        Settings.parse(settings)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.toml", "\ufeffseed = 3\r\nlabel = 'é'\r\n"),
        ("A.JSON", '\ufeff{"seed": 3,\r"label": "é"}'),
    ],
)
def test_files_are_read_as_windows_saves_them(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert read_table(tmp_path / name) == {"seed": 3, "label": "é"}


@pytest.mark.parametrize(
    ("name", "content", "named"),
    [
        ("a.json", b'{"seed": 1, "seed": 2}', "twice"),
        ("a.json", b"[1]", "object"),
        ("a.json", b"[" * 100_000, "not valid JSON"),
        ("a.toml", b"\nseed = ", "TOML"),
        ("a.toml", "seed = 1".encode("utf-16"), "UTF-8"),
        ("a.toml", b"#" * 2**21, "1 MiB"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, named):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DishloopError, match=named):
        read_table(tmp_path / name)


def test_only_what_will_run_is_checked():
    slow = {"limits": {"max_channel_rate_hz": 20}, "feedback": {"burst_rate_hz": 20}}
    Settings.parse(slow | {"game": "remote"})
    Settings.parse({"limits": slow["limits"], "game": "remote", "condition": "silent"})
    for settings in (slow, slow | {"game": "remote"}):
        with pytest.raises(DishloopError, match=r"code\.near_rate_hz"):
            dishloop.run(settings)


def test_a_session_is_named_by_the_conditions_that_ran():
    phases = [{"seconds": 1, "condition": name} for name in ("rest", "silent", "no-feedback")]
    document = dishloop.run({"culture": "parked", "phases": phases, "seconds": 2})
    assert (document.conditions, document.settings["condition"]) == (["rest", "silent"], "silent")
    assert Settings.parse(document.settings).model_dump(mode="json") == document.settings


def test_the_fastest_ball_that_is_allowed_has_every_arrival_scored():
    settings = {"window_ms": 1000, "court": {"ball_px_per_s": 1180}, "condition": "no-feedback"}
    scores = dishloop.run(settings | {"culture": "parked", "seconds": 60}).metrics.all
    assert scores.hits + scores.misses == 60
