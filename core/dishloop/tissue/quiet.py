"""The tissue that every other kind builds on: it holds a culture, and passes it some pulses."""

import math
from functools import partial

import numpy as np

from dishloop.cultures.base import Arrays, Culture, Electrodes, Excitable, Idling
from dishloop.cultures.firing import uniforms
from dishloop.cultures.stepping import checked_step
from dishloop.mea.pulses import from_rows, rows
from dishloop.messages import Pulses, Spikes
from dishloop.tissue.recruitment import CERTAIN_WIDTHS, recruitment
from dishloop.tissue.settings import Quiet


class Tissue:
    """A `culture` in quiet tissue. A pulse's recruitment is the chance that it is felt.

    An `Excitable` culture gets every pulse, and the threshold.
    """

    def __init__(
        self,
        settings: Quiet,
        electrodes: Electrodes,
        unit: str,
        rng: np.random.Generator,
        culture: Culture,
    ) -> None:
        self.culture = culture
        self._step_culture = checked_step(culture, electrodes.channels, electrodes.window_ms)
        self._chances = uniforms(rng)
        threshold = settings.threshold_in(unit)
        self._certain = threshold * math.exp(CERTAIN_WIDTHS * settings.width)
        self._recruitment = partial(recruitment, threshold=threshold, width=settings.width)
        if isinstance(culture, Excitable):
            self._certain = 0
            culture.set_thresholds([threshold] * electrodes.channels)

    def step(self, pulses: Pulses) -> Spikes:
        """Take a window's pulses, and return what the electrodes record in it."""
        if pulses.amplitude and min(pulses.amplitude) < self._certain:
            pulses = from_rows(
                pulse for pulse in rows(pulses) if next(self._chances) < self._recruitment(pulse[2])
            )
        return self._step_culture(pulses)

    def idle(self, seconds: float) -> None:
        if isinstance(self.culture, Idling):
            self.culture.idle(seconds)

    def save(self) -> Arrays:
        """Return what makes this tissue unlike the next. Its culture saves itself."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        pass
