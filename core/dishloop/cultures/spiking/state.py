"""Laying a network out in the arrays that the kernels work on."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy.spatial import KDTree

from dishloop.cultures.base import Electrodes
from dishloop.cultures.spiking import kernels
from dishloop.cultures.spiking.anatomy import (
    HIGHEST_BIAS,
    INHIBITORY_EVERY,
    LOWEST_BIAS,
    Anatomy,
    batches,
    is_inhibitory,
    squares,
)
from dishloop.cultures.spiking.kernels import WORD, State, Table
from dishloop.cultures.spiking.settings import SpikingSettings

STEP_MS = 0.5
MEMBRANE_MS, CURRENT_MS, ADAPTATION_MS, REFRACTORY_MS, RESET = 20, 5, 150, 2, -0.3
INPUT_WEIGHT = 1.0
SHORTEST_DELAY_MS, LONGEST_DELAY_MS, UM_PER_MS = 1, 12, 300
SLOW_STEP_MS, PATCH_UM = 50, 400
MIN_WEIGHT = 0.001
STDP_MS, STDP_RATIO, PAIRING_MS = 20, 1.05, 100
PULSE_REACH_UM, STRONGEST, FATIGUE, FATIGUE_MS = 125, 20, 0.012, 1000
HEARD_WITHIN_UM, MOST_HEARD = 90, 12
# A pulse sets this potential, from which no inhibition can keep a neuron from firing.
RECRUITED = 1000
CACHE_LINE = 64
LONG_AGO = -(2**40)
RULES = {"none": kernels.NO_RULE, "stdp": kernels.STDP, "three-factor": kernels.THREE_FACTOR}


def table(rows: int, real: DTypeLike, **columns: Any) -> Table:
    """Make an array of records. Floats are of the type `real`, and the rest keep their own."""
    arrays = {name: np.asarray(column) for name, column in columns.items()}
    fields = [(name, real if a.dtype.kind == "f" else a.dtype) for name, a in arrays.items()]
    records = np.zeros(rows, np.dtype(fields, align=True))
    for name, array in arrays.items():
        records[name][: len(array) if array.ndim else rows] = array
    return records


def constants(settings: SpikingSettings, window_ms: float, real: DTypeLike) -> Table:
    """A window is a whole number of steps, each as near to `STEP_MS` as that allows."""
    window_steps = round(window_ms / STEP_MS)
    step_ms = window_ms / window_steps
    excitatory = settings.excitation / (settings.synapses * (1 - 1 / INHIBITORY_EVERY))
    real_numbers = {
        "step_ms": step_ms,
        "leak": step_ms / MEMBRANE_MS,
        "current_kept": 1 - step_ms / CURRENT_MS,
        "adaptation_kept": 1 - step_ms / ADAPTATION_MS,
        "floor": 1e-20,
        "threshold": 1,
        "reset": RESET,
        "adaptation": settings.adaptation,
        "depression": settings.depression,
        "recovery_steps": settings.recovery_ms / step_ms,
        "input_weight": INPUT_WEIGHT,
        "homeostasis": settings.homeostasis,
        "lowest_bias": LOWEST_BIAS,
        "highest_bias": HIGHEST_BIAS,
        "reach_um": PULSE_REACH_UM,
        "strongest": STRONGEST,
        "fatigue": FATIGUE,
        "fatigue_steps": FATIGUE_MS / step_ms,
        "recruited": RECRUITED,
        "excitatory": excitatory,
        "inhibitory": -settings.inhibition * INHIBITORY_EVERY / settings.synapses,
        "min_weight": MIN_WEIGHT,
        "max_weight": settings.max_weight,
        "eligibility_steps": settings.eligibility_ms / step_ms,
        "stdp_potentiation": excitatory * settings.stdp_rate,
        "stdp_depression": excitatory * settings.stdp_rate * STDP_RATIO,
        "stdp_steps": STDP_MS / step_ms,
    }
    return table(
        1,
        real,
        **{name: float(value) for name, value in real_numbers.items()},
        rule=RULES[settings.rule],
        window_steps=window_steps,
        refractory_steps=math.ceil(round(REFRACTORY_MS / step_ms, 6)),
        shortest_delay=round(SHORTEST_DELAY_MS / step_ms),
        pairing_steps=round(PAIRING_MS / step_ms),
        slow_steps=round(SLOW_STEP_MS / step_ms),
        row_mask=2 ** round(LONGEST_DELAY_MS / step_ms).bit_length() - 1,
        step=0,
        input_row=0,
        slow_row=0,
    )


def build_state(
    settings: SpikingSettings, electrodes: Electrodes, anatomy: Anatomy, real: DTypeLike
) -> State:
    """The random inputs are left for the caller to fill, as are the electrodes' thresholds."""
    count, fixed = settings.neurons, constants(settings, electrodes.window_ms, real)
    c, positions_um = fixed[0], anatomy.positions_um
    synapses, first_synapse = _wire(anatomy, float(c["step_ms"]), real)
    listeners, first_listener = _listeners(positions_um, electrodes)
    inbound, first_inbound = _inbound(synapses, count, settings.rule == "stdp")
    sites_um = np.array(electrodes.positions_um, float)
    most_spikes = -(-c["window_steps"] // c["refractory_steps"]) * electrodes.channels
    return State(
        constants=fixed,
        membrane=_aligned((5, count), real),
        above=np.zeros(-(-count // WORD) * WORD, np.uint8),
        # One more row says where the last neuron's listeners and inputs end.
        neurons=table(
            count + 1,
            real,
            x_um=positions_um[:, 0],
            y_um=positions_um[:, 1],
            threshold=anatomy.thresholds,
            fatigue=0.0,
            reached_at=LONG_AGO,
            fired_at=LONG_AGO,
            eligibility_kept=0.0,
            resource=1.0,
            bias=anatomy.biases,
            target_spikes=anatomy.target_shares * settings.target_hz * slow_step_ms(c) / 1000,
            spikes=0.0,
            patch=squares(positions_um, PATCH_UM).astype(np.uint32),
            first_listener=first_listener,
            first_inbound=first_inbound,
            inhibitory=is_inhibitory(count),
        ),
        synapses=synapses,
        first_synapse=first_synapse,
        fired=np.zeros((c["row_mask"] + 1, count + 1), np.uint32),
        inputs=np.zeros((0, 0), np.uint32),
        fluctuations=np.zeros((0, 0), real),
        electrodes=table(
            len(sites_um),
            real,
            x_um=sites_um[:, 0],
            y_um=sites_um[:, 1],
            threshold=math.inf,
            heard_at=LONG_AGO,
        ),
        listeners=listeners,
        recorded=np.zeros((2, most_spikes), np.int32),
        inbound=inbound,
    )


def slow_step_ms(c: Table) -> float:
    return float(c["slow_steps"] * c["step_ms"])


def _aligned(shape: tuple[int, int], real: DTypeLike) -> NDArray[Any]:
    """Make zeros that start on a cache line, where vector code is a quarter faster."""
    zeros = np.zeros(math.prod(shape) + CACHE_LINE, real)
    return zeros[-zeros.ctypes.data % CACHE_LINE // zeros.itemsize :][: math.prod(shape)].reshape(
        shape
    )


def _wire(anatomy: Anatomy, step_ms: float, real: DTypeLike) -> tuple[Table, NDArray[np.uint32]]:
    """Put each neuron's synapses in the order of their delays."""
    neurons, each = anatomy.targets.shape
    places = anatomy.positions_um @ [1, 1j]
    synapses = table(neurons * each, real, target=np.uint32(0), weight=0.0, eligibility=0.0)
    by_neuron, columns = synapses.reshape(neurons, each), round(LONGEST_DELAY_MS / step_ms) + 2
    first = np.empty((neurons, columns), np.uint32)
    for batch in batches(neurons, each):
        delays_ms = abs(places[anatomy.targets[batch]] - places[batch, None]) / UM_PER_MS
        delays_ms = np.minimum(SHORTEST_DELAY_MS + delays_ms, LONGEST_DELAY_MS)
        delays = np.rint(delays_ms / step_ms).astype(np.uint8)
        order = delays.argsort(axis=1, kind="stable")
        for name, column in (("target", anatomy.targets), ("weight", anatomy.weights)):
            by_neuron[name][batch] = np.take_along_axis(column[batch], order, axis=1)
        keys = np.arange(len(delays))[:, None] * columns + delays
        counts = np.bincount(keys.ravel(), minlength=len(delays) * columns)
        first[batch] = (batch.start * each + counts.cumsum() - counts).reshape(-1, columns)
    # No column is kept for delays that no synapse has.
    while (first[:, -2] == first[:, -1]).all():
        first = first[:, :-1]
    return synapses, np.ascontiguousarray(first)


def _heard_neurons(positions_um: NDArray[Any], electrodes: Electrodes) -> NDArray[Any]:
    """Return `[channel]`: the neurons that it hears, filled up with one past the last neuron."""
    sites_um, tree = np.array(electrodes.positions_um, float), KDTree(positions_um)
    heard = np.asarray(tree.query(sites_um, MOST_HEARD, distance_upper_bound=HEARD_WITHIN_UM)[1])
    heard[list(electrodes.excluded)] = len(positions_um)
    return heard


def _listeners(
    positions_um: NDArray[Any], electrodes: Electrodes
) -> tuple[NDArray[Any], NDArray[Any]]:
    heard = _heard_neurons(positions_um, electrodes).ravel()
    order = heard.argsort(kind="stable")
    first = heard[order].searchsorted(np.arange(len(positions_um) + 1))
    return (order // MOST_HEARD).astype(np.uint32), first.astype(np.uint32)


def _inbound(synapses: Table, neurons: int, needed: bool) -> tuple[Table, NDArray[Any]]:
    """List the excitatory synapses by their targets, with the inhibitory ones at the end."""
    keys = synapses["target"].reshape(neurons, -1)[:, : None if needed else 0].copy()
    keys[is_inhibitory(neurons)] = neurons
    first = np.append(0, np.bincount(keys.ravel(), minlength=neurons)[:neurons].cumsum())
    order = keys.ravel().argsort(kind="stable").astype(np.uint32)
    return table(keys.size, float, synapse=order, arrived_at=LONG_AGO), first.astype(np.uint32)
