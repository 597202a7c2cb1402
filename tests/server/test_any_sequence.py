"""Whatever games, devices and the server do, a log at the device finds nothing unsafe or lost."""

import csv
import tempfile
from collections import Counter
from itertools import pairwise
from pathlib import Path

import h5py
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    precondition,
    rule,
    run_state_machine_as_test,
)

from dishloop.recording import open_recording
from dishloop.recording.csv import write_csv
from dishloop.recording.nwb import write_nwb
from tests.server.simulation import STEP, TRIP_MS, Device, Game, World

MAX_LATE_MS, TOTAL_RATE = 25, 900
SETTINGS = {
    "silence_s": 0.4,
    "grace_s": 3600,
    "max_late_ms": MAX_LATE_MS,
    "limits": {"max_total_rate_hz": TOTAL_RATE},
    "court": {"ball_px_per_s": 3000},
    "feedback": {"noise_ms": 150, "noise_rate_hz": 100, "rest_ms": 50},
}
RIG = {"type": "device", "name": "rig", "unit": "mV", "max_amplitude": 150}
MOCK = {"type": "device", "name": "mock", "simulated": True}
BAD = [
    None,  # A binary frame.
    "{",
    {key: value for key, value in RIG.items() if key != "type"},
    RIG | {"type": "Device"},
    RIG | {"unit": "uA", "max_amplitude": 3},
    RIG | {"max_amplitude": None},
    RIG | {"max_total_rate_hz": 10},
    MOCK | {"source": "tissue"},
    {"type": "recording", "window": 0, "spikes": {"channel": [], "at_ms": []}},
]
durations_ms = st.sampled_from([3, 20, 40, 120, 300, 700, 2500])
afterwards_ms = st.sampled_from([0, 2, 15, 60, 250])


