"""The equations of docs/spiking.md, written out plainly and slowly."""

from collections import defaultdict

import numpy as np

from tests.spiking.episodes import SLOW_STEPS, STEP_MS, THRESHOLD


class Transcription:
    """Runs an `Episode`'s network on its inputs. Every trace decays in every step."""

    def __init__(self, episode):
        self.episode, self.s = episode, episode.settings
        count, anatomy = self.s.neurons, episode.anatomy
        self.sources, self.targets, self.delays = (
            episode.sources,
            anatomy.targets.ravel(),
            episode.delays,
        )
        self.w, self.bias = anatomy.weights.ravel().copy(), anatomy.biases.copy()
        self.excitatory = self.sources % 5 != 4
        sums = np.where(self.excitatory, self.s.excitation / 0.8, -self.s.inhibition / 0.2)
        self.mean = sums / self.s.synapses
        self.v, self.current, self.adaptation, self.fatigue, self.count = np.zeros((5, count))
        self.available, self.resource = np.ones((2, count))
        self.eligibility, self.arrived_ms = np.zeros(len(self.w)), np.full(len(self.w), -np.inf)
        self.fired_ms = np.full(count, -np.inf)
        self.spikes, self.arrivals, self.pulses = [], defaultdict(list), defaultdict(list)
        for step, *pulse in episode.pulses:
            self.pulses[step].append(pulse)
        for step in range(episode.steps):
            self.step(step, step * STEP_MS)
            if step + 1 in episode.third_factors:
                self.modulate(episode.third_factors[step + 1])

    def step(self, step, now_ms):
        s, episode = self.s, self.episode
        if step % SLOW_STEPS == 0:
            wanted = episode.anatomy.target_shares * s.target_hz * 0.05
            self.bias = np.clip(self.bias + s.homeostasis * (wanted - self.count), -1, 1.5)
            self.count[:] = 0
        xi = episode.fluctuations[step // SLOW_STEPS][episode.patches]
        self.v += (self.bias + xi + self.current - self.adaptation - self.v) * STEP_MS / 20
        self.current -= self.current * STEP_MS / 5
        self.adaptation -= self.adaptation * STEP_MS / 150

        fired = np.flatnonzero((self.v > 1) & (now_ms - self.fired_ms >= 2))
        for n in fired.tolist():
            self.spikes.append((step, n))
            self.v[n], self.fired_ms[n], self.resource[n] = -0.3, now_ms, self.available[n]
            self.adaptation[n] += s.adaptation
            self.available[n] *= 1 - s.depression
            self.count[n] += 1
            for synapse in range(n * s.synapses, (n + 1) * s.synapses):
                self.eligibility[synapse] += xi[self.targets[synapse]]
                self.arrivals[step + self.delays[synapse]].append(synapse)

        arrived = np.array(self.arrivals.pop(step, []), int)
        sent = self.w[arrived] * self.resource[self.sources[arrived]]
        np.add.at(self.current, self.targets[arrived], sent)
        np.add.at(self.current, (inputs := episode.inputs[step])[inputs < s.neurons], 1)
        if s.rule == "stdp":
            self.pair(now_ms, arrived[self.excitatory[arrived]], fired)
        for channel, amplitude in self.pulses[step]:
            margins = amplitude / THRESHOLD / episode.needed(channel)
            self.v[margins > 1 + self.fatigue**2] = 1000
            self.fatigue[margins > 1] += 0.012

        self.available = 1 - (1 - self.available) * np.exp(-STEP_MS / s.recovery_ms)
        self.eligibility *= np.exp(-STEP_MS / s.eligibility_ms)
        self.fatigue *= np.exp(-STEP_MS / 1000)

    def pair(self, now_ms, arrived, fired):
        def change(synapses, since_ms):
            return (
                self.s.stdp_rate * self.mean[synapses] * np.exp(-since_ms / 20) * (since_ms < 100)
            )

        less = 1.05 * change(arrived, now_ms - self.fired_ms[self.targets[arrived]])
        self.w[arrived], self.arrived_ms[arrived] = np.maximum(self.w[arrived] - less, 0), now_ms
        for n in fired:
            inputs = np.flatnonzero((self.targets == n) & (now_ms - self.arrived_ms < 100))
            grown = self.w[inputs] + change(inputs, now_ms - self.arrived_ms[inputs])
            self.w[inputs] = np.minimum(grown, self.s.max_weight * self.mean[inputs])

    def modulate(self, third_factor):
        groups = self.targets * 2 + self.excitatory
        before = np.bincount(groups, self.w)
        self.w += third_factor * abs(self.mean) * self.eligibility
        self.w = self.mean * np.clip(self.w / self.mean, 0.001, self.s.max_weight)
        self.w *= before[groups] / np.bincount(groups, self.w)[groups]

    def recorded(self):
        """Return what the electrodes hear of the spikes, as (step, channel)."""
        heard = []
        for channel, place_um in enumerate(self.episode.electrodes.positions_um):
            distances_um = np.hypot(*(self.episode.anatomy.positions_um - place_um).T)
            near, last = {n for n in distances_um.argsort()[:12] if distances_um[n] < 90}, -np.inf
            for step, neuron in self.spikes:
                if neuron in near and (step - last) * STEP_MS >= 2:
                    heard.append((last := step, channel))
        return sorted(heard)
