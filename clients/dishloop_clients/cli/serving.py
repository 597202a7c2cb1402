"""`dishloop serve` and `dishloop demo`."""

import logging
import os
import sys
from contextlib import suppress
from pathlib import Path
from socket import socket
from typing import TYPE_CHECKING, Annotated
from urllib.parse import quote

import typer
from typer import Option

from dishloop.errors import DishloopError
from dishloop_clients.cli import options

if TYPE_CHECKING:
    from dishloop.config import Settings

app = typer.Typer()

DEMO_SPEED = 10
Data = Annotated[
    Path | None,
    Option(
        envvar="DISHLOOP_DATA", help="Where recordings go. By default, your user's data folder."
    ),
]


@app.command(
    epilog="Examples:\n\ndishloop demo\n\ndishloop demo --preset paper-hard --culture sentient"
)
def demo(
    preset: options.Preset = None,
    task: options.Task = None,
    culture: options.Culture = None,
    condition: options.Condition = None,
    seed: options.Seed = None,
    speed: options.Speed = DEMO_SPEED,
    port: Annotated[
        int | None, Option(min=0, max=65535, help="By default 8000, or any free port.")
    ] = None,
    data: Data = None,
    browser: Annotated[bool, Option(help="Open the viewer.")] = True,
) -> None:
    """Start a server and a session, and watch a culture learn Pong."""
    from dishloop.config import Settings
    from dishloop_server.serving import bind

    flags = {
        "preset": preset,
        "task": task,
        "culture": culture,
        "condition": condition,
        "seed": seed,
    }
    settings = Settings.parse(options.gather(None, None, **flags, speed=speed))
    try:
        listener = bind("127.0.0.1", 8000 if port is None else port)
    except DishloopError:
        if port is not None:
            raise
        listener = bind("127.0.0.1", 0)
    _serve(listener, data, first_session=settings, browser=browser)


@app.command(
    epilog="On any address but loopback a token is required: DISHLOOP_TOKEN, or one that is made "
    "for you.\n\nExamples:\n\ndishloop serve\n\ndishloop serve --host 0.0.0.0 --data /srv/dishloop"
)
def serve(
    host: Annotated[str, Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    data: Data = None,
    certfile: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, help="Serve over TLS with this certificate."),
    ] = None,
    keyfile: Annotated[
        Path | None, Option(exists=True, dir_okay=False, help="The certificate's private key.")
    ] = None,
) -> None:
    """Run the server: REST, the WebSocket links and the viewer."""
    from dishloop_server.serving import bind

    _serve(bind(host, port), data, ssl_certfile=certfile, ssl_keyfile=keyfile)


def _serve(
    listener: socket,
    data: Path | None,
    first_session: Settings | None = None,
    browser: bool = False,
    **tls: Path | None,
) -> None:
    import threading
    import webbrowser

    from dishloop.recording import default_data_dir
    from dishloop_server.access import is_loopback
    from dishloop_server.serving import Server, stored_token
    from dishloop_server.store import SessionStore

    data = data or default_data_dir()
    store = SessionStore(data)
    host, port = listener.getsockname()[:2]
    token = os.environ.get("DISHLOOP_TOKEN")
    token_file = os.environ.get("DISHLOOP_TOKEN_FILE")
    if not token and (token_file or not is_loopback(host)):
        token = stored_token(file := Path(token_file or data / "token"))
        print(f"The token is in {file}")
    name = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url = f"{'https' if tls.get('ssl_certfile') else 'http'}://{name}:{port}/"

    async def announce() -> None:
        page = url + (f"?session={(await store.create(first_session)).id}" if first_session else "")
        with_token = f"{page}#token={quote(token)}" if token else page
        # Output that is not a terminal is someone's log, and tokens stay out of logs.
        print(f"dishloop is at {with_token if sys.stdout.isatty() else page}")
        print(f"Recordings go to {data}. Ctrl-C stops the server.", flush=True)
        if browser:
            threading.Thread(target=webbrowser.open, args=[with_token], daemon=True).start()

    print("Starting. The first start compiles the engine, which takes a few seconds.", flush=True)
    with suppress(KeyboardInterrupt):
        Server(store, token or None, announce, **tls).serve_on(
            listener, logging.WARNING if first_session else logging.INFO
        )
