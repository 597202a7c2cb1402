"""Tissue that fires by itself, and answers pulses."""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice

import numpy as np

from dishloop.cultures.base import Arrays
from dishloop.cultures.firing import Moving, Rates, background_rates
from dishloop.mea.pulses import from_rows
from dishloop.messages import Pulses, Spikes
from dishloop.tissue import background
from dishloop.tissue.recorded import REMEMBERED_AMPLITUDES, RecordedTissue
from dishloop.tissue.recruitment import recruitment
from dishloop.tissue.settings import Cortical, Fitted
from dishloop.tissue.sites import Response, response_of

# Each response spends a share of the network's readiness to answer, which then comes back.
DEPRESSION, RECOVERY_MS = 0.1, 300
MOST_DRIVEN_HZ = 200

Effect = tuple[Response, float, Iterator[int], Iterator[list[int]]]
"""Of one amplitude on one electrode: its response, recruitment, evoked spikes and false spikes."""


class ActiveTissue(RecordedTissue):
    """A built-in culture drives its motor regions. Any other's spikes are added to its own."""

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        settings, electrodes, rng = self._settings, self._electrodes, self._rng
        culture, self._window_ms = self.culture, electrodes.window_ms
        self._move = culture.move if isinstance(culture, Moving) and culture.only_moves else None
        rates_hz = self._busyness()
        if isinstance(settings, Fitted):
            own = background.fitted(settings, rng)
        else:
            assert isinstance(settings, Cortical)
            own = background.bursting(settings, rates_hz, rng)
        self._heard = np.sign(rates_hz) if isinstance(settings, Fitted) else np.ones(len(rates_hz))
        self._heard[list(self.dead)] = rates_hz[list(self.dead)] = 0
        timing = (electrodes.window_ms, settings.refractory_ms, rng)
        self._background = background.windows(own, *timing)
        self._drives = [
            background.windows(background.steady(self._drive_hz(rates_hz, list(region))), *timing)
            for region in electrodes.motor
        ]
        self.response = cache(self._response)
        """Give a channel's `Response`."""
        self._effect = lru_cache(REMEMBERED_AMPLITUDES)(self._find_effect)
        self._evoked_spikes = cache(self._draw_evoked_spikes)
        self._spent = self._spent_at_ms = self._start_ms = 0.0

    def _busyness(self) -> Rates:
        """Return each electrode's mean rate."""
        if isinstance(settings := self._settings, Fitted):
            return np.array(settings.rates_hz)
        assert isinstance(settings, Cortical)
        return background_rates(
            settings.background_hz, settings.rate_spread, self._electrodes, self._identity
        )

    def _drive_hz(self, rates_hz: Rates, region: list[int]) -> Rates:
        """Return the extra firing of a driven region, shared out by its electrodes' own rates."""
        settings, extra_hz = self._settings, np.zeros(len(rates_hz))
        own_hz = rates_hz[region]
        if settings.drive_hz is None:
            extra_hz[region] = np.minimum(own_hz * (settings.drive - 1), MOST_DRIVEN_HZ)
        else:
            extra_hz[region] = settings.drive_hz * (own_hz + 1e-9) / (own_hz + 1e-9).sum()
        return extra_hz

    def _response(self, channel: int) -> Response:
        distances_um = self._distances_um(channel)
        return response_of(
            self._settings, *self._site(channel), self._unit, distances_um, self._heard
        )

    def _draw_evoked_spikes(self, channel: int) -> Iterator[int]:
        reach_um = self._settings.reach_um
        return self.response(channel).spikes(self._distances_um(channel), reach_um, self._rng)

    def _find_effect(self, channel: int, amplitude: float) -> Effect | None:
        if not (false_spikes := self._false_spikes(channel, amplitude)):
            return None
        response = self.response(channel)
        recruited = recruitment(amplitude, response.threshold, self._settings.width)
        return response, recruited, self._evoked_spikes(channel), false_spikes

    def step(self, pulses: Pulses) -> Spikes:
        if pulses.channel:
            pulses = self._answer(pulses)
        self._start_ms += self._window_ms
        spikes = next(self._background)
        if not self._move:
            spikes += self._readout.pack(self._step_culture(pulses))
        elif (move := self._move(pulses)) > 0:
            spikes += next(self._drives[move - 1])
        return self._readout.close_window(spikes)

    def _answer(self, pulses: Pulses) -> Pulses:
        """Add the artefacts and the evoked spikes of some pulses, and return those it feels."""
        chances, felt, amplitudes = self._chances, [], pulses.amplitude or ()
        for place, channel in enumerate(pulses.channel):
            at_ms, amplitude = pulses.at_ms[place], amplitudes[place]
            if not (effect := self._effect(channel, amplitude)):
                continue
            response, recruited, evoked_spikes, false_spikes = effect
            now_ms = self._start_ms + at_ms
            share = response.follow(now_ms, recruited)
            if next(chances) < share:
                felt.append((channel, at_ms, amplitude))
            spent = self._spent * math.exp((self._spent_at_ms - now_ms) / RECOVERY_MS)
            share *= 1 - spent
            self._spent, self._spent_at_ms = spent + DEPRESSION * share, now_ms
            spikes = next(false_spikes)
            if count := int(response.evoked_spikes * share + next(chances)):
                spikes += islice(evoked_spikes, count)
            self._readout.add(spikes, at_ms)
        return pulses if len(felt) == len(pulses.channel) else from_rows(felt)

    def idle(self, seconds: float) -> None:
        super().idle(seconds)
        self._start_ms += seconds * 1000
