"""No pulse before a valid declaration, and one device for one session."""

import json
import time

import pytest
from websockets.exceptions import ConnectionClosed

from tests.server.peers import link, rig, session

SMALL = {"type": "device", "unit": "uA", "max_amplitude": 3}
HOSTED = {"culture": "device", "game": "hosted", "clock": "realtime", "silence_s": 60}


def refusal(device):
    """Return why a link was closed. Nothing else may have come on it."""
    error = device.receive()
    assert error["code"] == "device_mismatch"
    with pytest.raises(ConnectionClosed):
        device.receive()
    return error["message"]


@pytest.mark.parametrize(
    ("first", "cause"),
    [
        (json.dumps(SMALL).encode(), "text frames"),
        (json.dumps({"unit": "uA", "max_amplitude": 3}), "missing required field `type`"),
        (json.dumps(SMALL | {"type": "Device"}), "'Device'"),
        ('{"type": "device"}', "must declare its unit"),
        ('{"type": "device", "unit": "mV"}', "max_amplitude"),
        ('{"type": "device", "unit": "V", "max_amplitude": 150}', "mV or uA"),
        ('{"type": "device", "unit": "mV", "max_amplitude": -150}', "above 0"),
        ('{"type": "device", "simulated": true, "source": "tissue"}', "cannot be `simulated`"),
        ('{"type": "recording", "window": 0, "spikes": {"channel": [], "at_ms": []}}', "recording"),
    ],
)
def test_any_other_first_message_closes_the_link_with_the_reason(server, first, cause):
    with session(server, **HOSTED) as id, link(server, id, "device") as device:
        device.socket.send(first)
        assert cause in refusal(device)
        document = server.client.get(id)
    assert (document.state, document.source) == ("waiting", None)
    assert cause in document.reason


def test_a_device_gets_nothing_however_long_it_takes_and_holds_no_other_up(server):
    with session(server, **HOSTED) as id, link(server, id, "device") as slow:
        assert slow.drain(0.6) == []
        assert "not yet declared" in server.client.get(id).reason
        with rig(server, id) as prompt:
            assert prompt.receive()["pulses"]["channel"]
            slow.declare()
            assert slow.receive()["code"] == "occupied"
            assert server.client.get(id).state == "running"


def test_a_device_that_lowers_its_limits_gets_no_more(server):
    with session(server, **HOSTED) as id, rig(server, id) as device:
        device.receive()
        device.declare(max_amplitude=10)
        refusal(device)
        assert server.client.get(id).state == "paused"


@pytest.mark.parametrize(
    ("first", "second", "source"),
    [
        ({"name": "mock", "simulated": True}, {"name": "rig"}, "simulation"),
        ({"name": "rig"}, {"name": "rig", "simulated": True}, "tissue"),
        ({"name": "rig", "serial": "A"}, {"name": "rig", "serial": "B"}, "tissue"),
    ],
)
def test_a_session_belongs_to_its_first_device(server, first, second, source):
    with session(server, **HOSTED) as id:
        with rig(server, id, **first) as device:
            device.receive()
        server.wait_for(id, "paused")
        with rig(server, id, **second) as stranger:
            assert "belongs to its first device" in refusal(stranger)
        with rig(server, id, **first):
            server.wait_for(id, "running")
        document = server.client.stop(id)
    assert (document.source, document.device["name"]) == (source, first["name"])


def test_a_rig_is_driven_by_one_session_at_a_time(server):
    with session(server, **HOSTED) as one, session(server, **HOSTED) as two:
        with rig(server, one, name="bench") as device:
            device.receive()
            with rig(server, two, name="bench") as again:
                assert f"session {one} is driving this rig" in refusal(again)
            with (
                session(server, **HOSTED) as three,
                rig(server, three, name="bench", serial="2") as other,
            ):
                assert other.receive()["type"] == "stimulate"
        server.wait_for(one, "paused")
        with rig(server, two, name="bench") as device:
            assert device.receive()["type"] == "stimulate"


@pytest.mark.parametrize(
    ("delivered", "cause"),
    [
        ({"channel": [63], "at_ms": [1], "amplitude": [9999]}, "channel 63 may not"),
        ({"channel": [999], "at_ms": [1]}, "channel 999 may not"),
        ({"channel": [8], "at_ms": [1], "amplitude": [-9999]}, "amplitude 9999 mV"),
        ({"channel": [8] * 5, "at_ms": [1, 2, 3, 4, 5], "amplitude": [75] * 5}, "rate over"),
    ],
)
def test_a_report_of_an_unsafe_pulse_stops_the_stimulation(server, delivered, cause):
    with session(server, **HOSTED) as id, rig(server, id) as device:
        device.receive()
        device.record(0, delivered=delivered)
        assert device.drain(30) == [{"type": "end", "reason": "failed"}]
        assert cause in server.client.get(id).reason
    if delivered["channel"] != [999]:
        with server.recording(id) as recording:
            assert delivered["amplitude"][0] in recording.pulses()["amplitude"]


def test_a_window_from_the_future_is_refused_and_the_next_is_taken(server):
    with session(server, **HOSTED) as id, rig(server, id) as device:
        device.receive()
        time.sleep(0.01)
        device.record(900)
        assert "wall clock" in device.receive()["message"]
        device.record(0)
        assert device.receive()["window"] == 1
        document = server.client.get(id)
    assert (document.windows, document.timing.lost_windows) == (1, 0)
