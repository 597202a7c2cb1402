import tomllib
from pathlib import Path

import pytest

from dishloop import DishloopError, Settings
from dishloop.experiments.study import run_study
from dishloop.experiments.study.plan import plan
from dishloop.experiments.study.running import read_study

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "studies").glob("*.toml"))


def planned(text):
    return plan(tomllib.loads(text))


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_examples_read_the_same_as_windows_saves_them(example, tmp_path):
    saved = tmp_path / "study.toml"
    saved.write_text(example.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert read_study(saved) == read_study(example)


@pytest.mark.parametrize(
    "vary",
    [
        "[vary]\ndecoder.delay_ms = [0, 50]",
        '[vary]\n"decoder.delay_ms" = [0, 50]',
        "[vary.decoder]\ndelay_ms = [0, 50]",
        "vary = {decoder = {delay_ms = [0, 50]}}",
    ],
)
def test_every_spelling_of_a_nested_setting_keeps_its_siblings(vary):
    study = planned(f'seeds = 2\nsettings = {{"decoder.blank_ms" = 3}}\n{vary}')
    assert [group.varied for group in study.groups] == [{"decoder.delay_ms": n} for n in (0, 50)]
    assert study.groups[1].arm.settings == {"decoder": {"blank_ms": 3, "delay_ms": 50}}


@pytest.mark.parametrize(
    "text",
    [
        'vary = {"culture.motor_noise" = [0.5], culture = ["sentient"]}',
        'settings.culture.motor_noise = 0.5\nvary.culture = ["sentient"]',
        'settings.culture = "sentient"\nvary.culture = [{motor_noise = 0.5}]',
        'settings.culture = "sentient"\nvary.culture.motor_noise = [0.5]',
    ],
)
def test_a_cultures_name_and_settings_never_displace_each_other(text):
    culture = Settings.parse(planned(f"seeds = 1\n{text}").groups[0].arm.settings).culture
    assert (culture["kind"], culture["motor_noise"]) == ("sentient", 0.5)


def test_groups_with_one_protocol_share_their_controls():
    vary = {"culture": ["sentient", "reactive"], "label": ["a", "b"], "seconds": [10, 20]}
    study = plan({"seeds": 3, "vary": vary})
    assert list(study.seeds) == [0, 1, 2]
    assert (len(study.groups), len(study.arms)) == (8, 8 + 2 * 4 + 2 * 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "seeds: Field required"),
        ("seeds = 0", "seeds: a count"),
        ("seeds = true", "seeds: give a count"),
        ("seeds = []", "seeds: give a count"),
        ("seeds = [1, -1]", "whole number"),
        ("seeds = [1, 2.5]", "whole number"),
        ("seeds = [4, 5, 4]", "4 is listed twice"),
        ("seeds = 1_000_000_000_000", "limit of 200,000"),
        ("seeds = 150_000\nvary.seconds = [1, 2]", "limit of 200,000"),
        (f"seeds = 1\nvary = {{a = {[*range(999)]}, b = {[*range(999)]}}}", "limit of 1,000"),
        (f"seeds = 1\n[vary{'.a' * 50}]\nb = [1]", "nest deeper"),
        ("seeds = 1\nvaried = 1", "varied: no such setting"),
        ("seeds = 1\nseconds = 1", r"goes under \[settings\]"),
        ("[settings]\nseeds = 1", "move `seeds` to the top"),
        ("seeds = 1\nsettings.seed = 3", "from `seeds`"),
        ("seeds = 1\nvary.seed = [3]", "from `seeds`"),
        ("seeds = 1\nvary.seconds = 3", "vary.seconds: give a list"),
        ("seeds = 1\nvary.seconds = []", "vary.seconds: give a list"),
        ("seeds = 1\nvary.seconds = [3, 3.0]", "listed twice"),
        ('seeds = 1\n[vary]\n"code.amplitude" = [3]\ncode.amplitude = [4]', "given twice"),
        ("seeds = 1\nvary.decoder.delay = [3]", "decoder.delay: no such setting"),
        ("seeds = 1\nvary.code.amplitude = [75, 9000]", "group 'code.amplitude = 9000'"),
        ('seeds = 1\nvary.culture = ["random", "device"]', "not a device"),
        ('seeds = 1\nsettings.game = "remote"', "not a remote game"),
        ('seeds = 1\nsettings.start_from = "0123456789ab"', "fresh culture"),
        ("seeds = 1\nyoked.test_seconds = 0", "yoked.test_seconds"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_file_is_refused_before_anything_is_made(text, cause, tmp_path):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(DishloopError, match=cause) as refusal:
        run_study(tmp_path / "study.toml", tmp_path / "out")
    assert "\n" not in str(refusal.value)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "where", [{"workers": 0}, {"workers": 10**6}, {"workers": 1, "scheduler": "tcp://127.0.0.1:1"}]
)
def test_a_bad_choice_of_workers_is_refused(where, tmp_path):
    with pytest.raises(DishloopError, match="workers"):
        run_study({"seeds": 1}, tmp_path / "out", **where)


def test_varying_a_condition_that_every_phase_overrides_is_refused():
    phases = [{"seconds": 1, "condition": name} for name in ("stimulus", "silent")]
    vary = {"condition": ["stimulus", "silent"]}
    with pytest.raises(DishloopError, match="changes nothing"):
        plan({"seeds": 1, "settings": {"phases": phases}, "vary": vary})
