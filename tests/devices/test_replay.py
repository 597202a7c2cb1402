"""Replaying recorded spikes."""

from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dishloop.errors import DishloopError
from dishloop.messages import NO_PULSES
from dishloop_clients.devices import Window, drive
from dishloop_clients.devices.agreement import agree
from dishloop_clients.devices.spike_file_rig import SpikeFileRig
from dishloop_clients.devices.spike_files import SpikeTrains, read_spikes
from tests.devices.rigs import finish, frames, hello, running, start

HELLO = hello()
EXPECTED = [(0.0005, "7"), (0.03, "12"), (1.25, "7")]


def listed(trains):
    return [(t, trains.labels[i]) for t, i in zip(trains.times_s, trains.trains, strict=True)]


def read(tmp_path, content, **options):
    path = tmp_path / "spikes.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_spikes(path, **options)


def played(trains, windows, **options):
    rig = SpikeFileRig(trains, **options)
    rig.open(agree(HELLO, rig.declaration))
    return [
        (number, channel, at_ms)
        for number in range(windows)
        for spikes in [rig.spikes(Window(number, 0, 10, NO_PULSES))]
        for channel, at_ms in zip(spikes.channel, spikes.at_ms, strict=True)
    ]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("time_s,channel\n0.0005,7\n0.03,12\n1.25,7\n", {}),
        ("\ufefftime_s,channel\r\n0.0005,7\r\n\r\n0.03,12\r\n1.25,7\r\n,\r\n", {}),
        ("Day 30\n\nElectrode;Time (ms);µV\n07;1250;-31\n12.0;30;-20\n 7 ;.5;-44", {}),
        ('"", "Spike Time [µs]", "ch"\n1, 5e2, 7\n2, 30000, 12\n3, 1250000, 7\n', {}),
        ("# time_s,channel\n5.0e-04,7.0e+00\n3.0e-02,1.2e+01\n1.25e+00,7.0e+00\n", {}),
        ("time_s;channel\n1.250;7\n0.030;12\n0.0005;7\n", {}),
        ("time\tchannel\n0.5\t7\n30\t12\n1250\t7\n", {"time_unit": "ms"}),
        ("time_s;channel\n0,0005;7\n0,03;12\n1,250;7\n", {"decimal": "comma"}),
    ],
)
def test_a_file_as_people_save_it_gives_the_same_spikes(tmp_path, content, options):
    assert listed(read(tmp_path, content, **options)) == EXPECTED


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("time,channel\n1,7\n", {}, "--time-unit"),
        ("time_ms,channel\n1,7\n", {"time_unit": "s"}, "are in ms, but"),
        ("time (samples),channel\n1,7\n", {"time_unit": "s"}, "not in 'samples'"),
        ("time_s;channel\n1,250;7\n", {}, "line 2.*--decimal comma"),
        ("time_ms;channel\n1.250;7\n", {"decimal": "comma"}, "line 2.*has a point"),
        ("time_s,channel\n1,25,7\n", {}, "line 2: it has 3 values"),
        ("time_s,channel\n1,7\nnan,7\n", {}, "line 3.*'nan'"),
        ("time_s,channel\n-1,7\n", {}, "line 2.*'-1'"),
        ("time_s,channel\n1e30,7\n", {}, "1e\\+30 s"),
        ("time_s,channel\n1,\n", {}, "line 2: the channel ''"),
        ("channel,time_s\n#N/A,1\n", {}, "line 2: the channel '#N/A'"),
        ("time_s,channel\n1,7\n2,7.5\n", {}, "line 3: the channel '7.5'"),
        ("time_ms;channel\n5;7\n1.250;7\n", {}, "line 3.*ambiguous"),
        ('time_s,channel\n1,"7\n2,8\n', {}, "not valid CSV"),
        ("time_s,time_ms,channel\n1,1000,7\n", {}, "one time column"),
        ("0.5,7\n", {}, "needs a header"),
        ("time_s,channel\n", {}, "no spikes"),
        ("time_s,channel\n1,7\n".encode("utf-16"), {}, "UTF-8"),
        pytest.param("x" * 100_000, {}, "line over the limit", id="one long line"),
    ],
)
def test_an_ambiguous_or_broken_file_is_refused_with_its_cause(tmp_path, content, options, cause):
    with pytest.raises(DishloopError, match=cause):
        read(tmp_path, content, **options)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9999), st.integers(0, 63)), min_size=1))
