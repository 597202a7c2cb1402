"""The reference Pong client."""

from collections.abc import Callable

from dishloop.config import GameSettings
from dishloop.session.document import Document
from dishloop.worlds.pong import make_pong
from dishloop_clients.api import Client
from dishloop_clients.game import GameLink, LinkLost
from dishloop_clients.links import locate


def play(
    url: str, token: str | None = None, progress: Callable[[int, int], object] | None = None
) -> Document:
    """Play a remote session's Pong to its end, and return its document."""
    with GameLink(url, token) as link, Client(locate(url)[0], token) as client:
        session = client.get(link.url.rpartition("/")[2])
        settings = {key: session.settings[key] for key in GameSettings.model_fields}
        game = make_pong(GameSettings.parse(settings))
        while not link.end_reason:
            try:
                link.play(game, progress and (lambda done: progress(done, session.total_windows)))
            except LinkLost:
                link.reconnect()
        return client.get(session.id)
