"""How the tissue answers the pulses on each electrode."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain

import numpy as np

from dishloop.cultures.firing import SAMPLES_PER_MS, Rates
from dishloop.tissue.readout import packed
from dishloop.tissue.settings import (
    LONGEST_LATENCY_MS,
    MOST_EVOKED,
    SHORTEST_LATENCY_MS,
    Active,
    Site,
)

FAILURE_SPREAD = 0.3
# After a rest, an electrode answers this many pulses at any rate before it begins to fail.
RESERVE_PULSES = 30
BLOCK_SPIKES = 256


def latency_shares(shares: Rates, distances_um: Rates, reach_um: float) -> Rates:
    """Return each channel's part in the mean latency: a spike comes later, the further it is."""
    slowness = 1 + distances_um / reach_um
    return np.asarray(slowness / (shares @ slowness or 1))


@dataclass(slots=True)
class Response:
    """The answer to pulses on one electrode."""

    threshold: float
    evoked_spikes: float
    latency_ms: float
    onset_ms: float
    failure_hz: float
    shares: Rates
    """Each channel's share of the evoked spikes."""
    reserve: float = RESERVE_PULSES
    pulsed_at_ms: float = 0

    def follow(self, now_ms: float, recruited: float) -> float:
        """Take a pulse, and return the share of a full response that is left after failure."""
        reserve = self.reserve + (now_ms - self.pulsed_at_ms) * self.failure_hz / 1000
        if reserve > RESERVE_PULSES:
            reserve = RESERVE_PULSES
        share = recruited if recruited < reserve else reserve
        self.reserve, self.pulsed_at_ms = reserve - share, now_ms
        return share

    def spikes(
        self, distances_um: Rates, reach_um: float, rng: np.random.Generator
    ) -> Iterator[int]:
        """Give evoked spikes without end, each timed from its pulse."""
        if not self.shares.any():
            return iter(())
        spread_ms = latency_shares(self.shares, distances_um, reach_um)
        spread_ms *= self.latency_ms - self.onset_ms

        def block() -> list[int]:
            channels = rng.choice(len(self.shares), BLOCK_SPIKES, p=self.shares)
            delays_ms = self.onset_ms + rng.exponential(spread_ms[channels])
            return packed(np.rint(delays_ms * SAMPLES_PER_MS), channels)

        return chain.from_iterable(iter(block, None))


def _draws(seed: int, count: int) -> Rates:
    # Unlike a Generator's, these draws are the same in every NumPy, as a saved dish needs.
    return np.random.RandomState(seed).standard_normal(count)


def threshold_of(settings: Active, site: Site, seed: int, unit: str) -> float:
    factor = site.threshold_factor
    if factor is None:
        factor = math.exp(settings.threshold_spread * _draws(seed, 1)[0])
    return settings.threshold_in(unit) * factor


def response_of(
    settings: Active, site: Site, seed: int, unit: str, distances_um: Rates, heard: Rates
) -> Response:
    """Take what `site` states, and draw the rest from its `seed`. Only `heard` channels answer."""
    _, failure, *paths = _draws(seed, 2 + len(heard))
    shares = np.exp(paths - distances_um / settings.reach_um) * heard
    if site.responders:
        channels, given = zip(*site.responders, strict=True)
        shares = np.bincount(channels, given, len(heard)).astype(float)
    latency_ms = min(
        max(settings.latency_ms * site.latency_factor, SHORTEST_LATENCY_MS), LONGEST_LATENCY_MS
    )
    return Response(
        threshold=threshold_of(settings, site, seed, unit),
        evoked_spikes=min(settings.evoked_spikes * site.evoked_factor, MOST_EVOKED),
        latency_ms=latency_ms,
        onset_ms=min(
            SHORTEST_LATENCY_MS + site.onset_share * (latency_ms - SHORTEST_LATENCY_MS), latency_ms
        ),
        failure_hz=settings.failure_hz * math.exp(FAILURE_SPREAD * failure),
        shares=shares / (shares.sum() or 1),
    )
