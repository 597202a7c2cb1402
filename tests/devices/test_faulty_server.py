"""The kit on a real socket, against servers that break the rules."""

import json
import threading
from contextlib import contextmanager, suppress
from itertools import pairwise

import msgspec
import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from dishloop.errors import DishloopError
from dishloop.messages import End, Error, Pulses, Stimulate
from dishloop_clients.devices import Declaration, drive
from tests.devices.rigs import SENSORY, Tissue, hello, reckless_hello
from tests.serving import eventually

A, B = SENSORY[:2]
# These tests are not about lateness, so a busy machine must not make pulses stale.
PATIENT = {"max_late_ms": 10_000}


def say(socket, message):
    socket.send(msgspec.json.encode(message), text=True)


def greet(socket, greeting):
    say(socket, greeting)
    return json.loads(socket.recv())


def end(socket):
    say(socket, End("finished"))
    for _ in socket:
        pass


@contextmanager
def faulty(*scripts):
    """Serve each connection with the next script. Later ones are dropped at once."""
    waiting, faults = list(scripts), []

    def handle(socket):
        try:
            with suppress(ConnectionClosed):
                if waiting:
                    waiting.pop(0)(socket)
        except Exception as error:
            faults.append(error)

    with serve(handle, "127.0.0.1", 0, max_queue=None) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"ws://127.0.0.1:{server.socket.getsockname()[1]}/v1/sessions/0123456789ab/device"
    assert not faults


@pytest.mark.parametrize("relay", [False, True])
def test_a_flood_is_held_to_the_rigs_limits_by_the_wall_clock(relay):
    rig = Tissue(max_amplitude=100, excluded=[5])

    def flood(socket):
        greet(socket, reckless_hello())
        at_ms = [step / 2 for step in range(20)]
        while len(rig.times_ms(A)) < 20:
            window = json.loads(socket.recv())["window"] + 1
            for channel, amplitude in ((A, 100), (B, 101), (5, 50)):
                say(socket, Stimulate(window, Pulses([channel] * 20, at_ms, [amplitude] * 20)))
        end(socket)

    with faulty(flood) as url:
        tally = drive(rig, url, relay=relay, **PATIENT)
    assert {pulse[1:] for pulse in rig.pulses} == {(A, 100)}
    assert min(later - sooner for sooner, later in pairwise(rig.times_ms())) >= 5 - 1e-3
    assert tally.withheld_pulses > 100


def test_the_sessions_limits_hold_where_they_are_the_stricter():
    rig = Tissue(max_amplitude=1000)

    def overstep(socket):
        greet(socket, hello())
        say(socket, Stimulate(0, Pulses([A, 63, B], [0, 0, 1], [151, 75, 150])))
        eventually(lambda: rig.pulses)
        end(socket)

    with faulty(overstep) as url:
        drive(rig, url, **PATIENT)
    assert [pulse[1:] for pulse in rig.pulses] == [(B, 150)]


def test_nothing_of_a_malformed_message_is_delivered():
    rig = Tissue()
    malformed = [
        Pulses([A, A], [0], [75, 75]),
        Pulses([A, A], [0, 5000], [75, 75]),
        Pulses([A], [-1], [75]),
        Pulses([A, 64], [0, 0], [75, 75]),
        Pulses([A], [0]),
        {"channel": [A], "at_ms": [0], "amplitude": ["75"]},
    ]

    def babble(socket):
        greet(socket, hello())
        for pulses in malformed:
            say(socket, Stimulate(0, pulses))
        for text in ("{", "[" * 100_000, '{"type": "surprise"}', b"\xff"):
            socket.send(text)
        say(socket, Stimulate(0, Pulses([B], [0], [75])))
        eventually(lambda: rig.pulses)
        end(socket)

    with faulty(babble) as url:
        tally = drive(rig, url, **PATIENT)
    assert [pulse[1] for pulse in rig.pulses] == [B]
    assert tally.bad_messages == 10


