"""What a device declares about itself: whether that is enough, and whether a session fits it."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from dishloop.errors import Refusal
from dishloop.mea.array import Array
from dishloop.mea.safety import Limits, Waveform
from dishloop.messages import Declaration

LIMITS = ("max_amplitude", "max_charge", "max_channel_rate_hz", "max_total_rate_hz")


def mismatch(cause: str) -> Refusal:
    return Refusal("device_mismatch", cause)


def validated(device: Declaration) -> Declaration:
    """Return a declaration with its `source` filled in, or refuse one that leaves a doubt."""
    for name in LIMITS:
        if (limit := getattr(device, name)) is not None and not 0 < limit < math.inf:
            raise mismatch(f"The rig's {name} must be a finite number above 0, not {limit}")
    if not device.simulated and (device.unit not in ("mV", "uA") or not device.max_amplitude):
        raise mismatch(
            "A real rig must declare its unit (mV or uA) and its max_amplitude, such as "
            'unit="mV", max_amplitude=150. Any other device must declare that it is simulated'
        )
    if device.simulated and device.source == "tissue":
        raise mismatch("A rig with tissue on it cannot be `simulated`, which lifts its limits")
    return with_source(device)


def with_source(device: Declaration) -> Declaration:
    """Fill in a `source` that was left out. dishloop 0.1's own drivers told it by their names."""
    name = device.name or ""
    if device.source:
        return device
    if name == "A person at the viewer":
        return replace(device, source="person")
    if device.simulated and name.startswith("replay: "):
        return replace(device, source="replay", file=name.removeprefix("replay: "))
    simulation = device.simulated or name == "CL1 simulator"
    return replace(device, source="simulation" if simulation else "tissue")


def misfits(device: Declaration, array: Array, limits: Limits, waveform: Waveform) -> Iterator[str]:
    """Name each way in which a session could ask for more than the device allows."""
    for name, ours, theirs in (
        ("array.channels", array.channels, device.channels),
        ("array.unit", array.unit, device.unit),
    ):
        if theirs is not None and ours != theirs:
            yield f"{name} is {ours}, but the device's is {str(theirs)[:20]}: set it, or `rig`"
    for name, allowed, bearable in (
        ("array.max_amplitude", array.max_amplitude, device.max_amplitude),
        ("limits.max_charge", limits.max_charge, device.max_charge),
        ("limits.max_channel_rate_hz", limits.max_channel_rate_hz, device.max_channel_rate_hz),
        ("limits.max_total_rate_hz", limits.max_total_rate_hz, device.max_total_rate_hz),
    ):
        if bearable is not None and allowed > bearable:
            yield f"{name} is {allowed:g}, over the device's {bearable:g}"
    in_use = set(array.stimulable).union(*array.motor)
    if unusable := sorted(in_use.intersection(device.excluded)):
        yield f"the array uses channels {unusable}, which the device excludes"
    yield from waveform_misfits(device, limits, waveform)


def waveform_misfits(device: Declaration, limits: Limits, waveform: Waveform) -> Iterator[str]:
    """Name each way in which the device's stimulator cannot give the session's waveform."""
    phase_us, step_us = waveform.phase_us, device.phase_step_us
    if step_us and phase_us % step_us:
        yield f"waveform.phase_us: this rig's phases come in steps of {step_us} µs, not {phase_us}"
    if device.lead_us and (most_hz := 1e6 / (2 * phase_us + device.lead_us)) < (
        limits.max_channel_rate_hz
    ):
        yield (
            f"waveform.phase_us: this rig waits {device.lead_us} µs before each pulse, so phases "
            f"of {phase_us} µs need limits.max_channel_rate_hz of {math.floor(most_hz)} or less"
        )
