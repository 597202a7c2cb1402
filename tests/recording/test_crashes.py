"""What outlives a real server, however it ends."""

import random
import resource
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest
from msgspec.json import encode

from dishloop.config import Settings
from dishloop.recording import SUFFIX, open_recording
from dishloop.recording.replay import replay
from dishloop.worlds.pong import make_pong
from dishloop_clients.game import GameLink, LinkLost
from tests.recording.making import sql
from tests.serving import DISHLOOP, eventually, serve

LOSS_S = 1


def outcome(window):
    return encode([window.window, window.spikes, window.delivered, window.feedback, window.hold])


class Player(threading.Thread):
    """Plays Pong in a new session, and keeps what it was sent and when."""

    def __init__(self, server, windows=10**9, **settings):
        super().__init__(daemon=True)
        defaults = {"culture": "random", "game": "remote", "clock": "lockstep", "seconds": 1e5}
        document = server.client.start(defaults | settings)
        self.id, self.path = document.id, server.data / "sessions" / f"{document.id}{SUFFIX}"
        self.link = GameLink(server.client.session_url(self.id))
        self.streamed, self.times = [], []
        self._game, self._windows = make_pong(Settings.parse(document.settings)), windows
        self.start()
        eventually(lambda: self.streamed)

    def run(self):
        with suppress(LinkLost):
            while len(self.streamed) < self._windows and (
                answer := self.link.step(self._game.stimulate(self.link.window))
            ):
                self._game.observe(answer)
                self.times.append(time.monotonic())
                self.streamed.append(answer)

    def compare(self):
        """Return what was saved, and what was streamed."""
        self.join()
        self.link.close()
        with open_recording(self.path) as recording:
            return list(map(outcome, recording.frames())), list(map(outcome, self.streamed))


def kill_and_check(data, kills):
    rng, crashed = random.Random(kills), []
    for _ in range(kills):
        with serve(data) as server:
            check_listed(server, crashed)
            players = [Player(server, windows=37), Player(server), Player(server, clock="realtime")]
            # This one writes all the time, so that some kills fall inside a commit.
            flat_out = server.client.start(
                {"culture": "random", "clock": "lockstep", "seconds": 6e5}
            )
            waiting = server.client.start({"culture": "device"})
            time.sleep(rng.uniform(0 if crashed else LOSS_S + 0.1, 1.6))
            killed_at = time.monotonic()
            server.process.kill()
            server.process.wait()
        crashed = [flat_out.id, waiting.id, *(player.id for player in players)]
        for player in players:
            saved, streamed = player.compare()
            assert saved == streamed[: len(saved)]
            assert len(saved) >= sum(at < killed_at - LOSS_S for at in player.times)
        for id in crashed:
            assert sql(data / "sessions" / f"{id}{SUFFIX}", "PRAGMA integrity_check") == [("ok",)]
    assert replay(players[-1].path).identical
    with serve(data) as server:
        check_listed(server, crashed)
        assert [each.state for each in server.client.sessions()] == ["interrupted"] * 5 * kills


def check_listed(server, ids):
    for id in ids:
        document = server.client.get(id)
        with open_recording(server.data / "sessions" / f"{id}{SUFFIX}") as recording:
            stored = [frame.window for frame in recording.frames()]
        assert (document.state, stored) == ("interrupted", list(range(document.windows)))


def test_a_kill_loses_a_second_at_most(tmp_path):
    kill_and_check(tmp_path, 1)


@pytest.mark.verify
@pytest.mark.timeout(3600)
def test_a_hundred_kills_each_lose_a_second_at_most(tmp_path):
    kill_and_check(tmp_path, 100)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_ctrl_c_sigterm_and_sighup_lose_nothing(tmp_path, number):
    with serve(tmp_path, preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as server:
        players = [Player(server), Player(server, clock="realtime", culture="intentional")]
        time.sleep(0.3)
        server.process.send_signal(number)
        server.process.wait(30)
    for player in players:
        saved, streamed = player.compare()
        assert saved == streamed
        with open_recording(player.path) as recording:
            assert recording.document.state == "interrupted"
    assert len(list((tmp_path / "sessions").iterdir())) == 2
    assert (tmp_path / "cultures" / f"{players[1].id}.npz").exists()


@pytest.mark.parametrize("settings", [{}, {"clock": "realtime", "window_ms": 200}], ids=str)
def test_a_stop_in_mid_window_saves_what_was_streamed(server, settings):
    player = Player(server, **settings)
    time.sleep(0.3)
    document = server.client.stop(player.id)
    saved, streamed = player.compare()
    assert saved == streamed
    assert (document.state, document.windows) == ("finished", len(saved))


def test_a_full_disk_fails_the_session_and_keeps_what_was_written(tmp_path):
    with serve(tmp_path) as server:
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100_000, 100_000))
        player = Player(server)
        document = server.wait_for(player.id, "failed")
        assert "could not be written" in document.reason
        saved, streamed = player.compare()
        assert saved and saved == streamed[: len(saved)]
        short = server.client.start({"culture": "random", "clock": "lockstep", "seconds": 1})
        server.wait_for(short.id, "finished")
    with open_recording(player.path) as recording:
        assert recording.document.state == "failed"


def test_a_second_server_leaves_the_folder_alone(server):
    player = Player(server, clock="realtime")
    second = subprocess.run(
        [*DISHLOOP, "serve", "--port", "0", "--data", server.data],
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert second.returncode and "Another dishloop server" in second.stderr
    assert server.client.stop(player.id).state == "finished"
    saved, streamed = player.compare()
    assert saved == streamed
