"""The conformance check: a short session for a rig, through the real kit but with no server."""

import statistics
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from dishloop._support.findings import Finding
from dishloop._support.schema import merge
from dishloop.config import Settings
from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.codes import PlaceRateCode
from dishloop.mea.declaration import LIMITS
from dishloop.mea.feedback import windows_in
from dishloop.mea.pulses import in_order
from dishloop.mea.safety import Waveform
from dishloop.messages import (
    NO_PULSES,
    PROTOCOL,
    Declaration,
    DeviceRecording,
    End,
    Hello,
    Pulses,
    Spikes,
    Stimulate,
)
from dishloop_clients.devices.agreement import complete
from dishloop_clients.devices.claim import claimed
from dishloop_clients.devices.driver import run_rig
from dishloop_clients.devices.link import Incoming, Outgoing, encode
from dishloop_clients.devices.rig import Rig, Setup, Window, wall_ms

CLOCK_TOLERANCE = 0.05
# The last pulses need time to show in the rig's log.
QUIET_END_MS = 200


def check_rig(
    rig: Rig, settings: Mapping[str, Any] | None = None, seconds: float = 2, stimulate: bool = False
) -> list[Finding]:
    """Run `rig` in real time, and say what it does right and wrong.

    `settings` are a session's, laid over ones that fit the rig's declaration. A real rig gets
    pulses, those of the sensory code, only if `stimulate` is true.
    """
    if not 0.5 <= seconds <= 600:
        raise DishloopError(f"seconds must be from 0.5 to 600, not {seconds:g}")
    try:
        declaration = complete(rig.declaration)
    except DishloopError as error:
        return [Finding("declaration", False, str(error))]
    session = Settings.parse(merge(_fitting(declaration), settings or {}) | {"culture": "device"})
    stimulate = stimulate or declaration.simulated
    link, watched = _Loopback(session, seconds, stimulate), _Watched(rig)
    rules = "simulated" if declaration.simulated else "hardware"
    findings = [Finding("declaration", True, f"{rules}; its source is {declaration.source}")]
    try:
        with claimed(rig):
            run_rig(watched, lambda _: link, max_late_ms=seconds * 1000, grace_s=0)
    except Exception as error:
        cause = str(error) if isinstance(error, DishloopError) else repr(error)
        return [*findings, Finding("session", False, cause)]
    findings.append(Finding("session", True, "it opens, answers in good form, halts and closes"))
    return findings + list(_judge(watched.notes, link.recordings, session, stimulate))