@pytest.mark.parametrize("relay", [False, True])
def test_a_drop_halts_the_rig_which_comes_back_with_its_key_and_its_limits(relay):
    rig, seen = Tissue(max_channel_rate_hz=0.01), {}

    def drop(socket):
        greet(socket, hello())
        say(socket, Stimulate(0, Pulses([A], [0], [75])))
        eventually(lambda: rig.pulses)
        seen["halts"] = len(rig.halts)

    def take_back(socket):
        seen["halted"] = len(rig.halts) > seen["halts"]
        seen["path"], seen["first"] = socket.request.path, greet(socket, hello(window=500))
        say(socket, Stimulate(500, Pulses([A, B], [0, 1], [75, 75])))
        seen["window"] = json.loads(socket.recv())["window"]
        eventually(lambda: rig.times_ms(B))
        end(socket)

    with faulty(drop, take_back) as url:
        tally = drive(rig, url, relay=relay, **PATIENT)
    assert seen["halted"] and "resume=key" in seen["path"]
    assert seen["first"]["type"] == "device" and seen["window"] >= 500
    assert [pulse[1] for pulse in rig.pulses] == [A, B]
    assert (tally.reconnections, rig.calls) == (1, ["open", "close"])


def test_pulses_queued_at_a_drop_never_go_out():
    rig = Tissue()

    def drop(socket):
        greet(socket, hello(window_ms=1000))
        say(socket, Stimulate(0, Pulses([A], [999], [75])))

    def take_back(socket):
        greet(socket, hello(window_ms=1000))
        socket.recv()
        end(socket)

    with faulty(drop, take_back) as url:
        drive(rig, url, **PATIENT)
    assert all(time_ms < rig.halts[0] for time_ms in rig.times_ms())


def test_a_server_that_stays_away_is_given_up():
    rig = Tissue()
    with (
        faulty(lambda socket: greet(socket, hello())) as url,
        pytest.raises(DishloopError, match="did not come back"),
    ):
        drive(rig, url, grace_s=0.3)
    assert rig.calls == ["open", "close"]


def test_a_session_that_ended_during_a_drop_is_no_error():
    with faulty(lambda socket: greet(socket, hello()), end) as url:
        assert drive(Tissue(), url).reason == "ended during a drop"


def test_a_server_that_comes_back_with_other_limits_is_refused():
    scripts = [lambda socket, g=g: greet(socket, g) for g in (hello(), reckless_hello())]
    with faulty(*scripts) as url, pytest.raises(DishloopError, match="changed"):
        drive(Tissue(), url)


def test_a_count_that_the_server_lost_is_mended_by_a_new_link():
    def object_to(socket):
        greet(socket, hello())
        say(socket, Error("wrong_window", "window: 3 is due"))
        for _ in socket:
            pass

    def take_back(socket):
        greet(socket, hello(window=3))
        end(socket)

    with faulty(object_to, take_back) as url:
        assert drive(Tissue(), url).reconnections == 1


def test_in_lockstep_a_window_that_comes_again_is_not_lived_twice():
    rig, answers = Tissue(simulated=True), []

    def ask(socket):
        greet(socket, hello(clock="lockstep"))
        say(socket, Stimulate(0, Pulses([A], [2.5], [75])))
        answers.append(socket.recv())
        if len(answers) == 2:
            end(socket)

    with faulty(ask, ask) as url:
        tally = drive(rig, url)
    assert answers[0] == answers[1]
    assert (tally.windows, len(rig.pulses)) == (1, 1)


@pytest.mark.parametrize(
    ("declared", "settings", "cause"),
    [
        ({}, {"clock": "lockstep"}, "lockstep"),
        ({"unit": "uA", "max_amplitude": 3}, {}, "the device's is uA"),
        ({"channels": 60}, {}, "the device's is 60"),
        ({"phase_step_us": 30}, {}, "steps of 30"),
    ],
)
def test_a_misfit_is_refused_before_the_rig_is_opened(declared, settings, cause):
    rig = Tissue(**declared)
    with (
        faulty(lambda socket: greet(socket, hello(**settings))) as url,
        pytest.raises(DishloopError, match=cause),
    ):
        drive(rig, url)
    assert rig.calls == []


@pytest.mark.parametrize(
    ("declaration", "cause"),
    [
        (Declaration(), "must declare its unit"),
        (Declaration(unit="mV"), "must declare its unit"),
        (Declaration(unit="mV", max_amplitude=float("nan")), "finite"),
        (Declaration(unit="mV", max_amplitude=1, max_total_rate_hz=0), "above 0"),
        (Declaration(simulated="no"), "simulated"),
    ],
)
def test_hardware_without_sound_limits_never_connects(declaration, cause):
    rig = Tissue()
    rig.declaration = declaration
    with faulty() as url, pytest.raises(DishloopError, match=cause):
        drive(rig, url)
