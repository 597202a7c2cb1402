"""What makes one network unlike the next: where its neurons are, and how they are wired."""

from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.spiking.settings import SpikingSettings

INHIBITORY_EVERY = 5
# A neuron lies within this distance of its own electrode, along both axes.
SCATTER_UM = 100
EXCITATORY_REACH_UM, INHIBITORY_REACH_UM = 1500, 1000
# The standard deviations of the logs of weights and of thresholds for a pulse.
WEIGHT_SPREAD, THRESHOLD_SPREAD = 0.5, 0.3
# Those of a target rate's two factors: one of its place, and one of its own.
PLACE_SPREAD, RATE_SPREAD, HIGHEST_SHARE = 1.0, 0.5, 20
# Pulses recruit inhibitory neurons more easily, which is what lets them suppress bursts.
INHIBITORY_THRESHOLD = 0.6
# The bias that holds a neuron near 1 Hz under the default settings, and what each e-fold adds.
USUAL_BIAS, BIAS_SLOPE = 0.47, 0.15
LOWEST_BIAS, HIGHEST_BIAS = -1.0, 1.5
# Synapses are handled this many at a time, to bound the memory and to let other threads run.
BATCH = 2**17
FURTHEST_UM, HEAVIEST = 1e30, 1e9


class Anatomy(NamedTuple):
    """All that a saved network holds. The last two are `[neuron, synapse]`."""

    positions_um: NDArray[Any]
    thresholds: NDArray[Any]
    """Each neuron's threshold for a pulse, as a multiple of the usual one."""
    target_shares: NDArray[Any]
    """Each neuron's target rate, as a multiple of `target_hz`."""
    biases: NDArray[Any]
    targets: NDArray[Any]
    weights: NDArray[Any]

    @classmethod
    def restored(cls, settings: SpikingSettings, arrays: Arrays) -> Self:
        neurons, synapses = shape = settings.neurons, settings.synapses
        if (saved := arrays["targets"].shape) != shape and len(saved) == 2:
            raise ValueError(f"it needs culture.neurons = {saved[0]} and synapses = {saved[1]}")
        weights = checked(arrays, "weights", shape, -HEAVIEST, HEAVIEST, np.float32)
        inhibitory = is_inhibitory(neurons)
        if (weights[inhibitory] > 0).any() or (weights[~inhibitory] < 0).any():
            raise ValueError("weights must have the sign of their neuron")
        return cls(
            checked(arrays, "positions_um", (neurons, 2), -FURTHEST_UM, FURTHEST_UM),
            checked(arrays, "thresholds", (neurons,), 1e-3, 1e3),
            checked(arrays, "target_shares", (neurons,), 0, HIGHEST_SHARE),
            checked(arrays, "biases", (neurons,), LOWEST_BIAS, HIGHEST_BIAS),
            checked(arrays, "targets", (neurons, synapses), 0, neurons - 1, np.int32),
            weights,
        )


def is_inhibitory(neurons: int) -> NDArray[np.bool_]:
    return np.asarray(np.arange(neurons) % INHIBITORY_EVERY == INHIBITORY_EVERY - 1)


def squares(positions_um: NDArray[Any], side_um: float) -> NDArray[np.intp]:
    """Number the squares of a grid that hold a neuron, and return each neuron's."""
    corners = (positions_um - positions_um.min(axis=0)) // side_um @ [1, 1j]
    return np.unique(corners, return_inverse=True)[1]


def batches(neurons: int, synapses: int) -> Iterator[slice]:
    size = BATCH // synapses
    return (slice(start, start + size) for start in range(0, neurons, size))


def draw_anatomy(
    settings: SpikingSettings, electrodes: Electrodes, rng: np.random.Generator
) -> Anatomy:
    """Share the neurons out among the electrodes in use, so that any layout has some near each."""
    neurons = settings.neurons
    sites_um = np.delete(electrodes.positions_um, electrodes.excluded, axis=0)
    # By position, so that the network does not depend on how the channels are numbered.
    sites_um = sites_um[np.lexsort(sites_um.T)]
    homes = np.arange(neurons) * len(sites_um) // neurons
    positions_um = sites_um[homes] + rng.uniform(-SCATTER_UM, SCATTER_UM, (neurons, 2))
    targets = _draw_targets(sites_um, homes, settings.synapses, rng)
    shares = _draw_target_shares(positions_um, rng)
    biases = USUAL_BIAS + BIAS_SLOPE * np.log(shares * settings.target_hz)
    return Anatomy(
        positions_um,
        rng.lognormal(0, THRESHOLD_SPREAD, neurons)
        * np.where(is_inhibitory(neurons), INHIBITORY_THRESHOLD, 1),
        shares,
        biases.clip(LOWEST_BIAS, HIGHEST_BIAS),
        targets,
        _draw_weights(settings, targets, rng),
    )


def _draw_target_shares(positions_um: NDArray[Any], rng: np.random.Generator) -> NDArray[Any]:
    """An electrode hears several neurons, so its rate is skewed only by what they share."""
    places = squares(positions_um, 2 * SCATTER_UM)
    shares = rng.lognormal(0, PLACE_SPREAD, places.max() + 1)[places]
    shares *= rng.lognormal(0, RATE_SPREAD, len(places))
    return np.asarray(np.minimum(shares / shares.mean(), HIGHEST_SHARE))


def _draw_targets(
    sites_um: NDArray[Any], homes: NDArray[Any], synapses: int, rng: np.random.Generator
) -> NDArray[np.int32]:
    """A synapse goes to any neuron with odds of exp(−the distance of their electrodes / reach)."""
    neurons, counts = len(homes), np.bincount(homes, minlength=len(sites_um))
    targets, inhibitory = np.empty((neurons, synapses), np.int32), is_inhibitory(neurons)
    edges = np.append(0, counts.cumsum())
    for home in np.flatnonzero(counts):
        distances_um = np.linalg.norm(sites_um - sites_um[home], axis=1)
        own = np.arange(edges[home], edges[home + 1])
        for kind, reach_um in enumerate((EXCITATORY_REACH_UM, INHIBITORY_REACH_UM)):
            odds = np.append(0, (counts * np.exp(-distances_um / reach_um)).cumsum())
            sources = own[inhibitory[own] == kind]
            for batch in batches(len(sources), synapses):
                source = sources[batch, None]
                draws = rng.random((len(source), synapses)) * odds[-1]
                drawn = np.interp(draws, odds, edges).astype(np.int32)
                targets[sources[batch]] = (drawn + (drawn == source)) % neurons
    return targets


def _draw_weights(
    settings: SpikingSettings, targets: NDArray[np.int32], rng: np.random.Generator
) -> NDArray[np.float32]:
    """Log-normal weights, scaled so that every neuron has the same total input of each sign."""
    neurons, synapses = targets.shape
    weights, totals = np.empty(targets.shape, np.float32), np.zeros(2 * neurons)
    offsets = neurons * is_inhibitory(neurons)[:, None]
    for batch in batches(neurons, synapses):
        weights[batch] = drawn = rng.lognormal(0, WEIGHT_SPREAD, targets[batch].shape)
        totals += np.bincount((targets[batch] + offsets[batch]).ravel(), drawn.ravel(), 2 * neurons)
    scales = np.repeat([settings.excitation, -settings.inhibition], neurons) / totals.clip(1e-9)
    for batch in batches(neurons, synapses):
        weights[batch] *= scales[targets[batch] + offsets[batch]]
    return weights