class Lab(RuleBasedStateMachine):
    seen = Counter()

    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "a.dishloop")
        self.world = self.game = self.device = None

    @initialize(
        clock=st.sampled_from(["realtime"] * 4 + ["lockstep"]),
        game=st.sampled_from(["remote", "remote", "hosted"]),
        own=st.sampled_from([RIG, RIG, MOCK]),
        lag_ms=st.sampled_from([0, 4, 45]),
        reports=st.sampled_from([True, True, False]),
        at_once=st.sampled_from([True, True, True, False]),
    )
    def begin(self, clock, game, own, lag_ms, reports, at_once):
        self.world = World(self.path, clock=clock, game=game, **SETTINGS)
        self.own, self.habits, self.devices = own, (lag_ms, reports), []
        if at_once:
            if game == "remote":
                self.a_game_connects(False, 0)
            self.the_device_connects(0, False, 100)

    def connect(self, first, after_ms, key=None):
        self.devices.append(Device(self.world, first, after_ms, *self.habits, key))
        return self.devices[-1]

    @rule(after_ms=st.sampled_from([0, 0, 30, 600]), resumes=st.booleans(), ms=afterwards_ms)
    def the_device_connects(self, after_ms, resumes, ms):
        key = self.device.hello["resume_key"] if resumes and self.device else None
        device = self.connect(self.own, after_ms, key)
        self.world.run(ms + 3)
        self.device = device if device.hello else self.device

    @rule(first=st.sampled_from([*BAD, RIG, MOCK]), after_ms=st.sampled_from([0, 600]))
    def any_device_connects(self, first, after_ms):
        self.connect(first, after_ms)
        self.world.run(5)

    @precondition(lambda self: self.device)
    @rule(first=st.sampled_from([RIG, MOCK]), ms=afterwards_ms)
    def any_device_comes_while_the_device_is_away(self, first, ms):
        self.device.drop(silently=False)
        self.world.run(5)
        stranger = self.connect(first, 0)
        self.world.run(30)
        stranger.drop(silently=False)
        self.world.run(5)
        self.the_device_connects(0, True, ms)

    @precondition(lambda self: self.world.session.game)
    @rule(resumes=st.booleans(), ms=afterwards_ms)
    def a_game_connects(self, resumes, ms):
        game = Game(self.world, self.game.hello["resume_key"] if resumes and self.game else None)
        self.world.run(ms + 3)
        self.game = game if game.hello else self.game

    @precondition(lambda self: self.game)
    @rule(
        event=st.sampled_from([None, "hit", "miss"]),
        extra=st.sampled_from([None, None, (63, 1, 75), (10, 1, 151), (8, 9.9, 75)]),
        ms=afterwards_ms,
    )
    def the_game_plays(self, event, extra, ms):
        self.game.next_event, self.game.extra = event, extra
        self.world.run(ms)

    @rule(who=st.sampled_from(["game", "device"]), ms=durations_ms, skips=st.booleans())
    def a_peer_stalls(self, who, ms, skips):
        if peer := getattr(self, who):
            peer.stalled_until, peer.skips_backlog = self.world.ms + ms, skips
        self.world.run(ms // 2)

    @rule(who=st.sampled_from(["game", "device"]), silently=st.booleans(), ms=afterwards_ms)
    def a_peer_drops_and_resumes(self, who, silently, ms):
        if peer := getattr(self, who):
            peer.drop(silently)
            self.world.run(ms)
            self.a_game_connects(True, 60) if who == "game" else self.the_device_connects(
                0, True, 60
            )

    @precondition(lambda self: self.device)
    @rule(skip=st.sampled_from([0, 1, 7]), jump=st.sampled_from([0, 0, 900]), ms=afterwards_ms)
    def the_device_skips(self, skip, jump, ms):
        self.device.skip, self.device.jump = skip, jump
        self.world.run(ms)

    @rule(ms=durations_ms, afterwards=afterwards_ms, timers_first=st.booleans())
    def the_server_stalls(self, ms, afterwards, timers_first):
        self.world.stalled_until = self.world.ms + ms
        self.world.run(ms + afterwards, timers_first)

    @rule(ms=durations_ms)
    def time_passes(self, ms):
        self.world.run(ms)

    def teardown(self):
        with self.folder:
            if self.world:
                self.world.end()
                self.check()

    def check(self):
        with open_recording(self.path) as recording:
            document, recorded = recording.document, recording.pulses()
        assert document.reason == "stopped"
        pulsed = [device for device in self.devices if device.messages_ms]
        self.check_declarations(pulsed, document)
        log = sorted(pulse for device in pulsed for pulse in device.received)
        self.check_limits(log, on_hardware=bool(pulsed) and pulsed[0].first == RIG)
        if document.settings["clock"] == "realtime":
            for device in pulsed:
                self.check_none_is_stale(device)
        from_the_game = [amplitude for *_, amplitude in log if amplitude < 75]
        assert len(set(from_the_game)) == len(from_the_game), "a pulse came twice"
        fired = Counter((channel, amplitude) for _, _, channel, _, amplitude in log)
        self.check_exports(fired, recorded)
        self.seen.update(
            pulses=len(log),
            unconfirmed=int(recorded["unconfirmed"].sum()),
            stale=document.timing.stale_pulses,
            stalls=document.timing.stalls,
            lost=document.timing.lost_windows,
            resumed=len(pulsed) > 1,
            refused=sum(device.declared_ms is not None for device in self.devices) - len(pulsed),
        )

    def check_declarations(self, pulsed, document):
        for device in pulsed:
            assert device.first == pulsed[0].first and device.first in (RIG, MOCK)
            assert device.messages_ms[0] > device.declared_ms
            assert document.source == ("tissue" if device.first == RIG else "simulation")

    def check_limits(self, log, on_hardware):
        assert all(8 <= channel < 16 and 0 < size <= 150 for _, _, channel, _, size in log)
        if on_hardware:
            fired = sorted((arrival_ms + at_ms, c) for arrival_ms, _, c, at_ms, _ in log)
            for site in range(8, 16):
                times_ms = [time_ms for time_ms, channel in fired if channel == site]
                assert all(later - sooner > 4.999 for sooner, later in pairwise(times_ms))
            for sooner, later in zip(fired, fired[TOTAL_RATE:], strict=False):
                assert later[0] - sooner[0] > 999.9

    def check_none_is_stale(self, device):
        latest_ms = MAX_LATE_MS + 2 * TRIP_MS + 0.01
        for arrival_ms, window, _, _, amplitude in device.received:
            # A link's first window answers no recording of its own, so it is never late for one.
            if window > device.hello["window"]:
                assert arrival_ms - device.opened_ms(window) <= latest_ms
            if complete_ms := self.world.complete_at.get((amplitude - 1) / STEP):
                assert arrival_ms - complete_ms <= latest_ms

    def check_exports(self, fired, recorded):
        table = list(zip(recorded["channel"].tolist(), recorded["amplitude"].tolist(), strict=True))
        assert not fired - Counter(table), "a pulse that went out is not in the recording"
        if self.habits[1]:
            certain = (
                row for row, doubt in zip(table, recorded["unconfirmed"], strict=True) if not doubt
            )
            assert not Counter(certain) - fired, "the recording vouches for a pulse that never was"
        write_csv(self.path, self.path.parent)
        with self.path.with_name("pulses.csv").open() as file:
            rows = [(int(row["channel"]), float(row["amplitude"])) for row in csv.DictReader(file)]
        assert rows == table
        if table:
            write_nwb(self.path, self.path.with_suffix(".nwb"))
            with h5py.File(self.path.with_suffix(".nwb")) as file:
                series = file["stimulus/presentation"]
                columns = (series[f"pulse_{name}/data"][:] for name in ("channels", "amplitudes"))
                assert list(zip(*columns, strict=True)) == table


@pytest.mark.parametrize(
    "examples", [30, pytest.param(1000, marks=[pytest.mark.verify, pytest.mark.timeout(1800)])]
)
def test_nothing_is_undeclared_over_a_limit_stale_repeated_or_unrecorded(examples):
    Lab.seen.clear()
    run_state_machine_as_test(
        Lab,
        settings=settings(
            max_examples=examples,
            stateful_step_count=30,
            derandomize=True,
            phases=[Phase.generate],  # Shrinking a failure would take minutes.
            deadline=None,
            database=None,
            suppress_health_check=list(HealthCheck),
        ),
    )
    # The checks mean something only if all of this happened.
    assert Lab.seen["pulses"] > 50 * examples and min(Lab.seen.values()) > 0, Lab.seen


@pytest.mark.parametrize("stall_ms", [40, 120, 2500])
@pytest.mark.parametrize("timers_first", [True, False])
def test_nothing_is_stale_after_a_stall_that_held_up_the_declaration(stall_ms, timers_first):
    lab = Lab()
    lab.begin(clock="realtime", game="remote", own=RIG, lag_ms=0, reports=True, at_once=False)
    lab.a_game_connects(resumes=False, ms=0)
    lab.the_device_connects(after_ms=30, resumes=False, ms=20)
    lab.the_server_stalls(stall_ms, 500, timers_first)
    assert len(lab.device.received) > 25
    lab.teardown()


def test_a_device_that_never_declares_itself_is_turned_away(tmp_path):
    world = World(tmp_path / "a")
    device = Device(world, RIG, after_ms=10**6, lag_ms=0, reports=True)
    world.run(120_010)
    assert device.link.gone and "within 120 s" in world.session.document().reason
    world.end()


def test_a_rig_that_was_slow_to_open_cannot_skip_that_time(tmp_path):
    world = World(tmp_path / "a")
    device = Device(world, RIG, after_ms=10_000, lag_ms=0, reports=True)
    world.run(10_050)
    device.jump = 900
    world.run(100)
    world.end()
    timing = world.session.document().timing
    assert (timing.lost_windows, timing.refused_messages) == (1, 1)
