"""`dishloop cultures` and `dishloop tasks`: list them, show one's settings, or check one."""

from collections.abc import Callable
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table

from dishloop.errors import DishloopError
from dishloop_clients.cli import options
from dishloop_clients.cli.output import console, print_json, printable

if TYPE_CHECKING:
    from dishloop._support.findings import Finding
    from dishloop.plugins import Catalogue

Check = Callable[[str, dict[str, Any]], "list[Finding]"]
Name = Annotated[str, typer.Argument(help="A name from the list, or FILE.py:CLASS.")]


def _cultures() -> tuple[Catalogue, Check]:
    from dishloop.cultures.conformance import check_culture
    from dishloop.cultures.registry import CULTURES

    return CULTURES, check_culture


def _tasks() -> tuple[Catalogue, Check]:
    from dishloop.tasks.building import TASKS
    from dishloop.tasks.conformance import check_task

    return TASKS, check_task


def _commands(sort: str, example: str, load: Callable[[], tuple[Catalogue, Check]]) -> typer.Typer:
    examples = [f"dishloop {sort}s{end}" for end in ("", f" show {example}", f" check my-{sort}")]
    app = typer.Typer(epilog="\n\n".join(["Examples:", *examples]))

    @app.callback(invoke_without_command=True, help=f"List the {sort}s, plug-ins included.")
    def list_(context: typer.Context, as_json: options.AsJson = False) -> None:
        if not context.invoked_subcommand:
            _list(load()[0], as_json)

    @app.command(
        epilog=f"Example:\n\n{examples[1]}", help=f"Show a {sort}'s settings and defaults."
    )
    def show(name: Name, as_json: options.AsJson = False) -> None:
        _show(load()[0].find(name), as_json)

    @app.command(
        epilog=f"Example:\n\n{examples[2]}",
        help=f"Check that a {sort} keeps to the protocol. The exit status is 1 if it does not.",
    )
    def check(
        name: Name,
        overrides: Annotated[
            list[str] | None,
            typer.Option("--set", metavar="KEY=VALUE", help="One of its settings."),
        ] = None,
        as_json: options.AsJson = False,
    ) -> None:
        findings = load()[1](name, options.gather(None, overrides))
        if as_json:
            print_json([asdict(finding) for finding in findings])
        else:
            for finding in findings:
                verdict = "ok  " if finding.passed else "FAIL"
                typer.echo(f"{verdict} {finding.check}: {printable(finding.detail)}")
        raise typer.Exit(int(not all(finding.passed for finding in findings)))

    return app


def _list(catalogue: Catalogue, as_json: bool) -> None:
    from dishloop.plugins import about

    found = {}
    for name in catalogue.names():
        try:
            found[name] = about(catalogue.find(name))
        except DishloopError as error:
            found[name] = f"Not available: {error}"
    if as_json:
        return print_json(found)
    table = Table(catalogue.sort, "what it does", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = True
    for name, text in found.items():
        table.add_row(printable(name), printable(text))
    return console.print(table)


def _show(part: Any, as_json: bool) -> None:
    from dishloop.plugins import about, settings_class

    schema = settings_class(part).model_json_schema()
    if as_json:
        return print_json(schema)
    console.print(printable(about(part)))
    table = Table("setting", "default", "meaning", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = True
    for key, field in schema["properties"].items():
        cells = (key, str(field.get("default", "")), field.get("description", ""))
        table.add_row(*map(printable, cells))
    return console.print(table if table.rows else "It has no settings.")


cultures = _commands("culture", "sentient", _cultures)
tasks = _commands("task", "cartpole", _tasks)
