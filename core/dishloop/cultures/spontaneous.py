"""A culture that is alive but learns nothing."""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np
from pydantic import Field

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.firing import (
    MAX_DRAW,
    REFRACTORY_MS,
    SAMPLES_PER_MS,
    BackgroundSettings,
    Rates,
    background_rates,
    block_windows,
    draw_windows,
    restored_identity,
    uniforms,
)
from dishloop.mea.feedback import windows_in
from dishloop.messages import Pulses, Spikes

SHORTEST_LATENCY_MS = 2.5
# Each pulse spends a share of the network's readiness to answer, which then comes back.
DEPRESSION, RECOVERY_MS = 0.1, 300


class SpontaneousCulture:
    """Learns nothing, but fires as tissue does: skewed rates, network bursts, evoked responses."""

    class Settings(BackgroundSettings):
        rate_spread: float = Field(2, ge=0, le=5)
        """How skewed the rates are: the standard deviation of their logarithm."""
        bursts_per_minute: float = Field(6, ge=0, le=600)
        """How often the whole network bursts."""
        burst_ms: float = Field(300, ge=1, le=10_000)
        """How long a network burst takes to die away."""
        burst_gain: float = Field(15, ge=1, le=100)
        """How many times its background an electrode fires as a network burst starts."""
        evoked_spikes: float = Field(4, ge=0, le=100)
        """The mean number of spikes that answer a lone pulse. Fast trains get fewer."""
        latency_ms: float = Field(10, ge=SHORTEST_LATENCY_MS, le=1000)
        """The mean delay of an evoked spike."""
        reach_um: float = Field(400, ge=1, le=1e6)
        """The distance from a pulse at which the response has fallen to 1/e."""

    def __init__(
        self, settings: Settings, electrodes: Electrodes, rng: np.random.Generator
    ) -> None:
        self._settings, self._electrodes, self._rng = settings, electrodes, rng
        self._take_identity({"rate_draws": rng.standard_normal(electrodes.channels)}, {})
        self._chances = uniforms(rng)
        self._positions_um = np.array(electrodes.positions_um)
        self._evoked: dict[int, list[tuple[float, int]]] = defaultdict(list)
        self._window = -1
        self._spent = self._spent_at_ms = 0.0

    def _take_identity(self, identity: Arrays, paths: dict[int, Rates]) -> None:
        """`paths` has the draws of each electrode's answer to each one that has been pulsed."""
        self._identity, self._paths = identity, paths
        self._rates_hz = background_rates(self._settings, self._electrodes, identity)
        self._train = chain.from_iterable(self._blocks())
        self._responders: dict[int, list[float]] = {}

    def save(self) -> Arrays:
        pulsed, channels = sorted(self._paths), self._electrodes.channels
        return self._identity | {
            "pulsed": np.isin(np.arange(channels), pulsed),
            "path_draws": np.reshape([self._paths[channel] for channel in pulsed], (-1, channels)),
        }

    def restore(self, arrays: Arrays) -> None:
        channels = self._electrodes.channels
        pulsed = np.flatnonzero(checked(arrays, "pulsed", (channels,), high=1)).tolist()
        draws = checked(arrays, "path_draws", (len(pulsed), channels), -MAX_DRAW, MAX_DRAW)
        paths = dict(zip(pulsed, draws, strict=True))
        self._take_identity(restored_identity(self._identity, arrays), paths)

    def step(self, pulses: Pulses) -> Spikes:
        self._window += 1
        if pulses.channel:
            for channel, at_ms in zip(pulses.channel, pulses.at_ms, strict=True):
                self._evoke(channel, at_ms)
        spikes = next(self._train)
        if self._window in self._evoked:
            return _merge(spikes, self._evoked.pop(self._window))
        return spikes

    def _blocks(self) -> Iterator[Iterator[Spikes]]:
        """Alternate quiet stretches with network bursts."""
        settings, window_ms, rng = self._settings, self._electrodes.window_ms, self._rng
        # The rate leaps and then decays. Each window gets its mean, so long windows work too.
        decay = 3 * window_ms / settings.burst_ms
        starts = np.exp(-decay * np.arange(windows_in(settings.burst_ms, window_ms) + 1))
        burst = 1 + (settings.burst_gain - 1) * -np.diff(starts) / decay
        quiet = np.ones(block_windows(self._rates_hz.sum(), window_ms))
        while True:
            left = math.inf
            if settings.bursts_per_minute:
                # Bursts exhaust the network, so they are more regular than chance.
                between_ms = rng.gamma(3, 60_000 / settings.bursts_per_minute / 3)
                left = max(between_ms / window_ms - len(burst), 1)
            while left >= 1:
                yield from self._draw(quiet[: int(min(left, len(quiet)))])
                left -= len(quiet)
            yield from self._draw(burst)

    def _draw(self, gains: Rates) -> Iterator[Iterator[Spikes]]:
        window_ms = self._electrodes.window_ms
        size = block_windows(self._rates_hz.sum() * gains[0], window_ms)
        for start in range(0, len(gains), size):
            yield draw_windows(self._rates_hz, gains[start : start + size], window_ms, self._rng)

    def _evoke(self, channel: int, at_ms: float) -> None:
        settings, window_ms, chances = self._settings, self._electrodes.window_ms, self._chances
        now_ms = self._window * window_ms + at_ms
        spent = self._spent * math.exp((self._spent_at_ms - now_ms) / RECOVERY_MS)
        self._spent, self._spent_at_ms = spent + DEPRESSION * (1 - spent), now_ms
        responders = self._responders.get(channel) or self._find_responders(channel)
        samples = round(window_ms * SAMPLES_PER_MS)
        for _ in range(int(settings.evoked_spikes * (1 - spent) + next(chances))):
            spread_ms = (settings.latency_ms - SHORTEST_LATENCY_MS) * math.log1p(-next(chances))
            time_ms = at_ms + SHORTEST_LATENCY_MS - spread_ms
            ahead, sample = divmod(int(time_ms / window_ms * samples), samples)
            responder = bisect(responders, next(chances) * responders[-1])
            self._evoked[self._window + ahead].append((sample * window_ms / samples, responder))

    def _find_responders(self, channel: int) -> list[float]:
        """Return the running sum of each electrode's share in the response to `channel`."""
        distances_um = np.linalg.norm(self._positions_um - self._positions_um[channel], axis=1)
        shares = np.exp(-distances_um / self._settings.reach_um)
        shares[list(self._electrodes.excluded)] = 0
        if channel not in self._paths:
            self._paths[channel] = self._rng.standard_normal(len(shares))
        self._responders[channel] = (shares * np.exp(self._paths[channel])).cumsum().tolist()
        return self._responders[channel]


def _merge(background: Spikes, evoked: list[tuple[float, int]]) -> Spikes:
    """Put spikes in time order, less those that fall in an electrode's refractory period."""
    channels, times_ms = [], []
    ready_ms: dict[int, float] = {}
    for at_ms, channel in sorted(
        [*zip(background.at_ms, background.channel, strict=True), *evoked]
    ):
        if at_ms >= ready_ms.get(channel, 0):
            ready_ms[channel] = at_ms + REFRACTORY_MS
            channels.append(channel)
            times_ms.append(at_ms)
    return Spikes(channels, times_ms)
