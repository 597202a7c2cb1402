"""The paper's Pong, with the reference client on a WebSocket to a real server."""

import numpy as np
import pytest

import dishloop
from dishloop_clients import remote_task
from tests.paper.test_ring import TARGETS


def play_remotely(server, settings):
    session = server.client.start(settings | {"game": "remote", "clock": "lockstep"})
    return remote_task.play(server.client.session_url(session.id))


def last_quarter(document):
    hits, misses = sum(document.curve.hits[45:]), sum(document.curve.misses[45:])
    return hits / (hits + misses)


def test_a_remote_game_is_the_same_as_one_in_process(server):
    settings = {"preset": "paper-hard", "culture": "intentional", "seed": 3}
    document = play_remotely(server, settings)
    assert document.curve == dishloop.run(settings).curve
    assert last_quarter(document) >= 0.97


@pytest.mark.verify
@pytest.mark.timeout(600)
@pytest.mark.parametrize(("board", "player", "low", "high"), TARGETS)
def test_play_matches_the_reference(server, board, player, low, high):
    settings = {"preset": f"paper-{board}", "culture": player}
    documents = [play_remotely(server, settings | {"seed": seed}) for seed in range(20)]
    assert {document.windows for document in documents} == {1024}
    assert low <= np.mean([last_quarter(document) for document in documents]) <= high
