"""Generated input on REST and on all three links finds no 500, no hang and no unsafe pulse."""

import json
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.server.peers import link, session
from tests.serving import serve

quick = settings(
    max_examples=25, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)

anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)
pulse = st.tuples(st.integers(7, 16), st.floats(0, 10.5), st.floats(-5, 160))
columns = st.lists(pulse, max_size=3).map(
    lambda rows: {
        name: [row[i] for row in rows] for i, name in enumerate(["channel", "at_ms", "amplitude"])
    }
)
damage = st.just({}) | st.dictionaries(
    st.sampled_from(["type", "window", "pulses", "spikes", "delivered", "event", "scene", "x"]),
    anything,
    max_size=1,
)
moves = st.lists(
    st.tuples(columns, st.sampled_from([None] * 4 + ["hit", "miss"]), damage), max_size=25
)
SHORT_FEEDBACK = {"burst_ms": 20, "noise_ms": 30, "noise_rate_hz": 200, "rest_ms": 0}


def assert_safe(array, windows):
    times_ms = {}
    for window, pulses in windows:
        for channel, at_ms, amplitude in zip(*pulses.values(), strict=True):
            assert channel in array["sensory"]
            assert 0 < amplitude <= array["max_amplitude"]
            times_ms.setdefault(channel, []).append(window * 10 + at_ms)
    for times in times_ms.values():
        assert all(later - earlier > 4.999 for earlier, later in pairwise(sorted(times)))


@quick
@given(moves=moves)
def test_the_game_link_answers_everything_and_delivers_nothing_unsafe(server, moves):
    with session(server, feedback=SHORT_FEEDBACK) as id, link(server, id, "loop") as game:
        delivered = []
        for pulses, event, damage in moves:
            message = {
                "type": "stimulate",
                "window": len(delivered),
                "pulses": pulses,
                "event": event,
            }
            game.send(**message | damage)
            if (answer := game.receive())["type"] != "error":
                delivered.append((answer["window"], answer["delivered"]))
        assert_safe(game.hello["array"], delivered)
        assert game.step(len(delivered))["type"] == "recording"


@quick
@given(moves=moves)
def test_in_real_time_too_nothing_unsafe_is_delivered(server, moves):
    with (
        session(server, feedback=SHORT_FEEDBACK, clock="realtime", speed=5) as id,
        link(server, id, "loop") as game,
    ):
        delivered = []
        for pulses, event, damage in [*moves, *[(None, None, {})] * 2]:
            message = {
                "type": "stimulate",
                "window": len(delivered),
                "pulses": pulses,
                "event": event,
            }
            game.send(**message | damage)
            answer = game.until(lambda message: message["type"] != "error")
            delivered.append((answer["window"], answer["delivered"]))
        assert_safe(game.hello["array"], delivered)


@quick
@given(moves=moves)
def test_the_device_link_answers_everything(server, moves):
    with (
        session(server, culture="device", game="hosted") as id,
        link(server, id, "device") as device,
    ):
        device.send(type="device", simulated=True)
        sent = [device.receive()]
        for spikes, _, damage in moves:
            device.send(
                **{"type": "recording", "window": sent[-1]["window"], "spikes": spikes} | damage
            )
            if (answer := device.receive())["type"] != "error":
                sent.append(answer)
        assert_safe(device.hello["array"], [(each["window"], each["pulses"]) for each in sent])
        assert server.client.get(id).state == "running"


@quick
@given(texts=st.lists(anything.map(json.dumps) | st.binary(max_size=9), max_size=5))
def test_the_watch_link_changes_nothing(server, texts):
    with session(server) as id, link(server, id, "watch") as viewer:
        for text in texts:
            viewer.socket.send(text)
            assert viewer.until(lambda message: message["type"] != "update")["code"] == "read_only"
        assert server.client.get(id).state == "waiting"


@pytest.mark.parametrize(
    "examples", [5, pytest.param(150, marks=[pytest.mark.verify, pytest.mark.timeout(1800)])]
)
def test_schemathesis_finds_no_server_error(tmp_path, examples):
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    phases = "fuzzing" if examples < 100 else "coverage,fuzzing,stateful"
    with serve(tmp_path / "data") as served:
        served.client.start({"culture": "random", "seconds": 1, "clock": "lockstep"})
        result = subprocess.run(
            [
                Path(sys.executable).with_name("schemathesis"),
                *("run", f"{served.url}/openapi.json", "--checks", checks, "--phases", phases),
                *("--max-examples", str(examples), "--seed", "1", "--request-timeout", "120"),
                *("--suppress-health-check", "all"),
            ],
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, result.stdout[-6000:]
        assert "Traceback" not in served.log.read_text()
