"""Which session a driver joins, and what that session then says of its spikes."""

import shutil
import threading
from pathlib import Path

import pynwb
import pytest

from dishloop.errors import DishloopError
from dishloop.recording import open_recording
from dishloop.recording.report import render_report
from dishloop_clients.devices import claim, drive
from tests.devices.rigs import Tissue, finish, running, start
from tests.recording.making import sql
from tests.server.peers import rig
from tests.serving import eventually, serve

NOTES = {"species": "human", "cell_line": "WTC-11"}


def described(server, id, tmp_path):
    """Return the words of the NWB file, its species, and the report."""
    (file := tmp_path / f"{id}.nwb").write_bytes(server.client.nwb(id))
    with pynwb.NWBHDF5IO(file) as io:
        nwb = io.read()
        words = [nwb.session_description, nwb.subject.description, nwb.electrodes["location"][0]]
        species = nwb.subject.species
    with server.recording(id) as recording:
        return " ".join(words), species, render_report(recording.path)


@pytest.mark.parametrize(
    ("declared", "said", "species"),
    [
        ({"name": "bench"}, "living tissue on a device (bench)", "Homo sapiens"),
        ({"name": "toy", "simulated": True}, "SIMULATED culture (toy)", "NCBITaxon_32630"),
        ({"name": "sdk", "source": "simulation"}, "SIMULATED culture (sdk)", "NCBITaxon_32630"),
        ({"source": "person"}, "a PERSON", "Homo sapiens"),
    ],
)
def test_the_exports_say_where_the_spikes_came_from(server, tmp_path, declared, said, species):
    id, _ = start(server, clock="lockstep", notes=NOTES)
    with rig(server, id, **declared) as device:
        device.record(device.receive()["window"], [3], [1])
        device.receive()
    server.wait_for(id, "paused")
    with rig(server, id, name="latecomer", unit="uA") as refused:
        assert refused.receive()["code"] == "device_mismatch"
    server.client.stop(id)
    words, exported, report = described(server, id, tmp_path)
    assert said in words and said in report and exported.endswith(species)
    assert ("in vitro" in words) == ("WTC-11" in words) == ("tissue" in said)
    assert "stopped early, after 0.01 s of 1,200 s" in words and "stopped early" in report


def test_replayed_spikes_are_named_by_their_file(server, tmp_path):
    (file := tmp_path / "dish 7.csv").write_text("time_s,channel\n0.001,3\n")
    id, url = start(server, clock="lockstep", seconds=0.1)
    with running("device", "replay", url, file) as driver:
        finish(driver)
    words, _, report = described(server, id, tmp_path)
    assert server.client.get(id).source == "replay"
    assert "REPLAYED from dish 7.csv" in words and "REPLAYED from dish 7.csv" in report
    assert "simulated" not in words.lower()


def test_a_driver_that_is_given_a_server_never_takes_another_devices_session(tmp_path):
    with serve(tmp_path) as server:
        waiting, _ = start(server, clock="lockstep", seconds=0.1)
        persons, _ = start(server, clock="lockstep")
        with rig(server, persons, source="person") as person:
            person.receive()
        server.wait_for(persons, "paused")
        with running("device", "mock", server.url, "--culture", "random") as mock:
            finish(mock)
        assert server.client.get(waiting).state == "finished"
        assert server.client.get(persons).windows == 0

        own, _ = start(server, seconds=0.5)
        tissue = Tissue(name="crashes once")
        tissue.spikes = lambda window: 1 / 0
        with pytest.raises(ZeroDivisionError):
            drive(tissue, server.url)
        server.wait_for(own, "paused")
        assert drive(Tissue(name="crashes once"), server.url).reason == "finished"


def test_a_rig_takes_one_session_at_a_time_before_any_server_is_asked(server, monkeypatch):
    monkeypatch.setattr(claim, "WAIT_S", 0.1)
    first, second = Tissue(name="shared"), Tissue(name="shared")
    id, url = start(server)
    driver = threading.Thread(target=drive, args=(first, url))
    driver.start()
    try:
        eventually(lambda: first.pulses)
        with pytest.raises(DishloopError, match="Another driver on this computer"):
            drive(second, server.client.session_url("another"))
    finally:
        server.client.stop(id)
        driver.join()
    assert second.calls == []


@pytest.mark.parametrize(
    ("device", "source"),
    [
        ('{"name": "rig 2"}', "tissue"),
        ('{"name": "CL1 simulator"}', "simulation"),
        ('{"name": "mock: random", "simulated": true}', "simulation"),
        ('{"name": "replay: a.csv", "simulated": true}', "replay"),
        ('{"name": "A person at the viewer"}', "person"),
        ("null", None),
    ],
)
def test_a_recording_of_the_first_release_gets_its_source(tmp_path, device, source):
    path = shutil.copy(Path(__file__).parents[1] / "data" / "format_1_device.dishloop", tmp_path)
    sql(path, "UPDATE document SET json = json_set(json, '$.device', json(?))", device)
    with open_recording(path) as recording:
        assert recording.document.source == source
