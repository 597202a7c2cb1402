import json
import time

import pytest

import dishloop
from dishloop.recording import SUFFIX, open_recording
from dishloop_clients import remote_task
from tests.server.peers import link, session
from tests.serving import eventually


@pytest.mark.parametrize(
    "settings",
    [
        {"preset": "paper-hard", "culture": "intentional", "seconds": 64},
        {"culture": "intentional", "seconds": 30},
        {"culture": "random", "seconds": 30, "condition": "no-feedback"},
    ],
)
def test_one_seed_gives_one_session_in_process_hosted_and_remote(server, settings, tmp_path):
    def played(path):
        with open_recording(path) as recording:
            return [(f.spikes, f.delivered, f.events, f.scene) for f in recording.frames()]

    settings = settings | {"seed": 7, "clock": "lockstep"}
    here = dishloop.run(settings, record=tmp_path / f"here{SUFFIX}")
    hosted = server.wait_for(server.client.start(settings).id, "finished")
    paced = server.client.start(settings | {"clock": "realtime", "speed": 200})
    paced = server.wait_for(paced.id, "finished")
    remote = remote_task.play(
        server.client.session_url(server.client.start(settings | {"game": "remote"}).id)
    )

    assert here.metrics.all.hits + here.metrics.all.misses > 0
    for served in (hosted, paced, remote):
        assert served.metrics == here.metrics
        stored = server.data / "sessions" / f"{served.id}{SUFFIX}"
        assert played(stored) == played(tmp_path / f"here{SUFFIX}")


def test_hello_and_recording_have_the_public_shape(server):
    with session(server, seconds=0.02) as id, link(server, id, "loop") as game:
        hello = game.hello
        assert (hello["type"], hello["protocol"], hello["window"]) == ("hello", 1, 0)
        assert hello["window_ms"] == 10
        assert hello["array"].keys() >= {"channels", "sensory", "motor", "unit", "max_amplitude"}
        assert hello["settings"] == server.client.get(id).settings
        channel = hello["array"]["sensory"][0]
        assert game.step(0, [channel], [2.5], [150]) == {
            "type": "recording",
            "window": 0,
            "spikes": {"channel": [], "at_ms": []},
            "delivered": {"channel": [channel], "at_ms": [2.5], "amplitude": [150]},
            "feedback": None,
            "hold": False,
        }
        game.step(1)
        assert game.receive() == {"type": "end", "reason": "finished"}


def stimulate(window=0, channel=(8,), at_ms=(1,), amplitude=None, **more):
    pulses = {"channel": channel, "at_ms": at_ms, "amplitude": amplitude}
    return json.dumps({"type": "stimulate", "window": window, "pulses": pulses} | more)


BAD_MESSAGES = [
    ("not json", "bad_message", "JSON"),
    (b"{}", "bad_message", "text"),
    ("[]", "bad_message", "object"),
    ('{"type": "dance"}', "bad_message", "type"),
    (stimulate(window=37.668), "bad_message", "window"),
    (stimulate(window=5), "wrong_window", "window"),
    (stimulate(at_ms=[10]), "bad_message", "at_ms"),
    (stimulate(at_ms=[-0.1]), "bad_message", "at_ms"),
    (stimulate(at_ms=[float("nan")]), "bad_message", "JSON"),
    (stimulate(at_ms=[1, 2]), "bad_message", "at_ms"),
    (stimulate(channel=[], at_ms=[1]), "bad_message", "at_ms"),
    (stimulate(amplitude=[]), "bad_message", "amplitude"),
    (stimulate(channel=[64]), "bad_message", "channel"),
    (stimulate(channel=[True]), "bad_message", "channel"),
    (stimulate(event="goal"), "bad_message", "event"),
    (stimulate(evnet="hit"), "bad_message", "evnet"),
    (stimulate(amplitude=[150.01], event="miss"), "unsafe_stimulation", "amplitude"),
    (stimulate(amplitude=[-75]), "unsafe_stimulation", "amplitude"),
    (stimulate(channel=[63]), "unsafe_stimulation", "channel 63"),
    (stimulate(channel=[8, 8], at_ms=[1, 2]), "unsafe_stimulation", "rate"),
    (stimulate(scene={"a": "x" * 20_000}), "too_large", "scene"),
    (stimulate(scene={"a": json.loads("[" * 20 + "]" * 20)}), "too_large", "scene"),
    (stimulate()[:-1] + ', "scene": {"a": ' + "[" * 100_000, "too_large", "nests"),
    (" " * 2**20 + stimulate(), "too_large", "bytes"),
]


def test_a_bad_message_gets_an_error_and_uses_nothing_up(server):
    with session(server) as id, link(server, id, "loop") as game:
        for text, code, named in BAD_MESSAGES:
            game.socket.send(text)
            error = game.receive()
            assert (error["type"], error["code"]) == ("error", code), error
            assert named in error["message"]
        recording = game.step(0, [8])
        assert (recording["window"], recording["feedback"]) == (0, None)
        assert recording["delivered"]["channel"] == [8]
        document = server.client.get(id)
        assert document.metrics.all.misses == 0
        assert document.timing.refused_messages == len(BAD_MESSAGES)


def test_messages_sent_ahead_are_answered_in_order(server):
    with session(server) as id, link(server, id, "loop") as game:
        for window in range(500):
            game.stimulate(window)
        assert [game.receive()["window"] for _ in range(500)] == list(range(500))


