"""The network on each task and rig, on a server, and as a user's own Brian2 network."""

import asyncio
import subprocess
from pathlib import Path

import pytest

import dishloop
from dishloop import Loop, Settings
from dishloop_clients.api import ServerError
from dishloop_server.store import SessionStore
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
    tissues = ({"kind": given.get("tissue", "quiet"), "threshold": each} for each in (None, 1e6))
    pulsed, rest = (frames_of(given | {"seconds": 20, "tissue": tissue}) for tissue in tissues)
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


@pytest.mark.parametrize(("neurons", "in_thread"), [(1000, False), (5000, True)])
def test_a_large_network_never_steps_on_a_servers_event_loop(neurons, in_thread, tmp_path):
    async def first_window_is_in_a_thread():
        store = SessionStore(tmp_path)
        culture = {"kind": "spiking", "neurons": neurons}
        session = await store.create(Settings(culture=culture, clock="lockstep"))
        found = session.stepper.threaded_step is not None
        await store.close()
        return found

    assert asyncio.run(first_window_is_in_a_thread()) == in_thread


@pytest.mark.verify
@pytest.mark.timeout(600)
def test_a_server_refuses_more_networks_than_its_limit(server):
    largest = {"culture": {"kind": "spiking", "neurons": 200_000}, "game": "remote"}
    ids = [server.client.start(largest).id for _ in range(6)]
    with pytest.raises(ServerError, match="2 GiB in all"):
        server.client.start(largest)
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
