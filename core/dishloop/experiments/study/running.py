"""Running a study from start to report."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dishloop._support.files import read_table
from dishloop.errors import DishloopError, needs_extra
from dishloop.experiments.study.plan import Study, plan
from dishloop.experiments.study.samples import Sample
from dishloop.experiments.study.store import OutcomeStore, open_store, replacing

if TYPE_CHECKING:
    from dishloop.experiments.study.claims import Findings


@dataclass(frozen=True)
class StudyResult:
    """What a study found. `ran` and `reused` count sessions, controls included."""

    folder: Path
    study: Study
    findings: "Findings"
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
    progress: Callable[[int, int], object] | None = None,
) -> StudyResult:
    """Run what is left of a study, and write its tables and report into the folder `out`.

    `study` is a study file, or its contents. Sessions run on `workers` local processes (one a core
    by default), or on the Dask cluster at the address `scheduler`. `progress` is called with the
    sessions done and the total. A session that fails is listed in the result, and raises nothing.
    """
    if isinstance(study, Mapping):
        title, planned = "Study", plan(study)
    else:
        title, planned = Path(study).stem, read_study(Path(study))
    with needs_extra("studies"):
        from dishloop.experiments.study import claims, cluster, dispatch, report, tables

    folder, processes = Path(out), cluster.count_workers(workers, scheduler)
    with open_store(folder, planned) as store:
        total = len(planned.arms) * len(planned.seeds)
        done = reused = store.count_finished()
        progress = progress or (lambda done, total: None)
        progress(done, total)
        if done < total:
            with (
                cluster.local_client(min(processes, total - done))
                if scheduler is None
                else cluster.remote_client(scheduler)
            ) as client:
                dispatcher = dispatch.Dispatcher(client, planned.file.hang_s)
                for batch, outcomes in dispatcher.run(store.unfinished()):
                    store.add(batch, outcomes)
                    done += len(outcomes)
                    progress(done, total)

        samples = {
            arm.key: Sample(store.outcomes(arm), len(planned.seeds), arm.tested)
            for arm in planned.arms
        }
        scores = dict.fromkeys(name for sample in samples.values() for name in sample.scores)
        tables.write_sessions(folder, planned, store, scores)
        findings = claims.Findings(planned, samples)
        failures = list(_failures(planned, store)) if store.count_finished() < total else []
        tables.write_findings(folder, findings)
        with replacing(folder / "report.html") as file:
            file.write(report.render(title, planned, samples, findings, failures))
    return StudyResult(folder, planned, findings, total - reused, reused, failures)


def read_study(path: Path) -> Study:
    """Read and check a study file."""
    table = read_table(path)
    try:
        return plan(table)
    except DishloopError as error:
        raise DishloopError(f"{path}: {error}") from None


def _failures(study: Study, store: OutcomeStore) -> Iterator[str]:
    names: dict[str, str] = {}
    for group in study.groups:
        names.setdefault(group.arm.key, group.name)
        for control, arm in group.controls.items():
            names.setdefault(arm.key, f"the {control} control of {group.name}")
    for arm in study.arms:
        for seed, outcome in store.outcomes(arm):
            if outcome.error:
                yield f"{names[arm.key]}, seed {seed}: {outcome.error}"
