"""The mock device, against a real server."""

import json
import signal
import subprocess
import sys

import pytest

import dishloop
from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.loop import Loop
from dishloop.messages import NO_PULSES, Pulses
from dishloop.worlds.pong import make_pong
from dishloop_clients.devices import Window, drive
from dishloop_clients.devices.mock import Flaws, MockRig
from tests.devices.rigs import (
    FAST_COURT,
    FOUR_MINUTES,
    SENSORY,
    finish,
    frames,
    refusal,
    running,
    start,
)
from tests.serving import eventually

FLAWS = ("--latency-ms", 5, "--jitter-ms", 2, "--lost", 0.01)


def essence(frame):
    columns = (frame.spikes.channel, frame.spikes.at_ms, frame.delivered.channel)
    pulses = (frame.delivered.at_ms, frame.delivered.amplitude or ())
    return [*map(list, (*columns, *pulses, frame.events)), frame.feedback, frame.scene]


def in_process(settings):
    loop, seen = Loop(settings), []
    loop.play(make_pong(loop.settings), on_frame=seen.append)
    return seen


def with_mock(server, culture, flaws, **settings):
    id, url = start(server, clock="lockstep", **settings)
    drive(MockRig.for_session(server.client.get(id).settings, culture, flaws=flaws), url)
    return frames(server, id)


@pytest.mark.parametrize(
    ("culture", "settings"),
    [
        ("intentional", FAST_COURT | {"seconds": 12}),
        ("sentient", FAST_COURT | {"seconds": 6, "rig": "cl1"}),
        ("spontaneous", {"seconds": 1, "rig": "maxone"}),
        ("spiking", FAST_COURT | {"seconds": 4, "rig": "cl1"}),
        ("intentional", {"preset": "paper-hard", "seconds": 64}),
        ("sentient", {"preset": "paper-easy", "seconds": 64}),
    ],
)
def test_in_lockstep_the_mock_gives_the_session_of_the_same_culture(server, culture, settings):
    expected = in_process(settings | {"culture": culture, "seed": 1})
    assert any(frame.spikes.channel for frame in expected)
    through_mock = with_mock(server, culture, None, **settings)
    assert list(map(essence, through_mock)) == list(map(essence, expected))


def test_the_command_takes_the_sessions_seed_and_the_intentional_culture(server):
    settings = FAST_COURT | {"seconds": 5, "seed": 77}
    id, url = start(server, clock="lockstep", **settings)
    with running("device", "mock", url, "--json") as mock:
        tally = json.loads(finish(mock))
    assert list(map(essence, frames(server, id))) == list(map(essence, in_process(settings)))
    assert (tally["reason"], tally["windows"]) == ("finished", 500)
    assert server.client.get(id).device["name"] == "mock: intentional"


def test_another_seed_grows_another_culture():
    session = Settings.parse({"culture": "device", "clock": "lockstep", "seed": 1}).model_dump()

    def spikes(seed):
        rig = MockRig.for_session(session, "random", seed)
        return [rig.spikes(Window(n, 0, 10, NO_PULSES)) for n in range(200)]

    assert spikes(None) == spikes(1) != spikes(2)


@pytest.mark.parametrize(("blank_ms", "still"), [(2, True), (0, False)])
def test_a_mock_that_returns_only_artefacts_leaves_the_paddle_still(server, blank_ms, still):
    settings = FAST_COURT | {"seconds": 5, "decoder": {"blank_ms": blank_ms}}
    seen = with_mock(server, "parked", Flaws(artefacts=0.5), **settings)
    assert sum(len(frame.spikes.channel) for frame in seen) > 1000
    assert ({frame.scene["paddle"] for frame in seen if frame.scene} == {0.5}) == still


def test_dead_channels_neither_fire_nor_pass_a_pulse():
    settings = Settings.parse({"culture": "spontaneous", "clock": "lockstep", "seed": 1})
    dead = [SENSORY[0], *range(40, 64)]
    stimulated = MockRig(settings, Flaws(dead=dead))
    untouched = MockRig(settings)
    for number in range(300):
        heard = stimulated.spikes(Window(number, 0, 10, Pulses([SENSORY[0]], [1.0], [75.0])))
        whole = untouched.spikes(Window(number, 0, 10, NO_PULSES))
        assert sorted(heard.channel) == sorted(set_aside(whole.channel, dead))
    with pytest.raises(DishloopError, match="channel 64"):
        MockRig(settings, Flaws(dead=[64]))


