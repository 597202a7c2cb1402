"""Named defaults: presets for protocols, and profiles for rigs. Users can override any of them."""

import math
from typing import Any, Literal

from dishloop.messages import Declaration

Preset = Literal["dishbrain", "paper-easy", "paper-hard", "organoid"]
RigName = Literal["generic", "maxone", "cl1"]


def _paper(columns: int, rows: int) -> dict[str, Any]:
    return {
        "window_ms": 250,
        "seconds": 256,
        "court": {"kind": "grid", "columns": columns, "rows": rows},
        "decoder": {"normalise": False},
        "feedback": {"burst_ms": 0, "noise_ms": 250, "noise_pattern": "frames", "rest_ms": 0},
    }


def _organoid() -> dict[str, Any]:
    """Cart-pole as in BrainDance, whose two electrodes pulse at (7 × (0.15 ∓ sin θ))² Hz."""
    fall_deg = 16
    widest = math.sin(math.radians(fall_deg))
    return {
        "task": {
            "kind": "cartpole",
            "variables": ["angle"],
            "fall_deg": fall_deg,
            "code": {"kind": "rate", "offset": 0.15 / widest, "exponent": 2},
            "rate_hz": (7 * (0.15 + widest)) ** 2,
            "decoder": {"kind": "smoothed"},
            "training": {"choice": "learned"},
            "rest_ms": 400,
        },
        "array": {"sensory_count": 2, "motor_size": 1, "max_amplitude": 400},
        "code": {"amplitude": 400},
        "waveform": {"phase_us": 100},
        "limits": {"max_charge": 40},
        "decoder": {"normalise": False},
    }


PRESETS: dict[str, dict[str, Any]] = {
    "dishbrain": {},
    "paper-easy": _paper(columns=5, rows=6),
    "paper-hard": _paper(columns=8, rows=4),
    "organoid": _organoid(),
}

RIGS: dict[str, dict[str, Any]] = {
    "generic": {},
    "maxone": {
        # Every third of its electrodes, which are 17.5 µm apart: a coarser grid would not fit.
        "array": {"channels": 1024, "pitch_um": 52.5},
        "waveform": {"polarity": "positive-first"},
    },
    "cl1": {
        "array": {
            "channels": 64,
            "excluded": [0, 4, 7, 56, 63],
            # The CL1 numbers its electrodes column by column.
            "positions_um": [(channel // 8 * 200, channel % 8 * 200) for channel in range(64)],
            "unit": "uA",
            "max_amplitude": 3,
        },
        "limits": {"max_charge": 3},
        "waveform": {"phase_us": 160},
        "code": {"amplitude": 1},
        "feedback": {"burst_amplitude": 1, "noise_amplitude": 2},
    },
}

STIMULATORS = {"cl1": Declaration(phase_step_us=20, lead_us=80)}
"""The waveforms that a rig can give. Unlike its profile, no setting overrides this."""
