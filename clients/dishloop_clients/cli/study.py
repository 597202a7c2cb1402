"""`dishloop study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from dishloop.errors import DishloopError
from dishloop_clients.cli.output import printable, progress

if TYPE_CHECKING:
    from dishloop.experiments.study import StudyResult

app = typer.Typer()

FAILURES_SHOWN, GROUPS_SHOWN = 5, 8
EXAMPLES = """Examples:

dishloop study examples/studies/conditions.toml --out conditions

dishloop study my-study.toml --out results --scheduler tcp://127.0.0.1:8786

dishloop study recordings/ --out verdict
"""
FOR_A_FILE, FOR_A_FOLDER = "For a study file", "For a folder of recordings"


@app.command(epilog=EXAMPLES)
def study(
    source: Annotated[
        Path,
        typer.Argument(
            metavar="FILE_OR_FOLDER",
            help="A TOML or JSON file with the seeds, settings and what to vary; or a folder of "
            "recordings.",
        ),
    ],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder for results. Give it again to resume.")
    ],
    workers: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            help="Local processes.",
            show_default="one a core",
            rich_help_panel=FOR_A_FILE,
        ),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Run on this Dask cluster instead.", rich_help_panel=FOR_A_FILE
        ),
    ] = None,
    by: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NOTE",
            help="Group by this note too, or by label.",
            rich_help_panel=FOR_A_FOLDER,
        ),
    ] = None,
    score: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The score to test.", rich_help_panel=FOR_A_FOLDER),
    ] = None,
    lower_is_better: Annotated[
        bool | None,
        typer.Option(
            "--lower-is-better/--higher-is-better",
            help="Which way that score goes as a culture learns.",
            show_default=False,
            rich_help_panel=FOR_A_FOLDER,
        ),
    ] = None,
) -> None:
    """Test whether cultures learn: in many simulated sessions, or in recorded ones."""
    from dishloop.experiments.study import run_study, study_recordings

    if source.is_dir():
        with progress("Recordings") as update:
            result = study_recordings(
                source,
                out,
                by=by or (),
                score=score,
                lower_is_better=lower_is_better,
                progress=update,
            )
        _show(result, f"Recordings: {result.reused:,} tested", "left out:")
        return
    if by or score or lower_is_better is not None:
        raise DishloopError("--by, --score and --lower-is-better are for a folder of recordings")
    try:
        with progress("Sessions, with controls") as update:
            result = run_study(source, out, workers=workers, scheduler=scheduler, progress=update)
    except KeyboardInterrupt:
        typer.echo("Stopped. What has finished is kept: run the same command to go on.", err=True)
        raise typer.Exit(130) from None
    done = f"Sessions, with controls: {result.ran:,} run, {result.reused:,} already done"
    _show(result, done, "failed. The same command retries them.")
    if result.failures:
        raise typer.Exit(1)


def _show(result: StudyResult, done: str, of_failures: str) -> None:
    findings = result.findings
    typer.echo(result.verdict)
    for group in findings.groups[:GROUPS_SHOWN]:
        lines = [findings.about(group)]
        lines += [f"Confound: {each}" for each in findings.confounds if each.group is group]
        if count := findings.count_for(group):
            lines.append(f"Cultures needed as tissue, a group: {count}")
        typer.echo("\n    ".join([f"  {group.number}. {printable(group.name)[:100]}", *lines]))
    typer.echo(done)
    typer.echo(f"Rows:   {result.folder / 'sessions.csv'}\nReport: {result.folder / 'report.html'}")
    if result.failures:
        typer.echo(f"{len(result.failures):,} {of_failures}", err=True)
        for failure in result.failures[:FAILURES_SHOWN]:
            typer.echo(f"  {printable(failure)}", err=True)