def test_every_spike_is_played_once_in_its_own_window(samples):
    """Sample numbers at 20 kHz often fall on the very edge of a window."""
    times_s = [sample / 20_000 for sample, _ in samples]
    trains = SpikeTrains.of("file", list(map(str, range(64))), times_s, [c for _, c in samples])
    expected = [(sample // 200, channel, sample % 200 / 20) for sample, channel in samples]
    assert sorted(played(trains, 60)) == sorted(expected)


def test_a_recording_can_start_late_and_loop(tmp_path):
    trains = read(tmp_path, "time_ms,channel\n5,1\n101,2\n115,3\n")
    assert played(trains, 4, from_s=0.1) == [(0, 2, 1), (1, 3, 5)]
    assert played(trains, 4, from_s=0.1, loop=True) == [(0, 2, 1), (1, 3, 5), (2, 2, 1), (3, 3, 5)]
    with pytest.raises(DishloopError, match="--from-s"):
        SpikeFileRig(trains, from_s=1)


@pytest.mark.parametrize("labels", [("A1", "A2", "B1"), ("9", "64", "100")])
def test_channels_that_the_array_lacks_are_refused_or_dealt_to_the_motor_regions(labels):
    trains = SpikeTrains.of("file", labels, [0.001, 0.002, 0.003], [0, 1, 2])
    with pytest.raises(DishloopError, match="--to-motor"):
        played(trains, 1)
    lower, higher = HELLO.array["motor"]
    assert [spike[1] for spike in played(trains, 1, to_motor=True)] == [
        lower[0],
        higher[0],
        lower[1],
    ]


def write_nwb(path, units, with_electrodes):
    from pynwb import NWBHDF5IO, NWBFile

    file = NWBFile("sorted spikes", "id", datetime.now(UTC))
    probe = file.create_device("array")
    group = file.create_electrode_group("all", "all", "dish", probe)
    for id in (12, 7):
        file.add_electrode(id=id, group=group, location="dish")
    for id, times_s, electrodes in units:
        file.add_unit(
            id=id, spike_times=times_s, **{"electrodes": electrodes} if with_electrodes else {}
        )
    with NWBHDF5IO(path, "w") as io:
        io.write(file)
    return path


def test_nwb_units_play_on_their_first_electrode_or_their_own_id(tmp_path):
    sorted_units = [(0, [0.0005], [1, 0]), (1, [0.03], [0]), (2, [1.25], [1])]
    assert listed(read_spikes(write_nwb(tmp_path / "a.nwb", sorted_units, True))) == EXPECTED
    bare_units = [(7, [0.0005, 1.25], None), (12, [0.03], None)]
    assert listed(read_spikes(write_nwb(tmp_path / "b.nwb", bare_units, False))) == EXPECTED


def test_a_file_that_is_no_nwb_recording_says_so(tmp_path):
    with pytest.raises(DishloopError, match="no spike times"):
        read_spikes(write_nwb(tmp_path / "empty.nwb", [], False))
    (tmp_path / "text.nwb").write_text("time_s,channel")
    with pytest.raises(DishloopError, match="cannot be read as NWB"):
        read_spikes(tmp_path / "text.nwb")


def test_spikes_keep_their_times_through_a_session_its_export_and_another(server, tmp_path):
    (tmp_path / "a.csv").write_text("time_ms,channel\n0.05,3\n0.35,3\n9.95,40\n30,63\n")
    first, url = start(server, clock="lockstep", seconds=0.05)
    with running("device", "replay", url, tmp_path / "a.csv") as replay:
        finish(replay)
    (tmp_path / "a.nwb").write_bytes(server.client.nwb(first))
    second, url = start(server, clock="lockstep", seconds=0.05)
    drive(SpikeFileRig(read_spikes(tmp_path / "a.nwb")), url)
    for id in (first, second):
        assert [
            (frame.window, *spike)
            for frame in frames(server, id)
            for spike in zip(frame.spikes.channel, frame.spikes.at_ms, strict=True)
        ] == [(0, 3, 0.05), (0, 3, 0.35), (0, 40, 9.95), (3, 63, 0)]
