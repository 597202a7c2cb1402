"""What one peer can make the server hold, and for how long."""

import json
import resource
import socket
from contextlib import ExitStack

import httpx
import psutil
import pytest
from websockets.client import ClientProtocol
from websockets.uri import parse_uri

from dishloop_clients.api import ServerError
from dishloop_server.limits import MAX_FRAMES_BYTES
from tests.server.peers import link, session
from tests.serving import eventually, serve


def memory_mb(server):
    return psutil.Process(server.process.pid).memory_info().rss / 2**20


def test_messages_that_wait_for_a_device_are_limited_in_bytes(server):
    pulses = {"channel": [8] * 170_000, "at_ms": [0.5] * 170_000}
    text = json.dumps({"type": "stimulate", "window": 0, "pulses": pulses}, separators=",:")
    with session(server, culture="device") as id, link(server, id, "loop") as game:
        before_mb = memory_mb(server)
        for _ in range(60):
            game.socket.send(text)
        errors = game.drain(1)
        assert memory_mb(server) - before_mb < 150
    assert 20 < len(errors) < 30
    assert {(error["code"], "bytes" in error["message"]) for error in errors} == {
        ("too_fast", True)
    }


def test_crowded_frames_come_in_parts_that_add_up(server):
    crowded = {"culture": "spontaneous", "rig": "maxone", "window_ms": 1000, "seconds": 1500}
    with session(server, **crowded) as id, link(server, id, "loop") as game:
        for window in range(1500):
            game.step(window, scene={"filler": "x" * 10_000})
        server.wait_for(id, "finished")
    windows, start, parts = [], 0, 0
    while start is not None:
        answer = httpx.get(f"{server.client.session_url(id)}/frames?count=2000&start={start}")
        assert len(answer.content) < MAX_FRAMES_BYTES + 10_000
        windows += [frame["window"] for frame in answer.json()["frames"]]
        start, parts = answer.json().get("next"), parts + 1
    assert windows == list(range(1500)) and parts > 1


def mute_link(server, id, name):
    """Open a link, and then neither read nor answer a ping."""
    protocol = ClientProtocol(uri := parse_uri(server.link(id, name)))
    protocol.send_request(protocol.connect())
    connection = socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2048)
    connection.connect((uri.host, uri.port))
    connection.sendall(b"".join(protocol.data_to_send()))
    return connection


def viewers(server):
    lines = httpx.get(f"{server.url}/metrics").text.splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith("dishloop_viewers"))


def test_peers_that_never_read_or_never_answer_a_ping_lose_their_seats(server):
    busy = {"culture": "spontaneous", "rig": "maxone", "game": "hosted", "clock": "realtime"}
    with (
        session(server, **busy, speed=20) as watched,
        session(server) as played,
        ExitStack() as links,
    ):
        for _ in range(3):
            links.enter_context(mute_link(server, watched, "watch"))
        links.enter_context(mute_link(server, played, "loop"))
        eventually(lambda: viewers(server) == 3)
        server.wait_for(played, "running")
        assert "disconnected" in server.wait_for(played, "paused", timeout_s=60).reason
        eventually(lambda: viewers(server) == 0)
        assert server.client.get(watched).state == "running"


def test_a_full_disk_is_named_when_a_session_is_asked_for(tmp_path):
    with serve(tmp_path) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        with pytest.raises(ServerError, match=r"data folder failed: a recording cannot .*disk"):
            server.client.start()
        assert not list((tmp_path / "sessions").iterdir())
