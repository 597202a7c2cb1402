"""The limits that protect tissue. Every pulse passes a `Guard`, in the dish and in a driver."""

import math
from collections import deque
from collections.abc import Mapping
from typing import Literal, NamedTuple

from pydantic import Field

from dishloop._support.schema import SettingsGroup
from dishloop.errors import DishloopError, Refusal
from dishloop.mea.array import Array
from dishloop.mea.pulses import Pulse, from_rows, rows
from dishloop.messages import Pulses

# Times are sums of floats: a train at exactly the highest rate must not fail by a rounding error.
ROUNDING_MS = 1e-6
MAX_TRAIN_PULSES = 10_000


class Waveform(SettingsGroup):
    """A pulse is two equal and opposite phases, so its charge is always balanced."""

    phase_us: int = Field(200, ge=1, le=10_000)
    """The width of each phase."""
    polarity: Literal["negative-first", "positive-first"] = "negative-first"
    """Which phase leads."""


class Limits(SettingsGroup):
    """How much stimulation is allowed, beside the array's `max_amplitude` and `stimulable`."""

    max_charge: float = Field(30, gt=0)
    """Amplitude × phase width: nC for an array in uA, and mV·ms for one in mV."""
    max_channel_rate_hz: float = Field(200, ge=0.01, le=10_000)
    """Pulses on one electrode are at least 1 / this apart."""
    max_total_rate_hz: int = Field(2000, ge=1, le=100_000)
    """The most pulses in any one second, over all electrodes."""


class Train(NamedTuple):
    """Regular pulses: their rate on one electrode, on how many at once, and for how long.

    With `sites=None` they are on every sensory electrode.
    """

    rate_hz: float
    sites: int | None = 1
    duration_ms: float = 1000


def strongest_within(max_charge: float, phase_us: int) -> float:
    """Return the strongest amplitude whose charge a stimulator finds to be within `max_charge`."""
    limit = max_charge * 1000
    amplitude = limit / phase_us
    # A stimulator multiplies back, and refuses a product that rounding has put over its limit.
    if amplitude * phase_us > limit:
        amplitude = math.nextafter(amplitude, 0)
    # An amplitude that a person typed, such as 1.1, may meet the limit exactly.
    typed = round(amplitude, 6)
    return max(amplitude, typed) if math.isclose(amplitude, typed, rel_tol=1e-12) else amplitude


