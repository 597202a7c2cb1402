"""A network of spiking neurons on an array: pulses in, and the spikes that electrodes hear out."""

import math
from bisect import bisect
from collections.abc import Sequence
from typing import Any

import numpy as np
from numba import typeof
from numpy.typing import DTypeLike, NDArray

from dishloop.cultures.base import Electrodes
from dishloop.cultures.spiking import kernels
from dishloop.cultures.spiking.anatomy import Anatomy
from dishloop.cultures.spiking.settings import SpikingSettings
from dishloop.cultures.spiking.state import build_state, slow_step_ms
from dishloop.errors import DishloopError
from dishloop.messages import NO_SPIKES, Pulses, Spikes

# Random inputs are drawn for many windows at once, but never so many that other sessions wait.
BLOCK_INPUTS, BLOCK_WINDOWS = 50_000, 250
# They keep a pulse's strength a number, in single precision too.
THRESHOLD_LIMITS = (1e-30, 1e30)
NO_PULSES = np.zeros((3, 0))


class Network:
    def __init__(
        self,
        settings: SpikingSettings,
        electrodes: Electrodes,
        anatomy: Anatomy,
        rng: np.random.Generator,
        real: DTypeLike = np.float32,
    ) -> None:
        self.state = state = build_state(settings, electrodes, anatomy, real)
        self.recruited: list[float] = []
        """How many neurons each of the latest pulses recruited."""
        self._settings, self._rng, self._clock = settings, rng, state.constants[0]
        self._target_shares, self._positions_um = anatomy.target_shares, anatomy.positions_um
        self._steps = steps = int(self._clock["window_steps"])
        self._times_ms = [step * electrodes.window_ms / steps for step in range(steps)]
        self._last_channel = electrodes.channels - 1
        self._recorded, self._fired_at = state.recorded, state.neurons["fired_at"]
        self._step_ms = electrodes.window_ms / steps
        self._fluctuation = settings.fluctuation * rng.standard_normal(
            state.neurons["patch"].max() + 1
        )
        self._draw_block()
        # Compiled now, so that no window waits for it. Calling the result spares each window
        # Numba's check of the types, which would add a sixth to its time.
        self._run_window = kernels.run_window.compile((typeof(state), typeof(NO_PULSES)))
        self._modulate = kernels.modulate.compile((typeof(state), typeof(0.0)))

    def step(self, pulses: Pulses) -> Spikes:
        if not self._windows_left:
            self._draw_block()
        self._windows_left -= 1
        if pulses.channel:
            if not 0 <= min(pulses.channel) <= max(pulses.channel) <= self._last_channel:
                raise DishloopError(f"pulses: channels must be from 0 to {self._last_channel}")
            steps = [bisect(self._times_ms, at_ms) - 1 for at_ms in pulses.at_ms]
            columns = np.array((pulses.channel, steps, pulses.amplitude), float)
            count = self._run_window(self.state, columns)
            self.recruited = columns[2].tolist()
        else:
            count = self._run_window(self.state, NO_PULSES)
        if not count:
            return NO_SPIKES
        channels, steps = self._recorded[:, :count].tolist()
        return Spikes(channels, [*map(self._times_ms.__getitem__, steps)])

    def _draw_block(self) -> None:
        """Draw the random inputs and the slow fluctuation of the windows to come."""
        settings, clock, rng = self._settings, self._clock, self._rng
        chance = settings.input_hz * self._step_ms / 1000
        draws = math.ceil(chance * settings.neurons)
        self._windows_left = min(BLOCK_INPUTS // max(draws * self._steps, 1) + 1, BLOCK_WINDOWS)
        steps, slow_steps = self._windows_left * self._steps, int(clock["slow_steps"])
        highest = round(min(draws / chance, 2**32)) if draws else 1
        inputs = rng.integers(highest, size=(steps, draws), dtype=np.uint32)

        rows = len(range(-int(clock["step"]) % slow_steps, steps, slow_steps))
        kept = math.exp(-slow_step_ms(clock) / settings.fluctuation_ms)
        changes = rng.standard_normal((rows, len(self._fluctuation)))
        changes *= settings.fluctuation * math.sqrt(1 - kept**2)
        for change in changes:
            change += kept * self._fluctuation
            self._fluctuation = change
        fluctuations = changes.astype(self.state.membrane.dtype)
        self.state = self.state._replace(inputs=inputs, fluctuations=fluctuations)
        clock["input_row"] = clock["slow_row"] = 0

    def set_thresholds(self, thresholds: Sequence[float]) -> None:
        self.state.electrodes["threshold"] = np.clip(thresholds, *THRESHOLD_LIMITS)

    def modulate(self, third_factor: float) -> None:
        self._modulate(self.state, third_factor)

    def fired_within(self, neurons: NDArray[Any], duration_ms: float) -> list[int]:
        """Return the places in `neurons` of those that have just fired."""
        since = int(self._clock["step"]) - duration_ms / self._step_ms
        places: list[int] = (self._fired_at[neurons] >= since).nonzero()[0].tolist()
        return places

    def idle(self, seconds: float) -> None:
        """Let what is brief die away. The time itself is not simulated."""
        self._clock["step"] += round(seconds * 1000 / self._step_ms)
        self.state.fired[:, 0] = self.state.membrane[: kernels.DRIVE] = self._windows_left = 0

    def anatomy(self) -> Anatomy:
        count = self._settings.neurons
        neurons, synapses = self.state.neurons[:count], self.state.synapses.reshape(count, -1)
        return Anatomy(
            self._positions_um,
            neurons["threshold"].copy(),
            self._target_shares,
            neurons["bias"].copy(),
            synapses["target"].copy(),
            synapses["weight"].copy(),
        )
