"""A study's CSV files."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from pathlib import Path

from dishloop._support.spreadsheet import safe_cell
from dishloop.experiments.study.claims import Findings
from dishloop.experiments.study.plan import Arm, Group, Study
from dishloop.experiments.study.sessions import METRICS, columns_of
from dishloop.experiments.study.store import OutcomeStore, replacing

Row = Sequence[object]


def write_sessions(folder: Path, study: Study, store: OutcomeStore, scores: Iterable[str]) -> None:
    """Write a row for each session that the file asks for, and the controls' rows apart."""
    columns = [*METRICS, *(column for score in scores for column in columns_of(score))]

    def rows(group: Group, arm: Arm, *control: str) -> Iterator[Row]:
        for seed, outcome in store.outcomes(arm):
            metrics = map(outcome.metrics.get, columns)
            yield [*control, seed, *_describe(group).values(), *metrics, outcome.error]

    header = ["seed", *_describe(study.groups[0]), *columns, "error"]
    sessions = (row for group in study.groups for row in rows(group, group.arm))
    _write(folder / "sessions.csv", header, sessions)
    controls = (
        row
        for group in study.groups
        for name, arm in group.controls.items()
        for row in rows(group, arm, name)
    )
    _write(folder / "controls.csv", ["control", *header], controls)


def write_findings(folder: Path, findings: Findings) -> None:
    header = ["group", "against", "measure", "sessions", "mean", "ci_low", "ci_high", "d"]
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


def _describe(group: Group) -> dict[str, object]:
    label = group.arm.settings.get("label")
    return {**group.varied} if label is None else {**group.varied, "label": label}


def _write(path: Path, header: Row, rows: Iterable[Row]) -> None:
    with replacing(path) as file:
        writer = csv.writer(file)
        writer.writerow(map(safe_cell, header))
        writer.writerows(map(safe_cell, row) for row in rows)
