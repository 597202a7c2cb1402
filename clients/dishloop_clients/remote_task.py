"""The reference client: it plays a remote session's task."""

from collections.abc import Callable

from dishloop import plugins
from dishloop.config import Settings
from dishloop.session.document import Document
from dishloop_clients.api import Client
from dishloop_clients.game import GameLink, LinkLost
from dishloop_clients.links import locate


def play(
    url: str, token: str | None = None, progress: Callable[[int, int], object] | None = None
) -> Document:
    """Play a remote session's task to its end, and return its document."""
    with GameLink(url, token) as link, Client(locate(url)[0], token) as client:
        session = client.get(link.url.rpartition("/")[2])
        with plugins.untrusted("a server"):
            # The culture runs elsewhere, and need not be installed here.
            game = Settings.parse(session.settings | {"culture": "parked"}).make_task()
        while not link.end_reason:
            try:
                link.play(game, progress and (lambda done: progress(done, session.total_windows)))
            except LinkLost:
                link.reconnect()
        return client.get(session.id)
