"""`dishloop sessions`: the sessions of a running server."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer
from rich import box
from rich.table import Table
from typer import Argument, Option

from dishloop_clients.cli import options
from dishloop_clients.cli.output import console, figure, print_json, print_session, printable

if TYPE_CHECKING:
    from dishloop_clients.api import Client

app = typer.Typer(help="List, start and stop the sessions of a server.", no_args_is_help=True)

Server = Annotated[
    str | None, Option(help="The server. By default DISHLOOP_URL, or this machine's port 8000.")
]
Id = Annotated[str, Argument(help="A session's id or URL.")]


def _connect(url: str | None) -> Client:
    from dishloop_clients.api import Client

    return Client(url)


@app.command("list", epilog="Example:\n\ndishloop sessions list --url http://rig.lab:8000")
def list_(
    url: Server = None,
    limit: Annotated[int, Option(min=1, help="How many to show.")] = 100,
    as_json: options.AsJson = False,
) -> None:
    """List sessions, newest first. The score is the task's own, or else the hit rate."""
    from dishloop.session import provenance

    sessions = list(islice(_connect(url).newest(), limit))
    if as_json:
        return print_json({"sessions": sessions})
    if not sessions:
        return console.print("No sessions yet. Start one with `dishloop sessions start`.")
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("id", min_width=12)
    for heading in ("state", "culture", "condition", "done", "score", "label"):
        table.add_column(heading)
    for session in sessions:
        settings, own = session.settings, next(iter(session.scores.values()), None)
        culture = f"device ({session.source})" if session.device else settings["culture"]["kind"]
        table.add_row(
            session.id,
            "stopped early" if session.reason == "stopped" else session.state,
            printable(f"{culture} on {provenance.task(session)}"),
            provenance.conditions(session),
            f"{session.windows / session.total_windows:.0%}",
            figure(own.all if own else session.metrics.all.hit_rate),
            printable(settings["label"]),
        )
    return console.print(table)


@app.command(
    epilog="Examples:\n\ndishloop sessions start --culture sentient --speed 10\n\n"
    "dishloop sessions start --culture device --set rig=cl1"
)
def start(
    file: options.File = None,
    preset: options.Preset = None,
    task: options.Task = None,
    culture: options.Culture = None,
    tissue: options.Tissue = None,
    condition: options.Condition = None,
    game: Annotated[str | None, Option(help="hosted (the default), or remote.")] = None,
    clock: Annotated[str | None, Option(help="realtime (the default), or lockstep.")] = None,
    speed: options.Speed = None,
    seed: options.Seed = None,
    seconds: options.Seconds = None,
    label: options.Label = None,
    overrides: options.Overrides = None,
    start_from: Annotated[Path | None, Option(help="Upload and use this saved culture.")] = None,
    url: Server = None,
    as_json: options.AsJson = False,
) -> None:
    """Start a session, and print its URL."""
    client = _connect(url)
    settings = options.gather(
        file,
        overrides,
        preset=preset,
        task=task,
        culture=culture,
        tissue=tissue,
        condition=condition,
        game=game,
        clock=clock,
        speed=speed,
        seed=seed,
        seconds=seconds,
        label=label,
        start_from=client.upload_culture(start_from.read_bytes()) if start_from else None,
    )
    session = client.start(settings)
    if as_json:
        return print_json(session)
    address = client.session_url(session.id)
    print(address)
    steps = [f"Watch it at {client.url}/?session={session.id}"]
    if session.settings["game"] == "remote":
        steps.append(f"It waits for a game, such as: dishloop play {address}")
    if session.settings["culture"]["kind"] == "device":
        steps.append(f"It waits for a device, such as: dishloop device mock {address}")
    return typer.echo("\n".join(steps), err=True)


def _find(session: str, url: str | None) -> tuple[Client, str]:
    """Take a session's URL, or the viewer's, as readily as its id."""
    from dishloop_clients.links import locate

    server, id = locate(session)
    return (_connect(server), id) if id else (_connect(url), quote(session, safe=""))


@app.command()
def show(id: Id, url: Server = None, as_json: options.AsJson = False) -> None:
    """Show a session's state and metrics."""
    client, id = _find(id, url)
    print_session(client.get(id), as_json)


@app.command()
def stop(id: Id, url: Server = None, as_json: options.AsJson = False) -> None:
    """Stop a session, and keep its recording."""
    client, id = _find(id, url)
    print_session(client.stop(id), as_json)


@app.command()
def share(id: Id, url: Server = None) -> None:
    """Print a link that shows a session and controls nothing."""
    client, id = _find(id, url)
    print(client.share(id))


@app.command()
def erase(id: Id, url: Server = None) -> None:
    """Erase a session that has ended, with its recording and its saved culture."""
    client, id = _find(id, url)
    if others := [session.id for session in client.newest(start_from=id)]:
        typer.echo(
            f"This also erases its saved culture, which {', '.join(others)} started from. "
            "Each of those keeps a copy, and can still be run again.",
            err=True,
        )
    client.delete(id)
