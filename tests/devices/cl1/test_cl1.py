"""The CL1 driver and the data source, against cl-sdk's simulator."""

import json
import math
import os
import re
import statistics
import subprocess
import sys
from unittest.mock import Mock

import pytest

from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.loop import make_tissue
from dishloop.mea.safety import Guard
from dishloop.messages import NO_PULSES, Pulses
from dishloop.presets import RIGS
from dishloop_clients.devices import Window, check_rig
from dishloop_clients.devices.agreement import agree, complete
from dishloop_clients.devices.cl1 import CL1Rig, import_sdk, open_cl1
from tests.devices.rigs import (
    EXAMPLES,
    FOUR_MINUTES,
    finish,
    frames,
    hello,
    refusal,
    running,
    start,
)
from tests.serving import eventually

pytestmark = [pytest.mark.cl_sdk, pytest.mark.timeout(600)]

# In accelerated time the SDK gives a tick 0.1 s, which a busy machine cannot promise.
PATIENT_SDK = """
import runpy, sys
from cl._sim._data_buffer import SharedDataBuffer as Buffer
wait = Buffer.wait_for_timestamp
Buffer.wait_for_timestamp = lambda self, target, timeout_seconds: wait(self, target, 60)
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""

REFLEX = """
from dishloop.messages import NO_SPIKES, Spikes

class Reflex:
    def __init__(self, settings, electrodes, rng):
        self.electrodes, self.spikes = electrodes, NO_SPIKES

    def step(self, pulses):
        for channel in pulses.channel:
            side = channel in self.electrodes.sensory[4:]
            self.spikes = Spikes([self.electrodes.motor[side][0]], [8.0])
        return self.spikes
