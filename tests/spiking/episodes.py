"""A session of the spiking culture, with all that went into its network and all that came out.

Another simulator can then be given the same network and the same inputs.
"""

from bisect import bisect
from dataclasses import dataclass, field

import numpy as np

from dishloop import Loop, Settings
from dishloop.cultures import Electrodes
from dishloop.cultures.registry import CULTURES
from dishloop.cultures.spiking.network import Network

STEP_MS, WINDOW_STEPS, SLOW_STEPS, THRESHOLD = 0.5, 20, 100, 20
STEP_TIMES_MS = np.arange(WINDOW_STEPS) * STEP_MS
# A quick ball and brief feedback give a few seconds both bursts and noise.
EVENTFUL = {
    "court": {"ball_px_per_s": 1500},
    "feedback": {"noise_ms": 600, "noise_rate_hz": 30, "rest_ms": 100},
}


@dataclass
class Episode:
    """Times are in steps. Synapses are in the order of `anatomy.targets`."""

    settings: object
    electrodes: Electrodes
    anatomy: object
    patches: np.ndarray
    steps: int = 0
    inputs: list = field(default_factory=list)
    """For each step, the neurons that get a random input."""
    fluctuations: list = field(default_factory=list)
    """For each slow step, each patch's value."""
    pulses: list = field(default_factory=list)
    """Each is (step, channel, amplitude)."""
    third_factors: dict = field(default_factory=dict)
    spikes: list = field(default_factory=list)
    """Each is (step, neuron)."""
    recorded: list = field(default_factory=list)
    """Each is (step, channel)."""
    weights: np.ndarray = None

    @property
    def sources(self):
        return np.repeat(np.arange(self.settings.neurons), self.settings.synapses)

    @property
    def delays(self):
        places_um = self.anatomy.positions_um
        lengths_um = np.hypot(
            *(places_um[self.sources] - places_um[self.anatomy.targets.ravel()]).T
        )
        return np.rint(np.minimum(1 + lengths_um / 300, 12) / STEP_MS).astype(int)

    def needed(self, channel):
        """Return the strength that a pulse needs to recruit each neuron, when it is rested."""
        distances_um = np.hypot(
            *(self.anatomy.positions_um - self.electrodes.positions_um[channel]).T
        )
        return self.anatomy.thresholds * (1 + (distances_um / 125) ** 2)


class WatchedNetwork(Network):
    def watch(self):
        patches = self.state.neurons["patch"][:-1]
        self.episode = Episode(self._settings, self.electrodes, self.anatomy(), patches)

    def step(self, pulses):
        spikes, episode, state = super().step(pulses), self.episode, self.state
        clock, start = state.constants[0], episode.steps
        episode.steps += WINDOW_STEPS
        episode.inputs.extend(state.inputs[clock["input_row"] - WINDOW_STEPS : clock["input_row"]])
        if start % SLOW_STEPS == 0:
            episode.fluctuations.append(state.fluctuations[clock["slow_row"] - 1])
        for channel, at_ms, size in zip(
            pulses.channel, pulses.at_ms, pulses.amplitude, strict=True
        ):
            episode.pulses.append((start + bisect(STEP_TIMES_MS, at_ms) - 1, channel, size))
        for step in range(start, episode.steps):
            count = state.fired[step & clock["row_mask"], 0]
            neurons = state.fired[step & clock["row_mask"], 1 : count + 1].tolist()
            episode.spikes += [(step, neuron) for neuron in neurons]
        steps = [start + round(at_ms / STEP_MS) for at_ms in spikes.at_ms]
        episode.recorded += zip(steps, spikes.channel, strict=True)
        return spikes

    def modulate(self, third_factor):
        super().modulate(third_factor)
        self.episode.third_factors[self.episode.steps] = third_factor


def play(given, real=np.float64):
    """Rounding decides a spike now and then, so simulators are compared in double precision."""
    settings = Settings.parse(given)
    electrodes, own = Electrodes.of(settings.array, 10), CULTURES.settings_of(settings.culture)
    culture = CULTURES.build(settings.culture, electrodes, rng := settings.rng("culture"))
    culture.network = network = WatchedNetwork(
        own, electrodes, culture.network.anatomy(), rng, real
    )
    network.electrodes = electrodes
    network.watch()
    Loop(settings, culture).play(settings.make_task())
    network.episode.weights = network.anatomy().weights.ravel()
    return network.episode


def small(rule, seconds, seed=0):
    culture = {"kind": "spiking", "neurons": 200, "synapses": 40, "plasticity": rule}
    return play(
        {"culture": culture | {"target_hz": 3}, "seconds": seconds, "seed": seed} | EVENTFUL
    )
