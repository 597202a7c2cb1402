"""A study's CSV files."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from dishloop._support.spreadsheet import safe_cell
from dishloop.experiments.study.findings import Findings
from dishloop.experiments.study.folder import replacing
from dishloop.experiments.study.grouping import Alike, Grouping
from dishloop.experiments.study.outcomes import METRICS, Stretches, columns_of
from dishloop.experiments.study.plan import Arm, PlannedGroup, Study
from dishloop.experiments.study.store import OutcomeStore

Row = Sequence[object]

NOTES = ("batch", "chip", "well", "age_days")


def write_simulated(folder: Path, study: Study, store: OutcomeStore, findings: Findings) -> None:
    """Write a row for each session that the file asks for, the controls' rows, and the findings."""
    metrics = _metrics(findings)
    has_days = "schedule" in study.file.model_fields_set

    def rows(group: PlannedGroup, arm: Arm, *control: str) -> Iterator[Row]:
        for seed, outcome in store.outcomes(arm):
            when = (outcome.day, outcome.session) if has_days else ()
            found = map(outcome.metrics.get, metrics)
            yield [*control, seed, *when, *_describe(group).values(), *found, outcome.error]

    when = ("day", "session") if has_days else ()
    header = ["seed", *when, *_describe(study.groups[0]), *metrics, "error"]
    sessions = (row for group in study.groups for row in rows(group, group.arm))
    _write(folder / "sessions.csv", header, sessions)
    controls = (
        row
        for group in study.groups
        for name, arm in group.controls.items()
        for row in rows(group, arm, name)
    )
    _write(folder / "controls.csv", ["control", *header], controls)
    _write_findings(folder, findings)


def write_recorded(folder: Path, grouping: Grouping, findings: Findings) -> None:
    """Write a row for each recording, those of each group's controls again, and the findings."""
    metrics = _metrics(findings)

    def rows(alike: Alike, name: str, stretches: Stretches | None = None) -> Iterator[Row]:
        for session, outcome in alike.outcomes(stretches):
            settings = session.settings
            about = (session.culture, outcome.day, outcome.session, settings["seed"])
            notes = (settings["label"], *map(settings["notes"].get, NOTES))
            yield [session.name, name, *about, *notes, *map(outcome.metrics.get, metrics), None]

    header = ["file", "group", "culture_id", "day", "session", "seed", "label", *NOTES, *metrics]
    sessions = [row for alike in grouping.alikes for row in rows(alike, alike.name)]
    blank = [None] * (len(header) - 1)
    sessions += [[each.name, *blank, each.fault] for each in grouping.sessions if each.fault]
    _write(folder / "sessions.csv", [*header, "error"], sessions)
    controls = (
        [name, *row]
        for alike, group in zip(grouping.tested, grouping.groups, strict=True)
        for name, control in alike.controls.items()
        for row in rows(control, group.name, group.stretches)
    )
    _write(folder / "controls.csv", ["control", *header, "error"], controls)
    _write_findings(folder, findings)


def _metrics(findings: Findings) -> list[str]:
    samples = [s for group in findings.groups for s in (group.sample, *group.controls.values())]
    scores = dict.fromkeys(name for sample in samples for name in sample.scores)
    return [*METRICS, *(column for score in scores for column in columns_of(score))]


def _write_findings(folder: Path, findings: Findings) -> None:
    header = ["group", "against", "measure", "cultures", "mean", "ci_low", "ci_high", "d"]
    effects = (
        [
            effect.group.name,
            effect.other and effect.other.name,
            effect.measure,
            *astuple(effect.estimate)[:-1],
            effect.needed,
            effect.needed_corrected,
        ]
        for effect in findings.effects
    )
    _write(folder / "effects.csv", [*header, "needed", "needed_corrected"], effects)
    claims = (
        [c.group.name, c.other and c.other.name, c.kind, c.p, c.p_corrected, c.shown]
        for c in findings.claims
    )
    _write(
        folder / "claims.csv", ["group", "against", "claim", "p", "p_corrected", "shown"], claims
    )
    counts = (
        [group.name, group.tissue_control, count.cultures, *count.interval]
        for group in findings.groups
        if (count := findings.counts.get(group.number))
    )
    _write(folder / "counts.csv", ["group", "control", "cultures", "ci_low", "ci_high"], counts)
    confounds = ([group.name, *about] for group, *about in findings.confounds)
    _write(folder / "confounds.csv", ["group", "confound", "finding", "cause"], confounds)


def _describe(group: PlannedGroup) -> dict[str, object]:
    label = group.arm.settings.get("label")
    return {**group.varied} if label is None else {**group.varied, "label": label}


def _write(path: Path, header: Row, rows: Iterable[Row]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(safe_cell, header))
        writer.writerows(map(safe_cell, row) for row in rows)