def set_aside(channels, dead):
    return [channel for channel in channels if channel not in dead]


def test_latency_jitter_and_losses_are_as_asked():
    settings = Settings.parse({"culture": "parked", "clock": "lockstep", "seed": 1})
    rig = MockRig(settings, Flaws(latency_ms=20, jitter_ms=2, lost=0.1))
    lags_ms = [rig.lag_ms() for _ in range(4000)]
    lost = [rig.spikes(Window(n, 0, 10, NO_PULSES)) is None for n in range(4000)]
    mean_ms = sum(lags_ms) / 4000
    assert mean_ms == pytest.approx(20, abs=0.2)
    assert sum((lag_ms - mean_ms) ** 2 for lag_ms in lags_ms) / 4000 == pytest.approx(4, rel=0.1)
    assert sum(lost) == pytest.approx(400, rel=0.2)


def three_processes(server, settings, *flags, timeout_s=170):
    id, url = start(server, game="remote", **settings)
    with running("device", "mock", url, *flags) as mock, running("play", url) as game:
        finish(mock, timeout_s)
        finish(game)
    return id


def test_three_processes_close_the_loop_in_real_time(server):
    settings = FAST_COURT | {"seconds": 3, "max_late_ms": 10_000}
    flags = (*FLAWS, "--lost", 0.1, "--max-late-ms", 10_000)
    id = three_processes(server, settings, *flags)
    seen, document = frames(server, id), server.client.get(id)
    assert (document.state, len(seen)) == ("finished", 300)
    assert document.timing.lost_windows == sum(frame.lost for frame in seen) > 0
    assert any(frame.delivered.channel for frame in seen)
    assert any(frame.spikes.channel for frame in seen)
    stamped = [(frame.window, frame.timestamp) for frame in seen if not frame.lost]
    (first, first_ms), (last, last_ms) = stamped[0], stamped[-1]
    assert last_ms - first_ms >= 10 * (last - first) - 0.01


@pytest.mark.verify
@pytest.mark.timeout(900)
def test_intentional_still_learns_through_a_flawed_rig_in_real_time(server):
    document = server.client.get(three_processes(server, FOUR_MINUTES, *FLAWS, timeout_s=600))
    controls = [
        dishloop.run(FOUR_MINUTES | {"culture": culture, "seed": seed}).metrics.late.hit_rate
        for culture in ("random", "parked")
        for seed in range(10)
    ]
    assert document.timing.lost_windows > 120
    assert document.metrics.late.hit_rate > max(0.8, *controls)


def test_a_killed_mock_pauses_the_session_and_another_takes_over(server):
    id, url = start(server, seconds=600)
    for _ in range(2):
        done = server.client.get(id).windows
        with running("device", "mock", url, "--culture", "random") as mock:
            eventually(lambda done=done: server.client.get(id).windows > done + 5, 120)
            mock.send_signal(signal.SIGTERM)
            assert "Traceback" not in mock.communicate(timeout=60)[1]
        server.wait_for(id, "paused")
    assert len(server.client.stop(id).timing.gaps) == 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--lost", 5], "lost: Input should be less than or equal to 1"),
        (["--dead", "a,b"], "--dead takes channel numbers"),
        (["--culture", "clever"], "no culture 'clever'"),
        (["--culture", "random", "--set", "culture.decide=3"], "no such setting"),
        (["--set", "seconds=3"], "only culture.KEY"),
    ],
)
def test_bad_flags_are_named_and_leave_the_session_waiting(server, flags, cause):
    id, url = start(server)
    assert cause in refusal("device", "mock", url, *flags)
    assert server.client.get(id).state == "waiting"
    server.client.stop(id)


def test_a_driver_runs_without_numba_fastapi_or_matplotlib(server):
    _, url = start(server, clock="lockstep", seconds=0.1)
    program = f"""
import sys
import dishloop_clients.devices.cl1, dishloop_clients.devices.loading
import dishloop_clients.devices.spike_file_rig
from dishloop_clients.cli import app
app(["device", "mock", "{url}", "--culture", "random"], standalone_mode=False)
print("loaded:", [name for name in ("numba", "fastapi", "matplotlib") if name in sys.modules])
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "(finished)" in done.stdout, done.stderr
    assert done.stdout.endswith("loaded: []\n")