class Guard:
    """Holds one stream of pulses to the limits, on whichever clock gives `start_ms`."""

    def __init__(self, array: Array, limits: Limits, waveform: Waveform) -> None:
        self._unit, self._sensory = array.unit, len(array.sensory)
        self._max_amplitude = array.max_amplitude
        self._max_charge = limits.max_charge
        self._phase_ms = waveform.phase_us / 1000
        self._strongest = min(
            array.max_amplitude, strongest_within(limits.max_charge, waveform.phase_us)
        )
        self._channel_rate_hz = limits.max_channel_rate_hz
        # Two pulses on one electrode may never overlap, whatever rate is allowed.
        self._gap_ms = max(1000 / limits.max_channel_rate_hz, 2 * self._phase_ms) - ROUNDING_MS
        self._total = limits.max_total_rate_hz
        self._last_ms = dict.fromkeys(array.stimulable, -math.inf)
        self._recent_ms: deque[float] = deque(maxlen=self._total)
        self.withheld = 0
        """How many pulses `thin` has left out."""

    def amplitude_fault(self, amplitude: float) -> str | None:
        """Say why a pulse this strong is unsafe, or return None."""
        if not 0 < amplitude <= self._max_amplitude:
            limit = f"above 0 and at most max_amplitude, {self._max_amplitude:g} {self._unit}"
            return f"amplitude {amplitude:g} {self._unit} must be {limit}"
        if amplitude > self._strongest:
            charge = amplitude * self._phase_ms
            limit = f"limits.max_charge, {self._max_charge:g}"
            return f"amplitude {amplitude} carries a charge of {charge} a phase, over {limit}"
        return None

    def check_planned(self, amplitudes: Mapping[str, float], trains: Mapping[str, Train]) -> None:
        """Refuse now, by their settings' names, pulses that would be refused or withheld later."""
        for name, amplitude in amplitudes.items():
            if fault := self.amplitude_fault(amplitude):
                raise DishloopError(f"{name}: {fault}")
        for name, (rate_hz, sites, duration_ms) in trains.items():
            sites = self._sensory if sites is None else sites
            if fault := self._train_fault(rate_hz, sites, duration_ms):
                raise DishloopError(f"{name}: {fault}")
            if rate_hz * sites * duration_ms / 1000 > MAX_TRAIN_PULSES:
                raise DishloopError(f"{name}: one train may have {MAX_TRAIN_PULSES} pulses")

    def _train_fault(self, rate_hz: float, sites: int, duration_ms: float) -> str | None:
        """Say why a regular train on several electrodes at once is unsafe, or return None."""
        if duration_ms and 1000 / rate_hz < self._gap_ms:
            limit = f"limits.max_channel_rate_hz, {self._channel_rate_hz:g}"
            return f"{rate_hz:g} Hz is over {limit}, or too fast for waveform.phase_us"
        if (count := sites * math.ceil(rate_hz * min(duration_ms / 1000, 1))) > self._total:
            return f"{count} pulses in a second is over limits.max_total_rate_hz, {self._total}"
        return None

    def require(self, pulses: Pulses, start_ms: float) -> None:
        """Count all of `pulses` as delivered, or refuse them all and count none."""
        if self._admit_lone(pulses, start_ms):
            return
        _, faults = self._admit(pulses, start_ms, all_or_none=True)
        if faults:
            raise Refusal("unsafe_stimulation", f"pulses: {faults[0]}")

    def thin(self, pulses: Pulses, start_ms: float) -> Pulses:
        """Return the pulses that are safe, and count them as delivered."""
        if self._admit_lone(pulses, start_ms):
            return pulses
        safe, faults = self._admit(pulses, start_ms, all_or_none=False)
        if not faults:
            return pulses
        self.withheld += len(faults)
        return from_rows(safe)

    def _admit_lone(self, pulses: Pulses, start_ms: float) -> bool:
        """Admit the usual case quickly: one pulse within every limit. `_admit` has the rest."""
        if len(pulses.channel) != 1 or not pulses.amplitude:
            return False
        channel, time_ms, recent_ms = pulses.channel[0], start_ms + pulses.at_ms[0], self._recent_ms
        if (
            0.0 < pulses.amplitude[0] <= self._strongest
            and time_ms - self._last_ms.get(channel, math.inf) >= self._gap_ms
            and (len(recent_ms) < self._total or time_ms - recent_ms[0] >= 1000.0)
        ):
            self._last_ms[channel] = time_ms
            recent_ms.append(time_ms)
            return True
        return False

    def _admit(
        self, pulses: Pulses, start_ms: float, all_or_none: bool
    ) -> tuple[list[Pulse], list[str]]:
        """Sort `pulses`, which are in time order and have amplitudes, into safe and faulty."""
        safe: list[Pulse] = []
        faults = []
        last_ms, recent_ms = self._last_ms, self._recent_ms
        latest_ms: dict[int, float] = {}
        times_ms: list[float] = []
        for pulse in rows(pulses):
            channel, at_ms, amplitude = pulse
            time_ms = start_ms + at_ms
            # The second is full if the pulse `total` places back is less than a second old.
            back = self._total - len(times_ms)
            if channel not in last_ms:
                faults.append(f"channel {channel} may not be stimulated: see array.stimulable")
            elif fault := self.amplitude_fault(amplitude):
                faults.append(fault)
            elif not time_ms - latest_ms.get(channel, last_ms[channel]) >= self._gap_ms:
                rate = f"limits.max_channel_rate_hz, {self._channel_rate_hz:g}"
                faults.append(f"channel {channel} would pulse at a rate over {rate}")
            elif back == 0 or (
                back <= len(recent_ms) and time_ms - recent_ms[-back] < 1000 - ROUNDING_MS
            ):
                faults.append(f"the total rate is over limits.max_total_rate_hz, {self._total}")
            else:
                safe.append(pulse)
                latest_ms[channel] = time_ms
                times_ms.append(time_ms)
        if not (faults and all_or_none):
            last_ms.update(latest_ms)
            recent_ms.extend(times_ms)
        return safe, faults


class ReportGuard:
    """Holds to the limits the pulses that a device says it delivered."""

    def __init__(self, array: Array, limits: Limits, waveform: Waveform) -> None:
        self._guard = Guard(array, limits, waveform)
        self._stimulable = frozenset(array.stimulable)

    def pulse_fault(self, pulses: Pulses) -> str | None:
        """Say why one of the pulses is unsafe, or return None."""
        if barred := [channel for channel in pulses.channel if channel not in self._stimulable]:
            return f"channel {barred[0]} may not be stimulated: see array.stimulable"
        # A device may log the sign of the leading phase, and in single precision.
        strongest = max(map(abs, pulses.amplitude or ()), default=0)
        if strongest and self._guard.amplitude_fault(strongest * (1 - 1e-6)):
            return self._guard.amplitude_fault(strongest)
        return None

    def rate_fault(self, unsent: list[Pulse], start_ms: float) -> str | None:
        """Do the same for the rate of pulses that it was never sent. The others were checked."""
        try:
            weakest = from_rows((channel, at_ms, math.ulp(0)) for channel, at_ms, _ in unsent)
            self._guard.require(weakest, start_ms)
        except Refusal as refusal:
            return refusal.message.removeprefix("pulses: ")
        return None
