"""The recording side of tissue: dead electrodes, artefacts, and each electrode's threshold."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from dishloop.cultures.base import Arrays, Culture, Electrodes, Excitable, checked
from dishloop.cultures.firing import MAX_DRAW, Rates
from dishloop.messages import Pulses, Spikes
from dishloop.tissue import artefacts
from dishloop.tissue.quiet import Tissue
from dishloop.tissue.readout import Readout
from dishloop.tissue.settings import USUAL_AMPLITUDE, Active, Fitted, Site
from dishloop.tissue.sites import threshold_of

# Artefacts are drawn ahead for amplitudes in steps of this ratio.
AMPLITUDE_STEP = 2 ** (1 / 8)
REMEMBERED_AMPLITUDES = 512
LIMITS = {"rate_draws": (-MAX_DRAW, MAX_DRAW), "dead_draws": (0, 1), "site_seeds": (0, 2**32 - 1)}


class RecordedTissue(Tissue):
    """A culture's own spikes, through imperfect electrodes. The tissue itself fires none."""

    def __init__(
        self,
        settings: Active,
        electrodes: Electrodes,
        unit: str,
        rng: np.random.Generator,
        culture: Culture,
    ) -> None:
        super().__init__(settings, electrodes, unit, rng, culture)
        self._settings, self._electrodes, self._unit, self._rng = settings, electrodes, unit, rng
        self._positions_um = np.array(electrodes.positions_um)
        self._sites = {site.channel: site for site in settings.sites}
        channels = electrodes.channels
        self.restore(
            {
                "rate_draws": rng.standard_normal(channels),
                "dead_draws": rng.random(channels),
                "site_seeds": rng.integers(2**32, size=channels),
            }
        )

    def save(self) -> Arrays:
        return self._identity

    def restore(self, arrays: Arrays) -> None:
        """Become the dish that these draws describe."""
        settings, electrodes = self._settings, self._electrodes
        self._identity = {
            name: checked(arrays, name, (electrodes.channels,), *limits)
            for name, limits in LIMITS.items()
        }
        self.dead = self._find_dead()
        """The channels that record nothing and pass no pulse."""
        unheard = set(self.dead)
        if isinstance(settings, Fitted) and isinstance(self.culture, Excitable):
            unheard.update(channel for channel, hz in enumerate(settings.rates_hz) if not hz)
        self._readout = Readout(
            electrodes.channels, electrodes.window_ms, unheard, settings.refractory_ms
        )
        self._false_spikes = lru_cache(REMEMBERED_AMPLITUDES)(self._find_false_spikes)
        self._false_spikes_by_step = lru_cache(REMEMBERED_AMPLITUDES)(self._draw_false_spikes)
        if isinstance(self.culture, Excitable):
            self.culture.set_thresholds(list(map(self._threshold, range(electrodes.channels))))

    def _busyness(self) -> Rates:
        """Return numbers that put the electrodes in the order of their rates."""
        return self._identity["rate_draws"]

    def _find_dead(self) -> frozenset[int]:
        settings, electrodes, busyness = self._settings, self._electrodes, self._busyness()
        by_chance = np.flatnonzero(self._identity["dead_draws"] < settings.dead_share).tolist()
        # A lab would not choose a dead electrode to pulse, or a region with nothing alive in it.
        chosen = [max(region, key=busyness.item) for region in electrodes.motor]
        unchosen = set(by_chance).difference(electrodes.sensory, chosen)
        return frozenset([*unchosen, *settings.dead, *electrodes.excluded])

    def _site(self, channel: int) -> tuple[Site, int]:
        """Return what the settings state of an electrode, and the seed of all the rest."""
        site = self._sites.get(channel) or Site(channel=channel)
        return site, int(self._identity["site_seeds"][channel])

    def _threshold(self, channel: int) -> float:
        if channel in self.dead:
            return math.inf
        return threshold_of(self._settings, *self._site(channel), self._unit)

    def _distances_um(self, channel: int) -> Rates:
        return np.asarray(np.linalg.norm(self._positions_um - self._positions_um[channel], axis=1))

    def _draw_false_spikes(self, channel: int, steps: int) -> Iterator[list[int]]:
        settings, distances_um = self._settings, self._distances_um(channel)
        sizes = artefacts.size(AMPLITUDE_STEP**steps, distances_um, settings.artefact_reach_um)
        return artefacts.false_spikes(sizes, settings.artefacts, settings.artefact_ms, self._rng)

    def _find_false_spikes(self, channel: int, amplitude: float) -> Iterator[list[int]] | None:
        """Give the false spikes of pulse after pulse, or None if such a pulse does nothing."""
        if channel in self.dead or not amplitude:
            return None
        steps = round(math.log(abs(amplitude) / USUAL_AMPLITUDE[self._unit], AMPLITUDE_STEP))
        return self._false_spikes_by_step(channel, steps)

    def step(self, pulses: Pulses) -> Spikes:
        for place, amplitude in enumerate(pulses.amplitude or ()):
            if false_spikes := self._false_spikes(pulses.channel[place], amplitude):
                self._readout.add(next(false_spikes), pulses.at_ms[place])
        return self._readout.close_window(self._readout.pack(self._step_culture(pulses)))

    def idle(self, seconds: float) -> None:
        super().idle(seconds)
        self._readout.skip(seconds * 1000)
