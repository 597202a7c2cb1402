"""The network's equations, one function each, under the names that docs/spiking.md gives them.

The kernels draw no random numbers and hold no constants: all comes in the arrays of a `State`.
Numba does not check indices, so while you change them, set NUMBA_BOUNDSCHECK=1 and a new
NUMBA_CACHE_DIR.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

Table = Any
"""An array of records, or one of them, whose fields are attributes. `state.py` lists the fields."""
Numbers = NDArray[Any]

NO_RULE, STDP, THREE_FACTOR = range(3)
POTENTIAL, CURRENT, ADAPTATION, DRIVE, FLUCTUATION = range(5)
WORD = 8

# Without the GIL, a server's other sessions go on while a large network steps in a thread.
kernel: Callable[[Any], Any] = njit(cache=True, nogil=True, error_model="numpy")


class State(NamedTuple):
    constants: Table
    """One record, called `c` below. It also has the count of steps."""
    membrane: Numbers
    """`[POTENTIAL, CURRENT, ADAPTATION, DRIVE or FLUCTUATION, neuron]`."""
    above: Numbers
    """A byte for each neuron: whether it is above threshold."""
    neurons: Table
    synapses: Table
    first_synapse: Numbers
    """`[neuron, delay]`: where its synapses of that many steps begin. The last is their end."""
    fired: Numbers
    """`[step & row_mask]`: how many neurons fired in a recent step, and then which."""
    inputs: Numbers
    """`[step]`: the neurons that get a random input. A number past the last neuron is none."""
    fluctuations: Numbers
    """`[slow step, patch]`."""
    electrodes: Table
    listeners: Numbers
    """The channels that hear each neuron, from its `first_listener` up to the next neuron's."""
    recorded: Numbers
    """`[0 for its channel or 1 for its step, spike]`, of the latest window."""
    inbound: Table
    """For STDP. `synapse` lists the excitatory ones by target, and `arrived_at` is by synapse."""


@kernel
def regulate(c: Table, membrane: Numbers, neurons: Table, fluctuations: Numbers) -> None:
    """Homeostasis, and the fluctuation's next value."""
    for n in range(membrane.shape[1]):
        neuron = neurons[n]
        bias = neuron.bias + c.homeostasis * (neuron.target_spikes - neuron.spikes)
        neuron.bias, neuron.spikes = min(max(bias, c.lowest_bias), c.highest_bias), 0
        membrane[FLUCTUATION, n] = fluctuation = fluctuations[c.slow_row, neuron.patch]
        membrane[DRIVE, n] = neuron.bias + fluctuation


@kernel
def integrate(c: Table, membrane: Numbers, above: Numbers) -> None:
    """One Euler step. With no branch and no search in them, the loops compile to vector code."""
    v, current, adaptation = membrane[POTENTIAL], membrane[CURRENT], membrane[ADAPTATION]
    drive, leak, threshold = membrane[DRIVE], c.leak, c.threshold
    current_kept, adaptation_kept, floor = c.current_kept, c.adaptation_kept, c.floor
    for n in range(len(v)):
        v[n] += (drive[n] + current[n] - adaptation[n] - v[n]) * leak
        # Arithmetic on denormal numbers is many times slower, so nothing decays all the way to 0.
        current[n] = current[n] * current_kept + floor
        adaptation[n] = adaptation[n] * adaptation_kept + floor
    for n in range(len(v)):
        above[n] = v[n] > threshold


@kernel
def find_spikes(c: Table, above: Numbers, words: Numbers, neurons: Table, fired: Numbers) -> None:
    """List the neurons that fire. Few do, so `above` is searched as `words` of eight."""
    row, count = c.step & c.row_mask, 0
    for word in range(len(words)):
        if words[word]:
            for n in range(word * WORD, word * WORD + WORD):
                if above[n] and c.step - neurons[n].fired_at >= c.refractory_steps:
                    count += 1
                    fired[row, count] = n
    fired[row, 0] = count


@kernel
def tag(
    c: Table, n: int, membrane: Numbers, first: Numbers, neurons: Table, synapses: Table
) -> None:
    """Eligibility: a spike marks each of its synapses with how excitable the target is."""
    neuron = neurons[n]
    # A field has the network's precision, where a variable would be a double, and slower.
    neuron.eligibility_kept = math.exp((neuron.fired_at - c.step) / c.eligibility_steps)
    kept = neuron.eligibility_kept
    for s in range(first[n, 0], first[n, -1]):
        synapse = synapses[s]
        synapse.eligibility = synapse.eligibility * kept + membrane[FLUCTUATION, synapse.target]


@kernel
def reset(c: Table, n: int, membrane: Numbers, neurons: Table) -> None:
    """What a spike does to its own neuron: reset, adaptation and short-term depression."""
    neuron = neurons[n]
    membrane[POTENTIAL, n] = c.reset
    membrane[ADAPTATION, n] += c.adaptation
    spent = 1 - neuron.resource * (1 - c.depression)
    neuron.resource = 1 - spent * math.exp((neuron.fired_at - c.step) / c.recovery_steps)
    neuron.spikes += 1
    neuron.fired_at = c.step


@kernel
def transmit(
    c: Table, current: Numbers, fired: Numbers, first: Numbers, neurons: Table, synapses: Table
) -> None:
    """Deliver the spikes that reach their synapses in this step."""
    step, row_mask = c.step, c.row_mask
    for delay in range(c.shortest_delay, first.shape[1] - 1):
        row = (step - delay) & row_mask
        for place in range(1, fired[row, 0] + 1):
            n = fired[row, place]
            resource = neurons[n].resource
            for s in range(first[n, delay], first[n, delay + 1]):
                current[synapses[s].target] += synapses[s].weight * resource


