"""The `spiking` culture: a network of neurons, and the third factor that its synapses learn by.

The network is imported on use, because to read a culture's settings should not load Numba.
"""

import math
from collections.abc import Sequence
from itertools import compress

import numpy as np

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.senses import BURST, NOISE, Senses
from dishloop.cultures.spiking.anatomy import Anatomy, draw_anatomy, is_inhibitory
from dishloop.cultures.spiking.settings import SpikingSettings
from dishloop.cultures.stepping import MIND_EVERY_MS
from dishloop.mea.feedback import windows_in
from dishloop.mea.pulses import from_rows, rows
from dishloop.messages import Json, Pulses, Spikes

# Until tissue gives the thresholds, they are those of quiet tissue, in mV.
FIRST_THRESHOLD = 20
MOST_SHOWN = 1000
# In a network of more bytes than this, a window in which it learns takes over 2 ms.
LARGEST_WHILE_QUICK = 6e6


class SpikingCulture:
    """Excitatory and inhibitory neurons on the array, whose synapses learn by a chosen rule."""

    Settings = SpikingSettings

    def __init__(
        self, settings: SpikingSettings, electrodes: Electrodes, rng: np.random.Generator
    ) -> None:
        self._settings, self._electrodes, self._rng = settings, electrodes, rng
        self.slow = settings.memory_bytes > LARGEST_WHILE_QUICK
        self._thresholds: Sequence[float] = [FIRST_THRESHOLD] * electrodes.channels
        self._third_factors = {BURST: settings.after_burst, NOISE: settings.after_noise}
        self._modulated = settings.rule == "three-factor"
        self._silence_windows = windows_in(settings.silence_ms, electrodes.window_ms)
        self._become(draw_anatomy(settings, electrodes, rng), Senses(settings, electrodes))

    def _become(self, anatomy: Anatomy, senses: Senses) -> None:
        from dishloop.cultures.spiking.network import Network
        from dishloop.cultures.spiking.paths import Paths

        self.network = Network(self._settings, self._electrodes, anatomy, self._rng)
        self.network.set_thresholds(self._thresholds)
        self._senses, self._window, self._silent_from = senses, 0, math.inf
        self._paths = Paths(self.network.state, self._electrodes)
        self._first_paths = self._paths.strengths().round(3).tolist()
        count = self._settings.neurons
        self._shown = np.sort(np.random.default_rng(0).permutation(count)[:MOST_SHOWN])
        x_um, y_um = anatomy.positions_um[self._shown].T.round().astype(int).tolist()
        inhibitory = np.flatnonzero(is_inhibitory(count)[self._shown]).tolist()
        self._neurons = {"count": count, "x_um": x_um, "y_um": y_um, "inhibitory": inhibitory}

    def set_thresholds(self, thresholds: Sequence[float]) -> None:
        self._thresholds = thresholds
        self.network.set_thresholds(thresholds)

    def step(self, pulses: Pulses) -> Spikes:
        spikes = self.network.step(pulses)
        self._window += 1
        if pulses.channel and self._modulated:
            self._sense(pulses)
        if self._window >= self._silent_from:
            self._fall_silent()
        return spikes

    def _sense(self, pulses: Pulses) -> None:
        """Release the third factor when the pulses that fired neurons begin a burst or noise."""
        senses, recruited = self._senses, self.network.recruited
        if not all(recruited):
            if not any(recruited):
                return
            pulses = from_rows(compress(rows(pulses), recruited))
        before = senses.state
        senses.feel(pulses, self._window * self._electrodes.window_ms)
        self._silent_from = self._window + self._silence_windows
        if senses.state != before:
            self._release(senses.state)

    def _fall_silent(self) -> None:
        self._silent_from = math.inf
        if self._senses.fall_silent():
            self._release(NOISE)

    def _release(self, sensed: int) -> None:
        if third_factor := self._third_factors.get(sensed):
            self.network.modulate(third_factor)

    def idle(self, seconds: float) -> None:
        self.network.idle(seconds)
        self._senses.fall_silent()
        self._silent_from = math.inf

    def mind(self) -> Json:
        return {"fired": self.network.fired_within(self._shown, MIND_EVERY_MS)}

    def learned(self) -> Json:
        paths = self._paths
        strengths = {"first": self._first_paths, "now": paths.strengths().round(3).tolist()}
        return {"neurons": self._neurons, "paths": {"sensory": list(paths.sensory), **strengths}}

    def save(self) -> Arrays:
        return self._senses.save() | self.network.anatomy()._asdict() | self._drawn_for()

    def restore(self, arrays: Arrays) -> None:
        senses = Senses.restored(self._settings, self._electrodes, arrays)
        anatomy = Anatomy.restored(self._settings, arrays)
        for name, own in self._drawn_for().items():
            if not np.array_equal(
                saved := checked(arrays, name, own.shape, -math.inf, math.inf), own
            ):
                value = "the array that it was saved with" if saved.ndim else f"{name} = {saved:g}"
                raise ValueError(f"it needs {value}")
        del self.network, self._paths  # Two large networks would double the peak of memory.
        self._become(anatomy, senses)

    def _drawn_for(self) -> Arrays:
        """Return what the anatomy depends on, so that it is not restored where it would not fit."""
        return {
            "array_um": np.array(self._electrodes.positions_um, float),
            "excitation": np.array(self._settings.excitation, float),
            "inhibition": np.array(self._settings.inhibition, float),
        }