def _fitting(rig: Declaration) -> dict[str, Any]:
    """Give settings within a rig's limits, with pulses of a third of the strongest."""
    limits = {name: limit for name in LIMITS if (limit := getattr(rig, name))}
    strongest = limits.pop("max_amplitude", Array().max_amplitude)
    step_us = rig.phase_step_us or 1
    phase_us = max(Waveform().phase_us // step_us, 1) * step_us
    amplitude = min(strongest, limits.get("max_charge", 1e9) * 1000 / phase_us) / 3
    rate_hz = min(20, rig.max_channel_rate_hz or 20, rig.max_total_rate_hz or 20)
    array = {"channels": rig.channels, "unit": rig.unit, "excluded": list(rig.excluded)}
    return {
        "array": {key: value for key, value in array.items() if value}
        | {"max_amplitude": strongest},
        "limits": limits,
        "waveform": {"phase_us": phase_us},
        "code": {"amplitude": amplitude, "far_rate_hz": rate_hz, "near_rate_hz": rate_hz},
        # No feedback is given here, but its settings must be within the limits too.
        "feedback": {
            "burst_ms": 0,
            "noise_ms": 0,
            "burst_amplitude": amplitude,
            "noise_amplitude": amplitude,
        },
    }


class _Loopback:
    """Stands in for a server whose game sweeps the sensory electrodes."""

    def __init__(self, settings: Settings, seconds: float, stimulate: bool) -> None:
        groups = (settings.array, settings.limits, settings.waveform)
        array, limits, waveform = (group.model_dump(mode="json") for group in groups)
        self.hello = Hello(PROTOCOL, 0, settings.window_ms, "realtime", array, limits, waveform)
        self.recordings: list[DeviceRecording] = []
        self._code = PlaceRateCode(settings.code, settings.array.sensory, settings.window_ms)
        self._amplitude = settings.code.amplitude
        self._windows = windows_in(seconds * 1000, settings.window_ms)
        quiet = windows_in(QUIET_END_MS, settings.window_ms) + 1
        self._pulse_windows = self._windows - quiet if stimulate else 0
        self._window, self._answered = 0, False
        self._give_up_ms: float | None = None
        self._patience_ms = seconds * 1000 + 6000

    def receive(self, timeout_s: float | None) -> Incoming | None:
        self._give_up_ms = self._give_up_ms or wall_ms() + self._patience_ms
        if self._window >= self._windows or wall_ms() > self._give_up_ms:
            return End("finished")
        if self._answered:
            time.sleep(timeout_s or 0)
            return None
        self._answered, pulses = True, NO_PULSES
        if self._window < self._pulse_windows:
            pulses = self._code.encode(self._window / self._pulse_windows - 0.5, 0)
        return Stimulate(self._window, in_order(pulses, self._amplitude))

    def send(self, message: Outgoing) -> None:
        encode(message)
        if isinstance(message, DeviceRecording):
            self.recordings.append(message)
            self._window, self._answered = message.window + 1, False

    def close(self) -> None:
        pass


@dataclass
class _Notes:
    clock: list[tuple[float, float, float]] = field(default_factory=list)
    """The rig's time in each window, between two readings of the wall clock."""
    reads_ms: list[float] = field(default_factory=list)
    deliveries_ms: list[float] = field(default_factory=list)
    asked: list[tuple[float, int]] = field(default_factory=list)
    """Each pulse's time on the rig's clock, and its channel."""
    read_until_ms: float = 0
    lost: int = 0


class _Watched(Rig):
    """Passes every call on to a rig, and takes notes."""

    def __init__(self, rig: Rig) -> None:
        self._rig, self.declaration, self.notes = rig, rig.declaration, _Notes()

    def deliver(self, pulses: Pulses) -> None:
        start_ms = wall_ms()
        self._rig.deliver(pulses)
        self.notes.deliveries_ms.append(wall_ms() - start_ms)
        self.notes.asked += [(self._rig.now_ms(), channel) for channel in pulses.channel]

    def spikes(self, window: Window) -> Spikes | None:
        self.notes.clock.append((wall_ms(), self._rig.now_ms(), start_ms := wall_ms()))
        spikes = self._rig.spikes(window)
        self.notes.reads_ms.append(wall_ms() - start_ms)
        self.notes.lost += spikes is None
        self.notes.read_until_ms = window.end_ms
        return spikes

    def open(self, setup: Setup) -> None:
        self._rig.open(setup)

    def now_ms(self) -> float:
        return self._rig.now_ms()

    def lag_ms(self) -> float:
        return self._rig.lag_ms()

    def delivered(self, window: Window) -> Pulses:
        return self._rig.delivered(window)

    def halt(self) -> None:
        self._rig.halt()

    def close(self) -> None:
        self._rig.close()


def _judge(
    notes: _Notes, recordings: list[DeviceRecording], settings: Settings, stimulated: bool
) -> Iterator[Finding]:
    if len(notes.clock) < 2:
        yield Finding("clock", False, "now_ms is too slow to end two windows: it must count ms")
        return
    (first_before, first, first_after), (last_before, last, last_after) = (
        notes.clock[0],
        notes.clock[-1],
    )
    slowest = (last - first) / (last_after - first_before)
    fastest = (last - first) / (last_before - first_after)
    on_time = slowest <= 1 + CLOCK_TOLERANCE and fastest >= 1 - CLOCK_TOLERANCE
    yield Finding("clock", on_time, f"now_ms runs at {slowest:.3g} times the wall clock")

    windows = len(notes.reads_ms)
    yield Finding("windows", notes.lost <= windows / 10, f"{notes.lost} of {windows} were lost")
    spikes = sum(len(recording.spikes.channel) for recording in recordings)
    silent = ": are their times on now_ms's clock, and complete after lag_ms?" * (not spikes)
    yield Finding("spikes", spikes > 0, f"{spikes} came{silent}")
    yield _speed("spikes", notes.reads_ms, settings.window_ms / 2)
    if not stimulated:
        return
    asked = Counter(channel for _, channel in notes.asked)
    settled_ms = notes.read_until_ms - QUIET_END_MS
    settled = Counter(channel for time_ms, channel in notes.asked if time_ms < settled_ms)
    logged = Counter(
        channel
        for recording in recordings
        for channel in (recording.delivered or NO_PULSES).channel
    )
    missing, extra = (settled - logged).total(), (logged - asked).total()
    detail = f"{asked.total()} asked for, {missing} missing from the log, {extra} never asked for"
    yield Finding("pulses", bool(logged) and missing <= notes.lost and not extra, detail)
    if notes.deliveries_ms:
        yield _speed("deliver", notes.deliveries_ms, settings.window_ms / 5)


def _speed(call: str, times_ms: list[float], limit_ms: float) -> Finding:
    median_ms = statistics.median(times_ms)
    detail = f"{median_ms:.3f} ms a call at the median, of {limit_ms:g} ms allowed"
    return Finding(f"speed of {call}", median_ms <= limit_ms, detail)