@kernel
def pair(
    c: Table, fired: Numbers, first: Numbers, neurons: Table, synapses: Table, inbound: Table
) -> None:
    """STDP between nearest spikes: a spike that arrives depresses, and the target's potentiates."""
    for delay in range(c.shortest_delay, first.shape[1] - 1):
        row = (c.step - delay) & c.row_mask
        for place in range(1, fired[row, 0] + 1):
            n = fired[row, place]
            if not neurons[n].inhibitory:
                for s in range(first[n, delay], first[n, delay + 1]):
                    synapse = synapses[s]
                    inbound[s].arrived_at = c.step
                    since = c.step - neurons[synapse.target].fired_at
                    if since < c.pairing_steps:
                        change = c.stdp_depression * math.exp(-since / c.stdp_steps)
                        synapse.weight = max(synapse.weight - change, 0)
    row = c.step & c.row_mask
    for place in range(1, fired[row, 0] + 1):
        n = fired[row, place]
        for each in range(neurons[n].first_inbound, neurons[n + 1].first_inbound):
            s = inbound[each].synapse
            since = c.step - inbound[s].arrived_at
            if since < c.pairing_steps:
                change = c.stdp_potentiation * math.exp(-since / c.stdp_steps)
                synapses[s].weight = min(synapses[s].weight + change, c.max_weight * c.excitatory)


@kernel
def recruit(c: Table, v: Numbers, neurons: Table, electrode: Table, amplitude: float) -> int:
    """Make the neurons that a pulse reaches fire in the next step. Return how many they are."""
    strength, count = min(abs(amplitude) / electrode.threshold, c.strongest), 0
    for n in range(len(v)):
        neuron = neurons[n]
        squared_um = (neuron.x_um - electrode.x_um) ** 2 + (neuron.y_um - electrode.y_um) ** 2
        needed = neuron.threshold * (1 + squared_um / c.reach_um**2)
        if strength > needed:
            fatigue = neuron.fatigue * math.exp((neuron.reached_at - c.step) / c.fatigue_steps)
            neuron.fatigue, neuron.reached_at = fatigue + c.fatigue, c.step
            if strength > needed * (1 + fatigue**2):
                v[n] = c.recruited
                count += 1
    return count


@kernel
def run_window(state: State, pulses: Numbers) -> int:
    """Simulate a window, and return how many spikes are in `state.recorded`.

    `pulses` has a row of channels, one of steps in order, and one of amplitudes. Each amplitude is
    replaced by the number of neurons that it recruited.
    """
    c, membrane, above, neurons = state.constants[0], state.membrane, state.above, state.neurons
    synapses, first, fired = state.synapses, state.first_synapse, state.fired
    inputs, electrodes, recorded = state.inputs, state.electrodes, state.recorded
    v, current, words = membrane[POTENTIAL], membrane[CURRENT], above.view(np.uint64)
    count = pulse = 0
    for step in range(c.window_steps):
        if c.step % c.slow_steps == 0:
            regulate(c, membrane, neurons, state.fluctuations)
            c.slow_row += 1
        integrate(c, membrane, above)
        find_spikes(c, above, words, neurons, fired)
        for place in range(1, fired[c.step & c.row_mask, 0] + 1):
            n = fired[c.step & c.row_mask, place]
            if c.rule == THREE_FACTOR:
                tag(c, n, membrane, first, neurons, synapses)
            reset(c, n, membrane, neurons)
            for each in range(neurons[n].first_listener, neurons[n + 1].first_listener):
                channel = state.listeners[each]
                if c.step - electrodes[channel].heard_at >= c.refractory_steps:
                    electrodes[channel].heard_at = c.step
                    recorded[0, count], recorded[1, count] = channel, step
                    count += 1
        transmit(c, current, fired, first, neurons, synapses)
        for each in range(inputs.shape[1]):
            if inputs[c.input_row, each] < len(v):
                current[inputs[c.input_row, each]] += c.input_weight
        if c.rule == STDP:
            pair(c, fired, first, neurons, synapses, state.inbound)
        while pulse < pulses.shape[1] and pulses[1, pulse] <= step:
            electrode = electrodes[int(pulses[0, pulse])]
            pulses[2, pulse] = recruit(c, v, neurons, electrode, pulses[2, pulse])
            pulse += 1
        c.step += 1
        c.input_row += 1
    return count


@kernel
def modulate(state: State, third_factor: float) -> None:
    """The three-factor rule, and then the scaling of each neuron's inputs back to their sums."""
    c, first = state.constants[0], state.first_synapse
    neurons, synapses = state.neurons, state.synapses
    before, after = np.zeros((2, len(first))), np.zeros((2, len(first)))
    for n in range(len(first)):
        kind = int(neurons[n].inhibitory)
        mean = c.inhibitory if kind else c.excitatory
        kept = math.exp((neurons[n].fired_at - c.step) / c.eligibility_steps)
        rate = third_factor * abs(mean) * kept
        least, most = mean * c.min_weight, mean * c.max_weight
        lowest, highest = min(least, most), max(least, most)
        for s in range(first[n, 0], first[n, -1]):
            synapse = synapses[s]
            before[kind, synapse.target] += synapse.weight
            synapse.weight = min(max(synapse.weight + rate * synapse.eligibility, lowest), highest)
            after[kind, synapse.target] += synapse.weight
    scales = np.where(after == 0, 1, before / after)
    for n in range(len(first)):
        for s in range(first[n, 0], first[n, -1]):
            synapses[s].weight *= scales[int(neurons[n].inhibitory), synapses[s].target]
