"""`dishloop fit`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich import box
from rich.table import Table

from dishloop.errors import DishloopError
from dishloop_clients.cli.output import console, printable, progress
from dishloop_clients.cli.recordings import Data, Force, Source, check_new, find

if TYPE_CHECKING:
    from dishloop.twin import Account, Twin

app = typer.Typer()


@app.command(
    epilog="Example:\n\ndishloop fit dish.dishloop --out twin.json\n\ndishloop run twin.json"
)
def fit(
    source: Source,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            help="The settings. A page goes beside them.",
            show_default="NAME-twin.json",
        ),
    ] = None,
    hold_out: Annotated[
        float, typer.Option(help="The share at the end that is kept to check the twin against.")
    ] = 0.25,
    data: Data = None,
    force: Force = False,
) -> None:
    """Fit a twin to a recording: settings under which simulated tissue fires as that dish did."""
    from dishloop._support.outputs import replacing
    from dishloop.twin import account_of, fit_twin, writing

    path = find(source, data)
    out = out or Path(f"{path.stem}-twin.json")
    if out.suffix.lower() != ".json":
        raise DishloopError(f"--out: a twin is JSON, so its name must end in .json, not {out}")
    page = out.with_suffix(".html")
    for each in (out, page):
        check_new(each, force)
    with replacing(out, path) as settings, replacing(page, path) as shown:
        with progress("Fitting") as update:
            twin = fit_twin(path, hold_out, update)
        account = account_of(twin)
        settings.write_text(writing.settings_text(twin, account), encoding="utf-8")
        shown.write_text(writing.page(twin, account), encoding="utf-8")
    _show(twin, account)
    typer.echo(f"\nWrote {out}, and {page} to look at.")


def _show(twin: Twin, account: Account) -> None:
    from dishloop.drawing.pages import significant

    table = Table("", "fitted part", "held out", "twin", "", box=box.SIMPLE_HEAD)
    for row in twin.likeness:
        values = (significant(value) for value in (row.fitted, row.held_out, row.twin))
        table.add_row(row.name, *values, row.verdict)
    console.print(table)
    for heading, sentences in (("Measured", account.measured), ("Assumed", account.assumed)):
        typer.echo("\n- ".join([f"{heading}:", *sentences]))
    roles = twin.roles
    typer.echo(f"Suggested:\n- Sensory electrodes: {printable(twin.named(roles.sensory))}.")
    for place, (region, rate_hz) in enumerate(zip(roles.motor, roles.motor_hz, strict=True)):
        typer.echo(f"- motor[{place}]: {len(region)} of the electrodes, at {rate_hz:.3g} Hz.")
    for warning in account.warnings:
        typer.echo(f"Warning: {printable(warning)}")
