"""The equations of docs/spiking.md as a Brian2 network, with an `Episode`'s inputs."""

import brian2 as b2
import numpy as np
from brian2 import ms

from tests.spiking.episodes import SLOW_STEPS, STEP_MS, THRESHOLD, WINDOW_STEPS

DT = STEP_MS * ms
NEURON = """
dv/dt = (drive + I - a - v) / (20*ms) : 1
dI/dt = -I / (5*ms) : 1
da/dt = -a / (150*ms) : 1
drive : 1
bias : 1
fluctuation : 1
patch : integer (constant)
target_spikes : 1 (constant)
spike_count : 1
resource : 1
kept : 1
fired_at : integer
fatigue : 1
reached_at : integer
mean_weight : 1 (constant)
excitation_before : 1
excitation_after : 1
inhibition_before : 1
inhibition_after : 1
"""
RESET = """
v = -0.3
a += adaptation
resource = 1 - (1 - resource * (1 - depression)) * exp((fired_at - t_in_timesteps) * dt / recovery)
kept = exp((fired_at - t_in_timesteps) * dt / tau_e)
spike_count += 1
fired_at = t_in_timesteps
"""
REGULATE = """
bias = clip(bias + homeostasis * (target_spikes - spike_count), -1, 1.5)
spike_count = 0
fluctuation = fluctuations(t, patch)
drive = bias + fluctuation
"""
RECRUIT = """
fatigue_post *= exp((reached_at_post - t_in_timesteps) * dt / second)
v_post += int(margin > 1 + fatigue_post**2) * (1000 - v_post)
fatigue_post += 0.012
reached_at_post = t_in_timesteps
"""
TRANSMIT = "I_post += w * resource_pre"
PAIR = "int(mean_weight_pre > 0) * int({0} < 200) * stdp * exp(-({0}) * dt / (20*ms))"
DEPRESS = f"""
w -= clip(1.05 * {PAIR.format("t_in_timesteps - fired_at_post")}, 0, abs(w))
arrived_at = t_in_timesteps
"""
POTENTIATE = f"""
change = {PAIR.format("t_in_timesteps - arrived_at")}
w += int(change > 0) * (clip(w + change, 0, max_weight * mean_weight_pre) - w)
"""
MODULATE = """
excitatory = int(mean_weight_pre > 0)
excitation_before_post += w * excitatory
inhibition_before_post += w * (1 - excitatory)
decay = exp((fired_at_pre * DT - t) / tau_e)
change = third_factors(t) * abs(mean_weight_pre) * decay * eligibility
w = mean_weight_pre * clip((w + change) / mean_weight_pre, 0.001, max_weight)
excitation_after_post += w * excitatory
inhibition_after_post += w * (1 - excitatory)
"""
SCALE = """
excitatory = int(mean_weight_pre > 0)
before = excitatory * excitation_before_post + (1 - excitatory) * inhibition_before_post
w *= before / (excitatory * excitation_after_post + (1 - excitatory) * inhibition_after_post)
"""
CLEAR = "; ".join(
    f"{k}_{when} = 0" for k in ("excitation", "inhibition") for when in ("before", "after")
)


