import json
from contextlib import closing

import neo
import numpy as np
import pynapple
import pynwb
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from nwbinspector import Importance, inspect_nwbfile, load_config

import dishloop
from dishloop.errors import DishloopError
from dishloop.messages import Pulses, Spikes
from dishloop.recording import open_recording, reader, spool
from dishloop.recording.nwb import write_nwb
from tests.recording.making import NANOSECONDS, frame, from_a_device, record, sql


def in_neo(file):
    with closing(neo.NWBIO(str(file))) as io:
        return [segment for block in io.read_all_blocks() for segment in block.segments]


def checked(file):
    """Put an NWB file through all four tools, and return what pynapple makes of it."""
    assert pynwb.validate(path=file) == []
    floor = Importance.BEST_PRACTICE_VIOLATION
    options = {"config": load_config("dandi"), "importance_threshold": floor, "skip_validate": True}
    assert list(inspect_nwbfile(file, **options)) == []
    in_neo(file)
    loaded = pynapple.load_file(str(file))
    return loaded.nwb, {key: loaded[key] for key in loaded}


def exported(path):
    write_nwb(path, path.with_suffix(".nwb"))
    return checked(path.with_suffix(".nwb"))


def test_a_simulated_session_arrives_whole_through_many_small_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 1)
    monkeypatch.setattr(spool, "BLOCK_ROWS", 1000)
    document = dishloop.run({"culture": "random", "seconds": 90, "seed": 2}, record=tmp_path / "a")
    file, data = exported(tmp_path / "a")
    with open_recording(tmp_path / "a") as recording:
        spikes, pulses, positions = recording.spikes(), recording.pulses(), recording.positions()
    assert len(spikes) > 3000
    (segment,) = in_neo(tmp_path / "a.nwb")
    assert (file.units["role"][8], file.units["x_um"][9], file.units["y_um"][9]) == (
        "sensory",
        200,
        200,
    )
    for channel in range(64):
        ours = spikes["time_s"][spikes["channel"] == channel]
        assert_array_equal(file.units["spike_times"][channel], ours)
        assert len(data["units"][channel]) == len(ours)
        assert_array_equal(segment.spiketrains[channel].rescale("s").magnitude, ours)
    assert_allclose(data["pulse_channels"].t, pulses["time_s"], atol=1e-9)
    assert_array_equal(data["pulse_channels"].d, pulses["channel"])
    assert_allclose(
        file.stimulus["pulse_amplitudes"].get_data_in_units(), pulses["amplitude"] / 1000
    )
    assert_array_equal(data["ball"].d[:, 1], positions["ball_y"])
    assert data["trials"].hits.sum() == document.metrics.all.hits > 0
    assert "SIMULATED" in file.subject.description
    assert json.loads(file.notes)["settings"] == document.settings


def test_the_papers_grid_with_its_even_and_simultaneous_pulses(tmp_path):
    settings = {"preset": "paper-easy", "culture": "random", "condition": "no-feedback", "seed": 1}
    scores = dishloop.run(settings, record=tmp_path / "a").metrics.all
    data = exported(tmp_path / "a")[1]
    with open_recording(tmp_path / "a") as recording:
        assert_allclose(data["pulse_channels"].t, recording.pulses()["time_s"])
        assert_allclose(data["events"].t, recording.events()["time_s"])
    assert (len(data["trials"]), data["trials"].hits.sum()) == (scores.rallies, scores.hits)


def test_a_device_session_keeps_its_clock_gaps_phases_and_notes(tmp_path):
    notes = {"species": "Human", "age_days": 42.5, "cell_line": "iPSC\0", "chip": "M/7"}
    file, data = exported(from_a_device(tmp_path / "a", notes=notes, label="é\0"))
    assert_allclose(data["units"][5].t, [0.03035, 0.03995])
    assert data["device_timestamps"].d[1] == NANOSECONDS + 10**7
    assert_allclose(data["invalid_times"].values, [[0.6, 0.62], [0.7, 0.71]])
    assert (data["pauses"].t[0], data["pauses"].d[0]) == (0.5, 2)
    assert list(file.epochs["condition"][:]) == ["stimulus", "silent"]
    assert json.loads(file.processing["behavior"]["scenes"].data[0])["=cmd"][0] == 10**30
    assert (file.subject.species, file.subject.age) == ("Homo sapiens", "P0D/")
    assert "42.5 days in vitro" in file.subject.description
    assert "simulated" not in f"{file.subject}{file.session_description}".lower()


@pytest.mark.parametrize("windows", [0, 2, 300])
def test_a_session_with_no_spike_and_no_rally_is_valid(tmp_path, windows):
    scene = {"ball": [0.5, 0.5], "paddle": 0.5}
    frames = [frame(n, delivered=Pulses([9], [0], [75]), scene=scene) for n in range(windows)]
    file, data = exported(record(tmp_path / "a", frames))
    assert file.units is file.trials is None
    assert_allclose(data["pulse_channels"].t if windows else [], np.arange(windows) / 100)


def test_a_clock_that_turns_from_integers_to_floats_keeps_both(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_BYTES", 1)
    frames = [frame(n, Spikes([0], [1]), timestamp=n if n < 9 else 9.5) for n in range(10)]
    path = record(tmp_path / "a", frames[:9], every=100)
    later = record(tmp_path / "b", frames[9:])
    sql(path, "INSERT INTO chunks VALUES (9, 1, ?)", sql(later, "SELECT frames FROM chunks")[0][0])
    assert list(exported(path)[1]["device_timestamps"].d) == [*range(9), 9.5]


def test_a_failed_export_spoils_nothing(tmp_path):
    path, out = record(tmp_path / "a", [frame(0)]), tmp_path / "a.nwb"
    with pytest.raises(DishloopError, match="the recording itself"):
        write_nwb(path, path)
    out.write_text("earlier")
    sql(path, "UPDATE chunks SET frames = x'00'")
    with pytest.raises(DishloopError, match="damaged"):
        write_nwb(path, out)
    assert (sorted(tmp_path.iterdir()), out.read_text()) == ([path, out], "earlier")


def test_the_download_is_valid(server, tmp_path):
    id = server.client.start({"culture": "random", "clock": "lockstep", "seconds": 20}).id
    server.wait_for(id, "finished")
    (tmp_path / "a.nwb").write_bytes(server.client.nwb(id))
    file, data = checked(tmp_path / "a.nwb")
    assert (file.session_id, len(data["wall_clock"])) == (id, 2000)


@pytest.mark.parametrize(
    ("named", "species"),
    [
        ("human iPSC", "NCBITaxon_32644"),
        ("Rat cortex", "NCBITaxon_32644"),
        (" MACACA  mulatta", "Macaca mulatta"),
        ("NCBI:txid9544", "NCBITaxon_9544"),
    ],
)
def test_a_species_is_a_known_one_or_unidentified(tmp_path, named, species):
    file, _ = exported(from_a_device(tmp_path / "a", notes={"species": named}))
    assert file.subject.species.endswith(species) and named in file.subject.description


def test_neo_reads_times_and_currents_in_their_units(tmp_path):
    pulse = Pulses([9], [0.5], [1.5])
    frames = [frame(n, delivered=pulse, late_ms=2.0) for n in range(5)]
    exported(record(tmp_path / "a", frames, rig="cl1"))
    found = {signal.name: signal for signal in in_neo(tmp_path / "a.nwb")[0].analogsignals}
    assert_allclose(found["pulse_amplitudes"].rescale("uA").magnitude, 1.5)
    assert_allclose(found["lateness"].rescale("ms").magnitude, 2)
