"""What a session says of its own timing, with real processes and real sockets."""

import json
import signal
import statistics
import threading
import time
from collections import Counter
from contextlib import suppress

import pytest

from dishloop_clients.devices import Spikes, drive
from tests.devices.rigs import FAST_COURT, Tissue, finish, running, start
from tests.server.peers import rig
from tests.serving import serve

BUSY = {"code": {"far_rate_hz": 100, "near_rate_hz": 100}, "condition": "no-feedback"}


def test_a_frozen_server_records_the_gap_and_sends_nothing_stale(tmp_path):
    with serve(tmp_path) as server:
        id, _ = start(server, seconds=4, **BUSY)
        threading.Timer(0.5, server.process.send_signal, [signal.SIGSTOP]).start()
        threading.Timer(3, server.process.send_signal, [signal.SIGCONT]).start()
        ages_s = []
        with rig(server, id) as device:
            began = time.monotonic()
            for window in range(400):
                while (left_s := began + (window + 1) / 100 - time.monotonic()) > 0:
                    with suppress(TimeoutError):
                        if (message := device.receive(left_s))["pulses"]["channel"]:
                            ages_s.append(time.monotonic() - began - message["window"] / 100)
                device.record(window, lag_ms=0)
            timing = server.wait_for(id, "finished").timing
    # The freeze may catch one pulse between its check and the socket, for the device to drop.
    assert len(ages_s) > 50 and sorted(ages_s)[-2] < 0.5
    gap = max(timing.gaps, key=lambda gap: gap.seconds)
    assert (gap.kind, gap.cause) == ("stall", "the server stalled") and gap.seconds > 2
    assert min(timing.late_windows, timing.stale_pulses) > 200
    assert timing.latency_ms.max > 2000


class Lagging(Tissue):
    """Fires at the start of each window, and takes 40 ms to say so."""

    def __init__(self):
        super().__init__()
        self.spikes_ms = []

    def lag_ms(self):
        return 40

    def spikes(self, window):
        self.spikes_ms.append(window.start_ms)
        return None if window.number % 10 == 5 else Spikes([3], [0.0])


def test_the_delay_from_spike_to_pulse_is_the_one_that_the_rig_sees_and_no_pulse_is_lost(server):
    id, url = start(server, seconds=2, max_late_ms=10_000, **BUSY)
    drive(tissue := Lagging(), url, max_late_ms=10_000)
    timing = server.client.get(id).timing
    # The first pulse answers nothing. Each later one answers the next window.
    seen_ms = [
        pulse - spike for pulse, spike in zip(tissue.times_ms()[1:], tissue.spikes_ms, strict=False)
    ]
    if not timing.dropped_pulses + timing.withheld_pulses:
        assert timing.spike_to_pulse_ms.median == pytest.approx(statistics.median(seen_ms), abs=2)
    assert timing.spike_to_pulse_ms.median >= 50 and timing.latency_ms.median >= 40
    with server.recording(id) as recording:
        pulses = recording.pulses()
    fired = Counter(channel for _, channel, _ in tissue.pulses)
    assert not fired - Counter(pulses["channel"].tolist())
    assert not Counter(pulses["channel"][~pulses["unconfirmed"]].tolist()) - fired
    assert 0 < pulses["unconfirmed"].sum() < 20 and timing.lost_windows == 20


def test_the_mocks_latency_is_in_the_delay(server):
    id, url = start(server, seconds=1, max_late_ms=10_000, **FAST_COURT)
    flags = ("--culture", "random", "--latency-ms", 50, "--max-late-ms", 10_000, "--json")
    with running("device", "mock", url, *flags) as mock:
        assert json.loads(finish(mock))["delivered_pulses"]
    assert server.client.get(id).timing.spike_to_pulse_ms.median > 50


def test_pulses_that_the_driver_drops_are_counted_and_not_recorded(server):
    id, url = start(server, seconds=2, max_late_ms=10_000, **BUSY)
    tissue = Tissue()
    tissue.spikes = lambda window: time.sleep(0.5 * (window.number == 20)) or Spikes([], [])
    tally = drive(tissue, url)
    timing = server.client.get(id).timing
    assert 0 < timing.dropped_pulses <= tally.stale_pulses + tally.withheld_pulses
    with server.recording(id) as recording:
        assert (~recording.pulses()["unconfirmed"]).sum() <= len(tissue.pulses)
