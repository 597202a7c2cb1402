"""Your own Brian2 network as the culture. Brian2 needs a C++ compiler.

    pip install brian2
    dishloop cultures check examples/brian2_culture.py:Brian2Culture
    dishloop run --culture examples/brian2_culture.py:Brian2Culture --seconds 60

Put your model in `build_network`. This one is a plain random network, and learns nothing.
"""

import threading
import weakref
from queue import SimpleQueue

import brian2 as b2
import numpy as np
from brian2 import ms
from pydantic import Field

from dishloop import Pulses, Spikes
from dishloop.cultures import CultureSettings

# Ctrl-C is for the session, which would otherwise wait for a network that has stopped.
b2.prefs.core.stop_on_keyboard_interrupt = False

STEP_MS = 0.5
RECRUITED_WITHIN_UM, HEARD_WITHIN_UM = 120, 70


def build_network(count, clock, rng):
    """Return the neurons, which need `v` and `drive`, and everything else that is to run."""
    # With fixed names, Brian2 compiles each part once, and not again for each culture.
    neurons = b2.NeuronGroup(
        count,
        """dv/dt = (drive + I - v) / (20*ms) : 1
        dI/dt = -I / (5*ms) : 1
        drive : 1""",
        threshold="v > 1",
        reset="v = 0",
        refractory=2 * ms,
        method="euler",
        clock=clock,
        name="neurons",
    )
    synapses = b2.Synapses(neurons, neurons, "w : 1", on_pre="I += w", clock=clock, name="synapses")
    sources, targets = np.nonzero(rng.random((count, count)) < 50 / count)
    synapses.connect(i=sources, j=targets)
    synapses.w = np.where(sources % 5, 0.3, -1.5)
    return neurons, [synapses]


class Brian2Culture:
    """A Brian2 network on the array. Pulses fire the neurons near them."""

    class Settings(CultureSettings):
        neurons: int = Field(500, ge=50, le=5000)

    def __init__(self, settings, electrodes, rng):
        self._pulses, self._spikes = SimpleQueue(), SimpleQueue()
        self._thresholds = [20] * electrodes.channels
        # Brian2 takes far longer to start a run than to simulate a window. So one long run waits
        # in a thread for each window's pulses, until this culture is dropped.
        arguments = (settings, electrodes, rng, self._pulses, self._spikes)
        threading.Thread(target=simulate, args=arguments, daemon=True).start()
        weakref.finalize(self, self._pulses.put, None).atexit = False
        self._answer()

    def set_thresholds(self, thresholds):
        """With this method, the tissue passes on every pulse, and adds no spikes of its own."""
        self._thresholds = thresholds

    def step(self, pulses: Pulses) -> Spikes:
        pairs = zip(pulses.channel, pulses.amplitude, strict=True)
        self._pulses.put([(at, abs(size) / max(self._thresholds[at], 1e-9)) for at, size in pairs])
        return self._answer()

    def _answer(self):
        if isinstance(answer := self._spikes.get(), Exception):
            raise answer
        return answer


def simulate(settings, electrodes, rng, pulses, spikes):
    try:
        Simulation(settings, electrodes, rng, pulses, spikes).run()
        raise RuntimeError("the Brian2 network has stopped")
    except Exception as error:
        spikes.put(error)


class Simulation:
    def __init__(self, settings, electrodes, rng, pulses, spikes):
        self.electrodes, self.rng, self.pulses, self.spikes = electrodes, rng, pulses, spikes
        self.step_ms = electrodes.window_ms / round(electrodes.window_ms / STEP_MS)
        self.clock = b2.Clock(self.step_ms * ms)
        self.neurons, others = build_network(settings.neurons, self.clock, rng)
        sites_um = np.array(electrodes.positions_um)
        places_um = rng.choice(sites_um, settings.neurons) + rng.normal(
            0, 60, (settings.neurons, 2)
        )
        self.distances_um = np.linalg.norm(places_um[:, None] - sites_um, axis=2)
        hears = self.distances_um < HEARD_WITHIN_UM
        hears[:, list(electrodes.excluded)] = False
        self.listeners = [np.flatnonzero(row).tolist() for row in hears]
        self.heard, self.steps = Spikes([], []), 0
        self.network = b2.Network(
            self.neurons,
            *others,
            b2.NetworkOperation(self.open_window, dt=electrodes.window_ms * ms, when="start"),
            b2.NetworkOperation(self.listen, clock=self.clock, when="end"),
        )

    def run(self):
        self.network.run(1e7 * b2.second, namespace={})

    def open_window(self):
        """Hand over the last window's spikes, and start this one with its pulses."""
        self.spikes.put(self.heard)
        self.heard, self.steps = Spikes([], []), 0
        if (pulses := self.pulses.get()) is None:
            return self.network.stop()
        # Brian2's own noise would come from NumPy's global generator, and not from the seed.
        self.neurons.drive_[:] = self.rng.normal(0.65, 0.5, len(self.neurons))
        for channel, strength in pulses:
            reach_um = RECRUITED_WITHIN_UM * np.sqrt(max(strength - 1, 0))
            self.neurons.v_[self.distances_um[:, channel] < reach_um] = 10
        return None

    def listen(self):
        for neuron in self.neurons.spikes.tolist():
            for channel in self.listeners[neuron]:
                self.heard.channel.append(channel)
                self.heard.at_ms.append(self.steps * self.step_ms)
        self.steps += 1
