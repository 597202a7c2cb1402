import time

import pytest

from tests.server.peers import link, rig, session


def test_a_device_gets_pulses_and_nothing_of_the_game(server):
    with (
        session(server, culture="device") as id,
        link(server, id, "loop") as game,
        rig(server, id) as device,
    ):
        assert "settings" not in device.hello
        game.stimulate(0, [8], scene={"ball": [0, 1]}, event="hit")
        message = device.receive()
        assert message.keys() == {"type", "window", "pulses"}
        assert message["pulses"]["channel"] == device.hello["array"]["sensory"]
        delivered = {"channel": [9], "at_ms": [0.5]}
        device.record(0, [1, 2, 3], [0.05, 0.35, 9.95], delivered=delivered, timestamp=2**60)
        recording = game.receive()
        assert recording["spikes"] == {"channel": [1, 2, 3], "at_ms": [0.05, 0.35, 9.95]}
        assert (recording["delivered"], recording["feedback"]) == (delivered, "burst")


@pytest.mark.parametrize(
    ("declared", "named"),
    [
        ({"channels": 32}, "array.channels"),
        ({"unit": "uA"}, "array.unit"),
        ({"max_amplitude": 100}, "max_amplitude"),
        ({"max_charge": 3}, "max_charge"),
        ({"max_total_rate_hz": 10}, "max_total_rate_hz"),
        ({"excluded": [9]}, "[9]"),
        ({"phase_step_us": 60}, "phase_us"),
        ({"max_amplitud": 1}, "max_amplitud"),
    ],
)
def test_a_mismatch_is_refused_before_any_pulse(server, declared, named):
    with session(server, culture="device", game="hosted") as id:
        with link(server, id, "device") as device:
            device.declare(**declared)
            assert named in device.receive()["message"]
        document = server.client.get(id)
        assert (document.state, document.windows) == ("waiting", 0)
        assert named in document.reason


def test_lockstep_is_no_faster_than_real_time_for_a_device_that_is_not_simulated(server):
    with (
        session(server, culture="device", game="hosted", seconds=0.5) as id,
        link(server, id, "device") as device,
    ):
        start = time.monotonic()
        device.declare(name="rig")
        while (message := device.receive())["type"] == "stimulate":
            device.record(message["window"])
        assert time.monotonic() - start >= 0.49
        assert server.client.get(id).device["name"] == "rig"


def test_a_bad_recording_is_refused_and_can_be_sent_again(server):
    with (
        session(server, culture="device", game="hosted") as id,
        rig(server, id) as device,
    ):
        device.receive()
        for window, channel, at_ms, named in [
            (3, [], [], "window"),
            (0, [64], [1], "spikes.channel"),
            (0, [1], [10], "spikes.at_ms"),
            (0, [1, 2], [1], "spikes.at_ms"),
        ]:
            device.record(window, channel, at_ms)
            assert named in device.receive()["message"]
        device.record(0)
        assert device.receive()["window"] == 1


def test_a_device_that_comes_back_never_gets_the_same_pulses_twice(server):
    with session(server, culture="device", game="hosted") as id:
        with rig(server, id) as device:
            assert device.receive()["pulses"]["channel"]
            with link(server, id, "device") as second:
                assert second.hello["code"] == "occupied"
        server.wait_for(id, "paused")
        with rig(server, id) as device:
            again = device.receive()
            assert (device.hello["window"], again["window"]) == (0, 0)
            assert not again["pulses"]["channel"]


def test_in_real_time_the_device_is_the_clock_and_skipped_windows_keep_their_place(server):
    with (
        session(server, culture="device", clock="realtime", silence_s=60) as id,
        link(server, id, "loop") as game,
        rig(server, id) as device,
    ):
        server.wait_for(id, "running")
        assert game.drain(0.1) == []
        device.record(0)
        device.record(4, [1], [2.5])
        recordings = [game.receive() for _ in range(5)]
        assert [message["window"] for message in recordings] == [0, 1, 2, 3, 4]
        assert [message.get("lost", False) for message in recordings] == [0, 1, 1, 1, 0]
        assert recordings[4]["spikes"]["at_ms"] == [2.5]
        assert server.client.get(id).timing.lost_windows == 3
        for window in (5, 6):
            time.sleep(0.1 * (window - 5))
            device.record(window)
            game.receive()
        assert server.client.get(id).timing.device_jitter_ms > 0


@pytest.mark.parametrize("ending", ["drop", "stop"])
def test_feedback_stops_with_the_game_or_the_session(server, ending):
    settings = {"clock": "realtime", "silence_s": 60, "feedback": {"burst_ms": 1000}}
    with session(server, culture="device", **settings) as id, rig(server, id) as device:
        with link(server, id, "loop") as game:
            server.wait_for(id, "running")
            game.stimulate(0, event="hit")
            assert len(device.receive()["pulses"]["channel"]) == 8
            time.sleep(0.01)
            device.record(0)
            assert device.receive()["window"] == 1
            if ending == "stop":
                server.client.stop(id)
                assert device.drain(30) == [{"type": "end", "reason": "stopped"}]
                stored = server.client.get(id)
                assert (stored.windows, stored.open_window.window) == (1, 1)
                assert stored.open_window.channel[-8:] == device.hello["array"]["sensory"]
                return
        server.wait_for(id, "paused")
        for window in range(1, 6):
            device.record(window)
        assert device.drain() == []
        with link(server, id, "loop") as game:
            assert game.hello["window"] == 1
            device.record(6)
            assert game.receive()["window"] == 1
            assert device.receive()["window"] == 7


def test_a_silent_device_pauses_the_session(server):
    with (
        session(server, culture="device", clock="realtime", game="hosted", silence_s=0.2) as id,
        rig(server, id) as device,
    ):
        assert server.wait_for(id, "paused").reason == "the device is silent"
        device.drain(0.05)
        device.record(20)
        assert device.receive()["window"] == 21
        assert server.client.get(id).windows == 1


def test_recordings_that_come_in_a_bunch_do_not_bunch_the_pulses(server):
    settings = {"clock": "realtime", "silence_s": 60, "feedback": {"burst_ms": 2000}}
    with (
        session(server, culture="device", **settings) as id,
        rig(server, id) as device,
        link(server, id, "loop") as game,
    ):
        game.stimulate(0, event="hit")
        device.receive()
        start = time.monotonic()
        for window in range(150):
            device.record(window)
        beats = sum(bool(device.receive()["pulses"]["channel"]) for _ in range(150))
        assert beats <= 1 + (time.monotonic() - start) * 200


def test_a_pause_keeps_the_pulses_of_its_open_window_and_no_window_is_played_twice(server):
    settings = {"clock": "realtime", "silence_s": 60}
    with session(server, culture="device", **settings) as id, rig(server, id) as device:
        with link(server, id, "loop") as game:
            game.stimulate(0, [8])
            device.receive()
        assert server.wait_for(id, "paused").timing.gaps[0].open_window.channel == [8]
        with link(server, id, "loop") as game:
            assert game.hello["window"] == 1
            game.stimulate(1, [9])
            device.record(0)
            assert device.receive()["pulses"]["channel"] == [9]


def test_a_bad_first_recording_leaves_the_link_open_and_a_mute_device_pauses_lockstep(server):
    with (
        session(server, culture="device", game="hosted", silence_s=0.2) as id,
        rig(server, id) as device,
    ):
        device.record(37.668)
        assert {device.receive()["type"] for _ in range(2)} == {"error", "stimulate"}
        assert server.wait_for(id, "paused").reason == "the device is silent"
        device.record(0)
        assert device.receive()["window"] == 1