def test_a_second_game_is_refused_unless_it_has_the_resume_key(server):
    with session(server) as id, link(server, id, "loop") as first:
        first.step(0)
        with link(server, id, "loop") as second:
            assert second.hello["code"] == "occupied"
        assert first.step(1)["window"] == 1
        with link(server, id, f"loop?resume={first.hello['resume_key']}") as resumed:
            assert first.receive()["code"] == "replaced"
            assert resumed.step(resumed.hello["window"])["window"] == 2


def test_links_that_a_session_lacks_are_refused(server):
    with session(server, game="hosted", clock="realtime") as id:
        for name in ("loop", "device"):
            with link(server, id, name) as peer:
                assert peer.hello["code"] == "no_such_link"
    with link(server, id, "loop") as peer:
        assert peer.hello == {"type": "end", "reason": "stopped"}
    with link(server, "nothing", "watch") as peer:
        assert peer.hello["code"] == "no_such_session"


def test_a_dropped_game_pauses_the_session_and_its_feedback(server):
    with session(server, clock="realtime") as id:
        with link(server, id, "loop") as game:
            game.stimulate(0, event="miss")
            game.until(lambda message: message["hold"])
        windows = server.wait_for(id, "paused").windows
        time.sleep(0.2)
        with link(server, id, "loop") as game:
            assert game.hello["window"] == windows
            assert game.receive()["feedback"] == "noise"
            (gap,) = server.client.get(id).timing.gaps
        assert gap.window == windows
        assert gap.seconds >= 0.2


def test_a_session_gives_up_on_peers_that_never_come_or_never_return(server):
    with session(server, wait_s=0.2) as id:
        assert "no game" in server.wait_for(id, "interrupted").reason
    with session(server, grace_s=0.2) as id:
        with link(server, id, "loop") as game:
            game.step(0)
        assert server.wait_for(id, "interrupted").windows == 1
    with session(server, wait_s=1) as id, link(server, id, "loop") as game:
        assert game.receive() == {"type": "end", "reason": "timeout"}


def test_a_real_time_game_that_stalls_loses_its_pulses_but_not_its_event(server):
    with session(server, clock="realtime", silence_s=60) as id, link(server, id, "loop") as game:
        game.until(lambda message: message["window"] >= 50)
        for window in range(20):
            game.stimulate(window, [8], event="miss" if window == 19 else None)
        seen = [game.receive()]
        while not seen[-1]["hold"]:
            seen.append(game.receive())
        assert not any(message["delivered"]["channel"] for message in seen[:-1])
        document = server.client.get(id)
        assert document.metrics.all.misses == 1
        assert document.timing.stale_pulses == document.timing.late_windows == 20
        assert document.timing.latency_ms.max >= 500


def test_real_time_pulses_go_out_on_arrival_with_their_spacing(server):
    settings = {"clock": "realtime", "max_late_ms": 10_000}
    with session(server, **settings) as id, link(server, id, "loop") as game:
        game.stimulate(0, [8, 9], [1, 9.9])
        times_ms = []
        while len(times_ms) < 2:
            recording = game.receive()
            assert all(0 <= at_ms < 10 for at_ms in recording["delivered"]["at_ms"])
            times_ms += [recording["window"] * 10 + at for at in recording["delivered"]["at_ms"]]
        assert times_ms[0] > 1
        assert times_ms[1] - times_ms[0] == pytest.approx(8.9)


def test_a_silent_game_pauses_real_time_until_it_speaks(server):
    with session(server, clock="realtime", silence_s=0.3) as id, link(server, id, "loop") as game:
        paused = server.wait_for(id, "paused")
        assert paused.reason == "the game is silent"
        game.stimulate(0)
        eventually(lambda: server.client.get(id).windows > paused.windows)


def test_a_viewer_gets_history_frames_and_the_end(server):
    with session(server) as id, link(server, id, "loop") as game:
        game.step(0, scene={"text": "<b>early</b>"})
        with link(server, id, "watch") as viewer:
            assert viewer.hello["settings"]["game"] == "remote"
            assert "resume_key" not in viewer.hello
            assert viewer.receive()["frames"][0]["scene"] == {"text": "<b>early</b>"}
            viewer.stimulate(1, [8])
            assert viewer.until(lambda message: message["type"] == "error")["code"] == "read_only"
            game.step(1, event="hit")
            server.client.stop(id)
            *updates, end = viewer.drain(30)
    assert [frame["events"] for update in updates for frame in update["frames"]] == [["hit"]]
    assert updates[-1]["document"]["state"] == "finished"
    assert end == {"type": "end", "reason": "stopped"}


def test_late_events_that_land_in_one_window_all_count(server):
    settings = {"preset": "paper-hard", "clock": "realtime", "speed": 5, "silence_s": 60}
    with session(server, **settings) as id, link(server, id, "loop") as game:
        game.until(lambda message: message["window"] >= 3)
        for window, event in enumerate(["miss", "hit", "miss"]):
            game.stimulate(window, event=event)
        eventually(lambda: server.client.get(id).metrics.all.misses == 2)
        assert server.client.get(id).timing.refused_messages == 0


def test_a_game_that_waits_for_a_slow_window_is_not_silent(server):
    settings = {"clock": "realtime", "speed": 0.01, "silence_s": 0.5}
    with session(server, **settings) as id, link(server, id, "loop") as game:
        assert game.step(0)["window"] == 0
        assert server.client.get(id).timing.pauses == 0
