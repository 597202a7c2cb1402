"""How strongly each sensory electrode drives each motor region, through direct synapses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from dishloop.cultures.base import Electrodes
from dishloop.cultures.spiking.kernels import State
from dishloop.cultures.spiking.state import PULSE_REACH_UM

MOST_SENSORY = 64
# The default pulse, as a multiple of the threshold of quiet tissue.
USUAL_STRENGTH = 3.75


class Paths:
    """A path is the sum of the weights from the neurons that a usual pulse recruits, as a mean
    over the neurons that a region's electrodes hear."""

    def __init__(self, state: State, electrodes: Electrodes) -> None:
        self.sensory = electrodes.sensory[:: -(-len(electrodes.sensory) // MOST_SENSORY)]
        neurons, self._weights = state.neurons[:-1], state.synapses["weight"]
        count, targets = len(neurons), state.synapses["target"]
        heard = np.repeat(np.arange(count), np.diff(state.neurons["first_listener"]))
        listeners = state.listeners[: len(heard)]
        in_region = np.zeros((len(electrodes.motor), count), bool)
        for row, region in zip(in_region, electrodes.motor, strict=True):
            row[heard[np.isin(listeners, region)]] = True
        self._shares = csr_array(in_region).T / in_region.sum(axis=1).clip(1)
        # Only the few synapses onto those neurons are read again.
        self._read = np.flatnonzero(np.any(in_region, axis=0).take(targets))
        edges = self._read.searchsorted(np.arange(count + 1) * (len(targets) // count))
        self._onto = csr_array((self._read * 0.0, targets[self._read], edges), (count, count))
        places_um = neurons["x_um"] + 1j * neurons["y_um"]
        reach_um = PULSE_REACH_UM * np.sqrt((USUAL_STRENGTH / neurons["threshold"] - 1).clip(0))
        sites_um = (complex(*electrodes.positions_um[channel]) for channel in self.sensory)
        self._recruited = csr_array([abs(places_um - site) < reach_um for site in sites_um])

    def strengths(self) -> NDArray[Any]:
        """Return `[sensory electrode, motor region]`."""
        self._onto.data[:] = self._weights[self._read]
        return np.asarray((self._recruited @ (self._onto @ self._shares)).toarray())
