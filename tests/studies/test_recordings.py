"""A study of a folder of recordings."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import dishloop
from dishloop import DishloopError
from dishloop.experiments.study import run_study, study_recordings
from tests.studies.bench import DISHLOOP, read_rows
from tests.studies.in_process import fill, shown

QUICK = {"window_ms": 100, "seconds": 240}
BASELINE = {"window_ms": 100, "phases": [{"seconds": 40, "condition": "rest"}, {"seconds": 200}]}
CULTURES = 12
DATA = Path(__file__).parents[1] / "data"


@pytest.fixture(scope="module")
def played(tmp_path_factory):
    """A folder for each arm of a study of a quick learner, with a recording for each seed."""
    folder = tmp_path_factory.mktemp("played")
    arms = {
        "stimulus": {},
        "frozen": {"culture": {"plastic": False}},
        "random-feedback": {"condition": "random-feedback"},
        "no-feedback": {"condition": "no-feedback"},
        "random": {"culture": "random"},
        "parked": {"culture": "parked"},
    }
    for name, changes in arms.items():
        (folder / name).mkdir()
        for seed in range(CULTURES):
            settings = BASELINE | changes | {"seed": seed}
            dishloop.run(settings, record=folder / name / f"{seed}.dishloop")
    return folder


def as_if_on_tissue(
    played, folder, arm, seed, at="2027-01-04T09:00:00Z", array=(), condition=None, **notes
):
    """Copy a recording, and make it say that a device played it, when, and with these notes."""
    path = folder / f"{arm}-{seed}-{len(list(folder.iterdir()))}.dishloop"
    shutil.copy(played / arm / f"{seed}.dishloop", path)
    with closing(sqlite3.connect(path)) as database, database:
        settings, document = (
            json.loads(database.execute(f"SELECT json FROM {table}").fetchone()[0])
            for table in ("settings", "document")
        )
        settings |= {"culture": {"kind": "device"}, "notes": settings["notes"] | notes}
        settings["array"] |= array
        settings["condition"] = condition or settings["condition"]
        document |= {"device": {"source": "tissue"}, "created_at": at, "id": path.stem}
        for table, value in (("settings", settings), ("document", document)):
            database.execute(f"UPDATE {table} SET json = ?", [json.dumps(value)])
    return path


@pytest.fixture
def lab(tmp_path):
    (tmp_path / "lab").mkdir()
    return tmp_path / "lab"


def study(lab, **options):
    return study_recordings(lab, lab.parent / "out", **options)


def test_recordings_get_the_verdict_of_the_study_that_they_were_rehearsed_in(played, lab, tmp_path):
    for arm in ("stimulus", "frozen", "random-feedback", "random", "parked"):
        shutil.copytree(played / arm, lab / arm)
    rehearsal = {"seeds": CULTURES, "settings": BASELINE}
    fill(tmp_path / "rehearsal", rehearsal)
    expected = run_study(rehearsal, tmp_path / "rehearsal")
    done = subprocess.run(
        [*DISHLOOP, "study", lab, "--out", tmp_path / "out"], capture_output=True, text=True
    )
    assert done.stdout.splitlines()[0] == expected.verdict == "Learning was shown."
    for table in ("claims", "effects", "counts", "confounds"):
        ours, theirs = (
            read_rows(tmp_path / name / f"{table}.csv") for name in ("out", "rehearsal")
        )
        assert [row | {"group": ""} for row in ours] == [row | {"group": ""} for row in theirs]
    assert len(read_rows(tmp_path / "out" / "sessions.csv")) == 5 * CULTURES


@pytest.mark.parametrize(("like", "claims"), [("no-feedback", {"learns"}), ("stimulus", set())])
def test_tissue_is_tested_against_other_dishes_whatever_their_electrodes(played, lab, like, claims):
    for seed in range(CULTURES):
        own = {"culture_id": f"a{seed}", "array": {"excluded": [seed]}}
        as_if_on_tissue(played, lab, "stimulus", seed, **own)
        as_if_on_tissue(played, lab, like, seed, condition="no-feedback", well=f"B{seed}")
    findings = study(lab).findings
    assert shown(findings) == claims
    assert [group.learning_control for group in findings.groups] == ["no-feedback"]
    assert findings.claims[0].effects[0].pairs is None


@pytest.mark.parametrize(
    "notes",
    [
        lambda arm, seed: {"culture_id": f"{arm} {seed % 2}"},
        lambda arm, seed: {"culture_id": [f"{arm} X", f" {arm.upper()}  x"][seed % 2]},
        lambda arm, seed: {"chip": arm, "well": "A1", "culture_id": arm if seed < 3 else None},
        lambda arm, seed: {
            "chip": arm,
            "well": ["A1", "a01"][seed % 2],
            "batch": [None, "3", "3"][seed % 3],
        },
        lambda arm, seed: {"culture_id": arm + ["-1", " -1", " - 1"][seed % 3]},
    ],
    ids=["two cultures", "one, typed in two ways", "one, not always named", "one place", "spaces"],
)
def test_sessions_of_one_culture_never_count_as_independent(played, lab, notes):
    for seed in range(CULTURES):
        for arm in ("stimulus", "no-feedback"):
            at = f"2027-01-{4 + seed // 3:02}T12:{seed:02}:00Z"
            as_if_on_tissue(played, lab, arm, seed, at, **notes(arm, seed))
    assert study(lab).verdict.startswith("Too little data")
    rows = read_rows(lab.parent / "out" / "sessions.csv")
    assert {row["day"] for row in rows} == set("1234") and not any(row["error"] for row in rows)


def test_only_days_that_the_control_has_too_are_compared(played, lab):
    """These dishes get better overnight under any feedback, but the controls had one day."""
    for seed in range(CULTURES):
        control = {"condition": "no-feedback", "culture_id": f"c{seed}", "age_days": 20}
        as_if_on_tissue(played, lab, "frozen", seed, **control)
        for age, like in ((20, "frozen"), (21, "stimulus")):
            as_if_on_tissue(played, lab, like, seed, culture_id=f"a{seed}", age_days=age)
    findings = study(lab).findings
    assert findings.effects[0].p < 0.05 and not shown(findings) & {"learns"}


@pytest.mark.parametrize(
    ("own", "control", "how"),
    [
        ({"batch": "1"}, {"batch": "2"}, "other batches"),
        ({"age_days": 40}, {"age_days": 14}, "all younger, or all older"),
        ({"at": "2027-01-04T10:00:00Z"}, {}, "played it before"),
        ({}, {"at": "2027-01-04T10:00:00Z"}, "played it after"),
        ({}, {"at": "2027-02-04T09:00:00Z"}, "on other days"),
        ({}, {"array": {"motor": [[1], [2]]}}, "other sensory or motor"),
        ({"batch": "1"}, {"batch": "1"}, None),
    ],
)
def test_a_control_that_differs_in_more_than_feedback_is_named(played, lab, own, control, how):
    for seed in range(4):
        as_if_on_tissue(played, lab, "stimulus", seed, culture_id=str(seed), **own)
        name = str(seed) if "played" in (how or "") else f"other {seed}"
        as_if_on_tissue(played, lab, "no-feedback", seed, culture_id=name, **control)
    findings = study(lab).findings
    named = [each.finding for each in findings.confounds if each.name == "unmatched"]
    assert [how in finding for finding in named] == ([True] if how else [])
    assert any("less 0." in effect.measure for effect in findings.effects) == (not how)


def test_what_cannot_be_tested_is_left_out_and_listed(played, lab):
    kept = as_if_on_tissue(played, lab, "stimulus", 0, culture_id="=1+1", cell_line="<b>iN</b>")
    as_if_on_tissue(played, lab, "stimulus", 1)
    shutil.copy(kept, lab / "z copy.dishloop")
    (lab / "torn.dishloop").write_bytes(kept.read_bytes()[:3000])
    (lab / "._torn.dishloop").write_text("what macOS leaves")
    with dishloop.Loop(QUICK, record=lab / "short.dishloop") as loop:
        loop.play(loop.settings.make_task(), 100)
    for name in ("once", "twice"):
        dishloop.run(
            QUICK | {"seed": 1, "notes": {"culture_id": name}}, record=lab / f"{name}.dishloop"
        )
    result = study(lab)
    faults = dict(failure.split(": ", 1) for failure in result.failures)
    assert "which culture" in faults.pop("stimulus-1-1.dishloop")
    assert "stopped early" in faults.pop("short.dishloop")
    assert faults.pop("z copy.dishloop") == f"it is the same session as {kept.name}"
    assert faults.pop("twice.dishloop") == "it is the same session as once.dishloop"
    assert list(faults) == ["torn.dishloop"] and result.reused == 2
    assert len(result.findings.groups) == 2
    assert read_rows(lab.parent / "out" / "sessions.csv")[0]["culture_id"] == "'=1+1"
    assert "<b>i" not in (lab.parent / "out" / "report.html").read_text("utf-8")


def test_a_stray_recording_displaces_no_control_and_a_thin_one_is_no_test(played, lab):
    for arm, count in (("stimulus", CULTURES), ("random-feedback", 2), ("frozen", 1)):
        for seed in range(count):
            shutil.copy(played / arm / f"{seed}.dishloop", lab / f"{arm}{seed}.dishloop")
    findings = study(lab).findings
    assert findings.verdict.startswith("Too little data")
    assert findings.about(findings.groups[0]).startswith("Learning was not tested")
    shutil.copytree(played / "no-feedback", lab / "more")
    findings = study(lab).findings
    assert findings.groups[0].learning_control == "no-feedback"
    assert findings.shows(findings.groups[0], "learns")


def test_a_control_is_found_after_any_baseline_and_mixed_tasks_get_short_names(lab):
    phases = [{"seconds": 1, "condition": "silent"}, {"seconds": 1}]
    sessions = [{"phases": phases, "condition": each} for each in ("stimulus", "no-feedback")]
    sessions += [{"task": {"kind": "cartpole", "fall_deg": d}, "seconds": 1} for d in (10, 20)]
    for number, settings in enumerate([*sessions, {"task": "respond", "seconds": 1}]):
        dishloop.run(settings | {"culture": "spontaneous"}, record=lab / f"{number}.dishloop")
    groups = study(lab).findings.groups
    assert [list(group.controls) for group in groups] == [["no-feedback"], [], [], []]
    assert groups[2].name == "task = cartpole, task.fall_deg = 20.0"


def test_notes_make_groups(played, lab):
    for seed in range(CULTURES):
        notes = {"cell_line": "ab"[seed % 2], "batch": "xy"[seed // 6], "culture_id": str(seed)}
        as_if_on_tissue(played, lab, "stimulus", seed, **notes)
    names = [group.name for group in study(lab).findings.groups]
    assert names == ["notes.cell_line = a", "notes.cell_line = b"]
    assert len(study(lab, by=["batch"]).findings.groups) == 4
    with pytest.raises(DishloopError, match="no note 'bach'"):
        study(lab, by=["bach"])


def test_a_released_recording_is_read_and_other_results_are_never_replaced(lab, tmp_path):
    with pytest.raises(DishloopError, match="holds no recording"):
        study(lab)
    shutil.copy(DATA / "format_1.dishloop", lab)
    assert run_study(lab, tmp_path / "out").failures == []
    simulated = {"seeds": 1, "settings": {"culture": "random", "seconds": 1}}
    with pytest.raises(DishloopError, match="already has"):
        run_study(simulated, tmp_path / "out")
    fill(tmp_path / "simulated", simulated)
    with pytest.raises(DishloopError, match="already has"):
        run_study(lab, tmp_path / "simulated")