"""


@pytest.fixture
def reflex(tmp_path):
    """The environment for a plug-in culture that moves toward the side last stimulated."""
    (tmp_path / "reflex.py").write_text(REFLEX)
    (package := tmp_path / "reflex-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: reflex\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[dishloop.cultures]\nreflex = reflex:Reflex\n")
    paths = [str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])]
    return on_our_source(culture="reflex") | {"PYTHONPATH": os.pathsep.join(paths)}


@pytest.fixture(autouse=True)
def plain_simulator(monkeypatch):
    monkeypatch.setenv("CL_SDK_VISUALISATION", "0")
    for name in ("CL_SDK_ACCELERATED_TIME", "CL_SDK_DATA_SOURCE"):
        monkeypatch.delenv(name, raising=False)


def on_our_source(**settings):
    return os.environ | {
        "CL_SDK_DATA_SOURCE": "dishloop_clients.devices.cl_source:CultureSource",
        "CL_SDK_DATA_SOURCE_CONFIG": json.dumps(settings),
    }


def late_hit_rate(culture, seeds):
    hits = misses = 0
    for seed in seeds:
        done = subprocess.run(
            [sys.executable, "-c", PATIENT_SDK, EXAMPLES / "cl1_pong.py", "--seconds", "240"],
            env=on_our_source(culture=culture, seed=seed) | {"CL_SDK_ACCELERATED_TIME": "1"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        score = re.search(r"late: (\d+) hits, (\d+) misses", done.stdout)
        hits, misses = hits + int(score[1]), misses + int(score[2])
    return hits / (hits + misses)


def test_a_pong_written_only_against_the_sdk_learns_on_our_source():
    assert not re.search(r"^(from|import) dishloop", (EXAMPLES / "cl1_pong.py").read_text(), re.M)
    assert late_hit_rate("intentional", range(3)) > 0.75
    assert late_hit_rate("random", [0]) < 0.65


@pytest.mark.parametrize(
    ("block", "kind"), [(5, "spontaneous"), (250, "spiking"), (1024, "spontaneous")]
)
def test_the_source_is_the_same_culture_one_window_later(block, kind):
    from dishloop_clients.devices.cl_source import CultureSource

    given = {"culture": kind, "seed": 3}
    source, culture = CultureSource(**given), make_tissue(Settings.parse(given | {"rig": "cl1"}))
    expected = []
    for window in range(199):
        pulses = Pulses([9], [2.0], [1.5]) if window % 7 == 0 else NO_PULSES
        for channel in pulses.channel:
            stim = (250 * window + 50, channel, None, (160, 160), (-1.5, 1.5))
            source.on_stim(import_sdk().sim.DataSourceStim(*stim))
        spikes = culture.step(pulses)
        expected += [
            (250 * (window + 1) + int(25 * at_ms), channel)
            for channel, at_ms in zip(spikes.channel, spikes.at_ms, strict=True)
        ]
    found = [
        (spike.timestamp, spike.channel)
        for first in range(0, 50_000, block)
        for spike in source.read(first, min(block, 50_000 - first)).spikes
    ]
    assert expected and sorted(found) == sorted(expected)


def test_the_source_names_a_bad_setting_and_a_layout_that_does_not_match(caplog):
    from dishloop_clients.devices.cl_source import CultureSource

    with pytest.raises(DishloopError, match="cultur: no such setting"):
        CultureSource(cultur="random")
    CultureSource(culture="random").on_stim(import_sdk().sim.DataSourceStim(0, 30))
    assert "Channel 30 was stimulated" in caplog.text


def test_the_driver_closes_the_loop_against_our_source(server, reflex):
    """The paddle keeps up with the ball only if both pulses and spikes get through."""
    court = {"paddle_px": 20, "paddle_px_per_s": 300}
    id, url = start(server, rig="cl1", condition="no-feedback", seconds=10, court=court, seed=4)
    with running("device", "cl1", url, "--max-late-ms", 10_000, "--json", env=reflex) as driver:
        output, warnings = driver.communicate(timeout=500)
    tally = json.loads(output)
    assert "is the simulator" in warnings and server.client.get(id).source == "simulation"
    seen = [frame for frame in frames(server, id) if not frame.lost]
    balls, paddles = zip(*((f.scene["ball"][1], f.scene["paddle"]) for f in seen), strict=True)
    assert statistics.correlation(balls, paddles) > 0.7
    amplitudes = [size for frame in seen for size in frame.delivered.amplitude or ()]
    assert set(amplitudes) == {1} and len(amplitudes) > 0.9 * tally["delivered_pulses"]
    assert {frame.timestamp - 250 * frame.window for frame in seen} == {seen[0].timestamp}
    assert server.client.get(id).device["timestamp_hz"] == 25_000


@pytest.mark.verify
def test_intentional_learns_through_the_driver_and_the_simulator_in_real_time(server):
    id, url = start(server, rig="cl1", **FOUR_MINUTES)
    with running("device", "cl1", url, env=on_our_source(seed=1)) as driver:
        print(finish(driver, 550), late := server.client.get(id).metrics.late)
    assert late.hit_rate > 0.8


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"rig": "cl1", "clock": "lockstep"}, "cannot run in lockstep"),
        ({}, "the device's is uA"),
        ({"rig": "cl1", "array": {"excluded": [], "sensory": [0, 4, 9]}}, "excludes"),
    ],
)
def test_the_driver_refuses_a_session_that_does_not_fit(server, settings, cause):
    id, url = start(server, **settings)
    assert cause in refusal("device", "cl1", url)
    assert server.client.stop(id).windows == 0


def test_the_driver_refuses_accelerated_time(monkeypatch):
    monkeypatch.setenv("CL_SDK_ACCELERATED_TIME", "1")
    with pytest.raises(DishloopError, match="keeps real time"), open_cl1():
        pass


def test_the_driver_conforms():
    with open_cl1() as rig:
        findings = check_rig(rig, {"rig": "cl1"}, stimulate=True)
    passed = {finding.check for finding in findings if finding.passed}
    # The simulator's pace, and so the other checks, depend on how busy the machine is.
    assert passed >= {"declaration", "session", "spikes", "pulses"}, findings


@pytest.mark.parametrize(("polarity", "sign"), [("negative-first", -1), ("positive-first", 1)])
def test_pulses_are_balanced_and_reported_as_the_sdk_logged_them(polarity, sign):
    cl = import_sdk()
    with cl.open() as neurons:
        spy = Mock(wraps=neurons)
        rig = CL1Rig(cl, spy)
        greeting = hello(rig="cl1", waveform={"phase_us": 240, "polarity": polarity})
        rig.open(agree(greeting, complete(rig.declaration)))
        start_ms = rig.now_ms()
        rig.deliver(Pulses([9, 9, 10], [0, 0, 0], [2.5, 1.5, 0.5]))
        done_ms = rig.now_ms() + 20
        eventually(lambda: rig.now_ms() > done_ms)
        window = Window(0, start_ms, done_ms - start_ms, NO_PULSES)
        rig.spikes(window)
        delivered = rig.delivered(window)
    assert spy.stim.call_args.args[0] == 10
    assert repr(spy.stim.call_args.args[1]) == repr(cl.StimDesign(240, sign / 2, 240, -sign / 2))
    logged = sorted(zip(delivered.channel, delivered.at_ms, delivered.amplitude, strict=True))
    assert [(channel, size) for channel, _, size in logged] == [(9, 2.5), (9, 1.5), (10, 0.5)]
    assert logged[1][1] - logged[0][1] >= 4.99


def test_the_profile_keeps_to_what_the_sdk_accepts():
    cl, profile = import_sdk(), RIGS["cl1"]
    strongest, charge = profile["array"]["max_amplitude"], profile["limits"]["max_charge"]
    longest_us = int(1000 * charge / strongest)
    cl.StimDesign(longest_us, -strongest, longest_us, strongest)
    for phase_us, current in ((longest_us + 20, strongest), (20, strongest + 0.01), (30, 1)):
        with pytest.raises(ValueError):
            cl.StimDesign(phase_us, -current, phase_us, current)


def test_every_pulse_and_rate_that_we_accept_the_sdk_accepts():
    cl, at_the_limit = import_sdk(), 0
    for phase_us in range(20, 3000, 10):
        given = {"rig": "cl1", "game": "remote", "condition": "silent", "culture": "device"}
        try:
            settings = Settings.parse(given | {"waveform": {"phase_us": phase_us}})
        except DishloopError:
            assert phase_us % 20 or 2 * phase_us + 80 > 5000
            continue
        guard, limit = Guard(settings.array, settings.limits, settings.waveform), 3000 / phase_us
        near = (math.nextafter(limit, 0), limit, math.nextafter(limit, 9), round(limit, 2), 3)
        for current in (current for current in near if not guard.amplitude_fault(current)):
            design = cl.StimDesign(phase_us, -current, phase_us, current)
            assert design.duration_us + 80 <= 1e6 / settings.limits.max_channel_rate_hz
            at_the_limit += current == limit
    assert at_the_limit > 60
