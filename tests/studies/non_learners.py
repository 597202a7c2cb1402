"""Cultures that can't learn and can't be frozen, and protocols in which they seem to learn."""

import math

from dishloop import Spikes
from dishloop.cultures import CultureSettings
from dishloop.cultures.spontaneous import SpontaneousCulture

SENSORY = list(range(24, 32))
LAYOUTS = [
    [[32, 33, 34, 16, 17, 18], [37, 38, 39, 21, 22, 23]],
    [[32, 33, 34, 35, 16, 17, 18, 19], [46, 47, 14, 15]],
    [[48, 49, 56, 57], [54, 55, 62, 63]],
]


class Spontaneous(SpontaneousCulture):
    """Under this name, a study can't know that it learns nothing."""


class Reflex:
    """Answers a pulse in the region on that electrode's side, more or less surely as it drifts."""

    class Settings(CultureSettings):
        first: float = 0.3
        """The chance of an answer at the start."""
        last: float = 0.3
        drift_s: float = 300
        by_pulses: bool = False
        """Whether it drifts with the pulses that it has had, at 20 for a second, or with time."""
        latency_ms: float = 8
        background_hz: tuple[float, float] = (4, 4)

    def __init__(self, settings, electrodes, rng):
        self.settings, self.electrodes, self.age_s = settings, electrodes, 0.0
        self.middle = electrodes.sensory[len(electrodes.sensory) // 2]
        self.chances = iter(rng.random, None)
        self.vigour = rng.lognormal(0, 0.3)

    def step(self, pulses):
        settings, window_ms, fired = self.settings, self.electrodes.window_ms, []
        self.age_s += len(pulses.channel) / 20 if settings.by_pulses else window_ms / 1000
        left = math.exp(-self.age_s / settings.drift_s)
        chance = self.vigour * (settings.last + (settings.first - settings.last) * left)
        for channel, at_ms in zip(pulses.channel, pulses.at_ms, strict=True):
            if next(self.chances) < chance and at_ms + settings.latency_ms < window_ms:
                fired.append((at_ms + settings.latency_ms, channel >= self.middle))
        for region, rate_hz in enumerate(settings.background_hz):
            if next(self.chances) < rate_hz * window_ms / 1000:
                fired.append((next(self.chances) * window_ms, region))
        fired.sort()
        return Spikes([self.electrodes.motor[r][0] for _, r in fired], [at for at, _ in fired])

    def idle(self, seconds):
        self.age_s += seconds / 1000


def reflex(**settings):
    return {"kind": f"{__file__}:Reflex", **settings}


def random_protocol(rng, seconds):
    """Draw a culture, a layout, a baseline and a decoder. Most drifts are for the better."""

    def pick(*options):
        return options[rng.integers(len(options))]

    strengths = sorted((rng.random(2) ** 2 * 0.6).tolist(), reverse=pick(False, False, False, True))
    cultures = (
        {"kind": f"{__file__}:Spontaneous", "evoked_spikes": pick(1, 4, 10)},
        reflex(
            first=strengths[0],
            last=pick(*strengths, strengths[1], strengths[1]),
            drift_s=seconds * pick(0.15, 0.4, 1),
            by_pulses=pick(False, True),
            latency_ms=pick(2.5, 8),
            background_hz=rng.uniform(0, 10, 2).tolist(),
        ),
    )
    baseline = {"seconds": seconds / 3, "condition": pick("rest", "silent", "no-feedback")}
    return {
        "culture": pick(*cultures, cultures[1]),
        "window_ms": 50,
        "array": {
            "sensory": pick(SENSORY, SENSORY, SENSORY, rng.permutation(SENSORY).tolist()),
            "motor": pick(*LAYOUTS)[:: pick(1, 1, 1, -1)],
        },
        "phases": [*pick([], [baseline]), {"seconds": seconds}],
        "task": {"decoder": pick("winner", "winner", "smoothed")},
        "decoder": {
            "normalise": pick(True, True, False),
            "gain_time_s": seconds * pick(0.01, 0.05, 0.25),
            "blank_ms": pick(0, 2, 2, 4),
        },
    }
