"""The network on each task and rig, on a server, and as a user's own Brian2 network."""

import subprocess
from pathlib import Path

import pytest

import dishloop
from dishloop import Loop, Settings
from dishloop_clients.api import ServerError
from dishloop_server.stepping.slowness import Slowness
from tests.serving import DISHLOOP

EXAMPLE = Path(__file__).parents[2] / "examples" / "brian2_culture.py"


def frames_of(given):
    frames, settings = [], Settings.parse({"culture": "spiking", "seed": 1} | given)
    Loop(settings).play(settings.make_task(), on_frame=frames.append)
    return frames


@pytest.mark.parametrize(
    "given",
    [
        *({"task": task} for task in ("cartpole", "respond", "sweep", "gym")),
        *({"rig": rig, "tissue": "cortical"} for rig in ("cl1", "maxone")),
        *({"preset": preset} for preset in ("organoid", "paper-easy")),
    ],
    ids=str,
)
def test_its_spikes_follow_the_pulses_of_every_task_and_rig(given):
    given = given | {"seconds": 20}
    pulsed, rest = (frames_of(given | more) for more in ({}, {"tissue": {"threshold": 1e6}}))
    assert all(any(frame.spikes.channel for frame in each) for each in (pulsed, rest))
    assert [frame.spikes for frame in pulsed] != [frame.spikes for frame in rest]


@pytest.mark.parametrize("neurons", [1000, 5000], ids=["on the event loop", "in a thread"])
def test_a_served_session_is_the_same_one_and_its_dish_is_saved(server, neurons):
    given = {"culture": {"kind": "spiking", "neurons": neurons}, "seconds": 7, "seed": 1}
    id = server.wait_for(server.client.start(given | {"clock": "lockstep"}).id, "finished").id
    with server.recording(id) as recording:
        served = [(frame.spikes.channel, frame.mind, frame.learned) for frame in recording.frames()]
    expected = [(list(f.spikes.channel), f.mind, f.learned) for f in frames_of(given)]
    assert [(list(channels), *rest) for channels, *rest in served] == expected
    server.wait_for(server.client.start(given | {"start_from": id, "seconds": 0.1}).id, "finished")


def test_a_large_network_never_steps_on_a_servers_event_loop():
    for neurons, in_thread in ((1000, False), (5000, True)):
        culture = Loop({"culture": {"kind": "spiking", "neurons": neurons}}).culture
        slowness = Slowness(lambda: 0, True, culture.slow)
        slowness.timed(str, "a quick step")
        assert slowness.needs_thread == in_thread


@pytest.mark.verify
@pytest.mark.timeout(600)
def test_a_server_refuses_more_synapses_than_its_limit(server):
    largest = {"culture": {"kind": "spiking", "neurons": 200_000}, "game": "remote"}
    ids = [server.client.start(largest).id for _ in range(5)]
    with pytest.raises(ServerError, match="100,000,000 synapses in all"):
        server.client.start({"culture": "spiking"})
    ids.append(server.client.start({"game": "remote"}).id)
    for id in ids:
        server.client.stop(id)
    saved = server.client.upload_culture(server.client.download_culture(ids[0]))
    server.client.stop(server.client.start(largest | {"start_from": saved}).id)


@pytest.mark.brian2
@pytest.mark.timeout(900)
def test_the_example_of_a_brian2_network_is_a_culture_that_answers_its_pulses():
    culture = f"{EXAMPLE}:Brian2Culture"
    done = subprocess.run([*DISHLOOP, "cultures", "check", culture], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr

    def spikes_on_pulsed_electrodes(**more):
        frames = frames_of({"culture": culture, "seconds": 5} | more)
        return sum(len({*f.spikes.channel} & {*f.delivered.channel}) for f in frames)

    assert spikes_on_pulsed_electrodes() > 2 * spikes_on_pulsed_electrodes(code={"amplitude": 1})
    assert dishloop.run({"culture": culture, "seconds": 1}).state == "finished"
