"""Agreeing on a session: the rig's own limits hold, whatever the server says."""

import math

import msgspec
from msgspec.structs import replace

from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.declaration import LIMITS, misfits, validated
from dishloop.mea.safety import Limits, Waveform
from dishloop.messages import Declaration, Hello
from dishloop_clients.devices.rig import Setup


def complete(declaration: Declaration) -> Declaration:
    """Fill in what a rig left out, so that no limit on real hardware is up to the server."""
    declaration = replace(declaration, timestamp_hz=declaration.timestamp_hz or 1000)
    try:
        declaration = validated(msgspec.convert(msgspec.to_builtins(declaration), Declaration))
    except (TypeError, msgspec.ValidationError) as error:
        raise DishloopError(f"The rig's declaration is faulty: {error}") from None
    if declaration.simulated or declaration.max_amplitude is None:
        return declaration
    usual, usual_charge = Limits(), declaration.max_amplitude * Waveform().phase_us / 1000
    return replace(
        declaration,
        max_charge=declaration.max_charge or usual_charge,
        max_channel_rate_hz=declaration.max_channel_rate_hz or usual.max_channel_rate_hz,
        max_total_rate_hz=declaration.max_total_rate_hz or usual.max_total_rate_hz,
    )


def agree(hello: Hello, rig: Declaration) -> Setup:
    """Take the stricter of each limit, and refuse a session that no limit could make safe."""
    if hello.clock == "lockstep" and not rig.simulated:
        raise DishloopError(
            "Real hardware cannot run in lockstep: start the session with clock = realtime"
        )
    if not 1 <= hello.window_ms <= 1000:
        raise DishloopError(f"The server's window_ms, {hello.window_ms:g}, is not in 1 to 1000")
    array, limits = Array.parse(hello.array), Limits.parse(hello.limits)
    waveform = Waveform.parse(hello.waveform)
    asked = {"max_amplitude": array.max_amplitude} | limits.model_dump()
    strict = {name: min(asked[name], getattr(rig, name) or math.inf) for name in LIMITS}
    strict["max_total_rate_hz"] = int(strict["max_total_rate_hz"])
    allowed = [channel for channel in array.stimulable if channel not in rig.excluded]
    array = array.model_copy(
        update={"max_amplitude": strict.pop("max_amplitude"), "stimulable": allowed}
    )
    limits = Limits.parse(strict)
    if faults := list(misfits(rig, array, limits, waveform)):
        raise DishloopError(f"The session does not fit this rig: {'; '.join(faults)}")
    return Setup(hello.clock, hello.window_ms, array, limits, waveform)