def build(episode):
    """Return the network, its monitor of spikes, and its synapses."""
    b2.defaultclock.dt = DT
    settings, anatomy = episode.settings, episode.anatomy
    excitatory = settings.excitation / (0.8 * settings.synapses)
    third_factors = np.zeros(episode.steps // WINDOW_STEPS + 1)
    for step, value in episode.third_factors.items():
        third_factors[step // WINDOW_STEPS] = value
    names = settings.model_dump(
        include={"adaptation", "depression", "homeostasis", "max_weight"}
    ) | {
        "DT": DT,
        "recovery": settings.recovery_ms * ms,
        "tau_e": settings.eligibility_ms * ms,
        "stdp": settings.stdp_rate * excitatory,
        "fluctuations": b2.TimedArray(np.array(episode.fluctuations, float), SLOW_STEPS * DT),
        "third_factors": b2.TimedArray(third_factors, WINDOW_STEPS * DT),
    }
    neurons = b2.NeuronGroup(
        settings.neurons,
        NEURON,
        method="euler",
        threshold="v > 1",
        reset=RESET,
        refractory=2 * ms,
        namespace=names,
    )
    neurons.bias, neurons.patch, neurons.resource = anatomy.biases, episode.patches, 1
    neurons.target_spikes = anatomy.target_shares * settings.target_hz * 0.05
    neurons.fired_at = neurons.reached_at = -(10**9)
    inhibitory = -settings.inhibition / (0.2 * settings.synapses)
    neurons.mean_weight = np.where(np.arange(settings.neurons) % 5 == 4, inhibitory, excitatory)
    neurons.run_regularly(REGULATE, dt=SLOW_STEPS * DT, when="start", order=3)
    synapses, monitor = _synapses(episode, neurons, names), b2.SpikeMonitor(neurons)
    network = b2.Network(
        neurons, synapses, monitor, _inputs(episode, neurons), _pulses(episode, neurons)
    )
    network.schedule = ["start", "groups", "thresholds", "resets", "synapses", "end"]
    return network, monitor, synapses


def _synapses(episode, neurons, names):
    model, on_pre, on_post, delay = "w : 1", {"pre": TRANSMIT}, None, None
    if (rule := episode.settings.rule) == "stdp":
        model += "\narrived_at : integer"
        on_pre, on_post = {"pre": TRANSMIT + DEPRESS}, POTENTIATE
    elif rule == "three-factor":
        model += "\neligibility : 1"
        on_pre["tag"] = "eligibility = eligibility * kept_pre + fluctuation_post"
        delay = {"tag": 0 * ms}
    synapses = b2.Synapses(
        neurons, neurons, model, on_pre=on_pre, on_post=on_post, delay=delay, namespace=names
    )
    synapses.connect(i=episode.sources, j=episode.anatomy.targets.ravel().astype(int))
    synapses.w, synapses.pre.delay = episode.anatomy.weights.ravel(), episode.delays * DT
    if rule == "stdp":
        synapses.arrived_at = -(10**9)
    if episode.third_factors:
        times = np.array(list(episode.third_factors)) * DT
        for order, (group, code) in enumerate(
            [(neurons, CLEAR), (synapses, MODULATE), (synapses, SCALE)]
        ):
            group.run_at(code, times, when="start", order=order)
    return synapses


def _inputs(episode, neurons):
    """A generator fires once a step at most, so a neuron's second input comes from a second one."""
    drawn, count = np.sort(episode.inputs, axis=1).astype(int), len(neurons)
    repeats = np.zeros_like(drawn)
    for column in range(1, drawn.shape[1]):
        repeats[:, column] = (drawn[:, column] == drawn[:, column - 1]) * (
            repeats[:, column - 1] + 1
        )
    used = drawn < count
    sources = np.arange(count * (repeats[used].max() + 1))
    generator = b2.SpikeGeneratorGroup(
        len(sources), (drawn + count * repeats)[used], np.nonzero(used)[0] * DT
    )
    synapses = b2.Synapses(generator, neurons, on_pre="I_post += 1", delay=0 * ms)
    synapses.connect(i=sources, j=sources % count)
    return [generator, synapses]


def _pulses(episode, neurons):
    """Each amplitude on each electrode is one generator."""
    kinds = sorted({pulse[1:] for pulse in episode.pulses})
    generator = b2.SpikeGeneratorGroup(
        len(kinds),
        [kinds.index(pulse[1:]) for pulse in episode.pulses],
        np.array([pulse[0] for pulse in episode.pulses]) * DT,
    )
    margins = np.array([size / THRESHOLD / episode.needed(channel) for channel, size in kinds])
    synapses = b2.Synapses(
        generator, neurons, "margin : 1 (constant)", on_pre=RECRUIT, delay=0 * ms
    )
    sources, targets = np.nonzero(margins > 1)
    synapses.connect(i=sources, j=targets)
    synapses.margin = margins[sources, targets]
    return [generator, synapses]


def standalone(episode, folder):
    """Compile and run the C++ program. Return its spikes, as (step, neuron), and last weights."""
    b2.set_device("cpp_standalone")
    b2.device.reinit()
    b2.device.activate(directory=str(folder))
    network, monitor, synapses = build(episode)
    network.run(episode.steps * DT)
    steps = np.rint(monitor.t / DT).astype(int).tolist()
    return list(zip(steps, monitor.i[:].tolist(), strict=True)), np.array(synapses.w[:])
