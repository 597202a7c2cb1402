"""Running a study from start to report."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dishloop._support.files import read_table
from dishloop._support.progress import Progress
from dishloop.errors import DishloopError, needs_extra
from dishloop.experiments.study.folder import OF_RECORDINGS, owning
from dishloop.experiments.study.outcomes import Outcome
from dishloop.experiments.study.plan import Arm, Study, plan
from dishloop.experiments.study.samples import Group, Sample
from dishloop.experiments.study.store import OutcomeStore, open_store

if TYPE_CHECKING:
    from dishloop.experiments.study.findings import Findings


@dataclass(frozen=True)
class StudyResult:
    """What a study found. `ran` and `reused` count sessions, controls included.

    For a folder of recordings there is no `study`, `reused` counts those that were tested, and
    `failures` says why each of the others was left out.
    """

    folder: Path
    study: Study | None
    findings: Findings
    ran: int
    reused: int
    failures: list[str]

    @property
    def verdict(self) -> str:
        return self.findings.verdict

    def __repr__(self) -> str:
        return f"<StudyResult in {self.folder}: {self.verdict}>"


def run_study(
    study: Path | str | Mapping[str, Any],
    out: Path | str,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress = None,
) -> StudyResult:
    """Run what is left of a study, and write its tables and report into the folder `out`.

    `study` is a study file, or its contents. Sessions run on `workers` local processes (one a core
    by default), or on the Dask cluster at the address `scheduler`. `progress` is called with the
    sessions done and the total. A session that fails is listed in the result, and raises nothing.
    """
    if isinstance(study, Mapping):
        title, planned = "Study", plan(study)
    elif Path(study).is_dir():
        return study_recordings(study, out, progress=progress)
    else:
        title, planned = Path(study).stem, read_study(Path(study))
    with needs_extra("studies"):
        from dishloop.experiments.study import cluster, dispatch, report, tables
        from dishloop.experiments.study.findings import Findings

    folder, processes = Path(out), cluster.count_workers(workers, scheduler)
    with open_store(folder, planned) as store:
        total = sum(len(arm.slots) for arm in planned.arms) * len(planned.seeds)
        done = reused = store.count_finished()
        progress = progress or (lambda done, total: None)
        progress(done, total)
        if done < total:
            cultures_left = math.ceil((total - done) / len(planned.file.schedule.slots))
            with (
                cluster.local_client(min(processes, cultures_left))
                if scheduler is None
                else cluster.remote_client(scheduler)
            ) as client:
                dispatcher = dispatch.Dispatcher(client, planned.file.hang_s)
                for batch, cultures in dispatcher.run(store.unfinished()):
                    store.add(batch, cultures)
                    done += len(cultures) * len(batch.arm.slots)
                    progress(done, total)

        findings = Findings(groups_of(planned, store.outcomes))
        failures = list(_failures(planned, store)) if store.count_finished() < total else []
        tables.write_simulated(folder, planned, store, findings)
        settings = {name: value for name, value in planned.file if name != "seeds"}
        report.write(folder, title, findings, failures, settings)
    return StudyResult(folder, planned, findings, total - reused, reused, failures)


def study_recordings(
    recordings: Path | str,
    out: Path | str,
    *,
    by: Sequence[str] = (),
    score: str | None = None,
    lower_is_better: bool | None = None,
    progress: Progress = None,
) -> StudyResult:
    """Test the recordings in a folder and its subfolders as a study, and write its report to `out`.

    `by` names more notes, or `label`, by which to tell groups apart. `score` and `lower_is_better`
    are as in a study file.
    """
    with needs_extra("studies"):
        from dishloop.experiments.study import report, tables
        from dishloop.experiments.study.findings import Findings
        from dishloop.experiments.study.grouping import Grouping
        from dishloop.experiments.study.recorded import read_folder

    source, folder = Path(recordings), Path(out)
    grouping = Grouping(read_folder(source, progress), by, score, lower_is_better)
    findings, left_out = Findings(grouping.groups), grouping.left_out
    with owning(folder, OF_RECORDINGS):
        (folder / OF_RECORDINGS).touch()
        tables.write_recorded(folder, grouping, findings)
        settings = {group.name: group.settings for group in grouping.groups}
        report.write(folder, source.resolve().name, findings, left_out, settings, grouping.sources)
    return StudyResult(folder, None, findings, 0, len(grouping.sessions) - len(left_out), left_out)


def read_study(path: Path) -> Study:
    """Read and check a study file."""
    table = read_table(path)
    try:
        return plan(table, path.parent)
    except DishloopError as error:
        raise DishloopError(f"{path}: {error}") from None


def groups_of(
    study: Study, outcomes: Callable[[Arm], Iterable[tuple[int, Outcome]]]
) -> list[Group]:
    """Gather each group's samples, given each arm's outcomes with their seeds."""
    samples = {arm.key: Sample(outcomes(arm), arm.tested) for arm in study.arms}
    return [
        Group(
            group.number,
            group.name,
            group.varied,
            group.filled,
            group.arm.stretches,
            samples[group.arm.key],
            {name: samples[arm.key] for name, arm in group.controls.items()},
        )
        for group in study.groups
    ]


def _failures(study: Study, store: OutcomeStore) -> Iterator[str]:
    names: dict[str, str] = {}
    for group in study.groups:
        names.setdefault(group.arm.key, group.name)
        for control, arm in group.controls.items():
            names.setdefault(arm.key, f"the {control} control of {group.name}")
    for arm in study.arms:
        errors = {seed: outcome.error for seed, outcome in store.outcomes(arm) if outcome.error}
        yield from (f"{names[arm.key]}, seed {seed}: {error}" for seed, error in errors.items())
