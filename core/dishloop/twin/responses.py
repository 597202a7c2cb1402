"""Fitting the response to the pulses on one electrode: how many spikes, where, and how late."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from dishloop.analysis import Activity
from dishloop.analysis.stretches import Flags, Floats
from dishloop.tissue.settings import SHORTEST_LATENCY_MS
from dishloop.tissue.sites import latency_shares
from dishloop.twin.detection import USUAL, Lasting, Sample
from dishloop.twin.trials import Trials

# Evoked spikes are taken to fall off with distance. Each electrode's own share would follow its
# noise, so it is held near that by a prior of this many spikes, unless it plainly responds.
PRIOR_SPIKES, PLAINLY = 1, 1e-4
REACHES_UM = np.append(np.geomspace(50, 3200, 19), 1e6)
# An axon may carry a response far away. This many times the usual share says nothing of reach.
OUTLYING = 20
LEAST_SEEN = 0.25
ROUNDS = 30
# A response begins later than the soonest only if that makes its spikes this much likelier.
ONSET_NATS = 6
MOST_TIMED_SPIKES = 2000


class Evoked(NamedTuple):
    """What the pulses on one electrode evoked."""

    channel: int
    amplitudes: Floats
    usual_amplitude: float
    pulses: Floats
    """How many of each amplitude were used."""
    spikes: Floats
    """The mean that each amplitude evoked. All are 0 if the electrode is silent."""
    shares: Floats
    latency_ms: float = math.nan
    onset_share: float = 0
    seen: float = 0
    """How many evoked spikes that is known from."""


def fit_response(
    activity: Activity, trials: Trials, length_s: float, rates_hz: Floats, lasting: Lasting | None
) -> Evoked | None:
    """Return None if the pulses are too few to tell whether they evoke anything."""
    # Whether it responds does not rest on the fit of the artefacts.
    if (finding := Sample(activity, trials, length_s).finding(rates_hz)) == "unclear":
        return None
    sample = Sample(activity, trials, length_s, lasting)
    pulses = np.bincount(trials.level, sample.usable).astype(float)
    nothing = Evoked(
        trials.channel, trials.amplitudes, trials.usual_amplitude, pulses, 0 * pulses, 0 * rates_hz
    )
    if finding == "silent":
        return nothing
    mixture = _Mixture(sample, rates_hz, nothing)
    found = mixture.fit(SHORTEST_LATENCY_MS, sample.length_ms / 10)
    return mixture.fit(*later) if (later := mixture.later_onset()) else found


class _Mixture:
    """Each spike after a pulse is spontaneous, or evoked at an onset plus an exponential delay."""

    def __init__(self, sample: Sample, rates_hz: Floats, nothing: Evoked) -> None:
        self._sample, self._nothing = sample, nothing
        self._level, self._channel = sample.trials.level[sample.after.event], sample.after.channel
        self._delay_ms, open_ms = sample.after.delay_s * 1000, sample.length_ms - sample.blank_ms
        # Spikes a ms in all trials. Without the bursts, spontaneous firing is below its mean.
        by_chance = (
            (rates_hz + 0.01) * (len(sample.before.event) + 1) / ((rates_hz + 0.01) @ open_ms)
        )
        self._plain = self._plain_responders(by_chance, open_ms)
        self._by_chance = by_chance[self._channel] / sample.usable.sum()
        self._by_distance = sample.by_distance(REACHES_UM, (rates_hz > 0) | self._plain)

    def _plain_responders(self, by_chance: Floats, open_ms: Floats) -> Flags:
        """Find the channels with far more spikes than by chance, soon after a pulse or at all."""
        since_ms = self._delay_ms - self._sample.blank_ms[self._channel]
        plain = np.zeros(len(open_ms), bool)
        for period_ms in (USUAL.latency_ms, open_ms.max()):
            counts = np.bincount(self._channel[since_ms < period_ms], minlength=len(open_ms))
            expected = by_chance * np.minimum(period_ms, open_ms)
            plain |= (counts > 2 * expected) & (special.gammainc(counts, expected) < PLAINLY)
        return plain

    def fit(self, onset_ms: float, spread_ms: float) -> Evoked:
        """Alternate expectation and maximisation. The delay says how many spikes were blanked."""
        sample, channel, plain, pulses = (
            self._sample,
            self._channel,
            self._plain,
            self._nothing.pulses,
        )
        start_ms = np.maximum(sample.blank_ms, onset_ms)
        open_ms, since_ms = sample.length_ms - start_ms, self._delay_ms - start_ms[channel]
        (shares,) = sample.by_distance(np.array([USUAL.reach_um]))
        shares, spikes = (
            (shares + plain / np.maximum(plain.sum(), 1)) / (1 + plain.any()),
            1 + 0 * pulses,
        )
        for _ in range(ROUNDS):
            spreads_ms = spread_ms * latency_shares(shares, sample.apart_um, USUAL.reach_um)
            later, within = (
                np.exp((onset_ms - start_ms) / spreads_ms),
                -np.expm1(-open_ms / spreads_ms),
            )
            lapsed = since_ms.clip(0) / spreads_ms[channel]
            evoked = spikes[self._level] * (shares * later / spreads_ms)[channel] * np.exp(-lapsed)
            evoked *= (since_ms > -1e-6) / (evoked + self._by_chance)
            seen, counts = later * within, np.bincount(channel, evoked, len(shares)).astype(float)
            # The end of the period cuts off the longest delays, which would shorten their mean.
            cut = open_ms / spreads_ms * (1 - within) / np.maximum(within, 1e-12)
            spread_ms *= (evoked @ lapsed + counts @ cut) / counts.sum()
            spread_ms = min(max(spread_ms, 1), sample.length_ms / 2)
            spikes = (
                np.bincount(self._level, evoked, len(pulses)) / pulses.clip(1) / (shares @ seen)
            )
            shares = self._shares(counts, seen)
        self._seen = spikes[self._level] * (shares * seen)[channel]
        waited_ms = onset_ms - SHORTEST_LATENCY_MS
        return self._nothing._replace(
            spikes=spikes,
            shares=shares,
            latency_ms=onset_ms + spread_ms,
            onset_share=waited_ms / (waited_ms + spread_ms),
            seen=counts.sum(),
        )

    def _shares(self, counts: Floats, seen: Floats) -> Floats:
        """Return each channel's share, from its evoked spikes and the part that can be seen."""
        plain, by_distance = self._plain, self._by_distance

        def falling_off(used: Flags) -> Floats:
            exposed, total = by_distance @ (seen * used) + 1e-12, counts @ used
            best = (np.log(by_distance) @ (counts * used) - total * np.log(exposed)).argmax()
            return np.asarray(by_distance[best] * total / exposed[best])

        usual = falling_off(
            ~plain | (counts < OUTLYING * seen * falling_off(~plain)) & (seen > LEAST_SEEN)
        )
        shares = usual * (counts + PRIOR_SPIKES) / (usual * seen + PRIOR_SPIKES)
        # Where blanking hides nearly all, a few spikes would imply a huge response.
        shares[plain] = np.maximum(counts / seen.clip(LEAST_SEEN), usual * (seen < LEAST_SEEN))[
            plain
        ]
        return np.asarray(shares / shares.sum())

    def later_onset(self) -> tuple[float, float] | None:
        """After `fit`: the onset and spread of a response that is locked to a later time."""
        length_ms, odds = self._sample.length_ms, self._seen / self._by_chance
        (timed,) = np.nonzero(odds > length_ms / 20)
        timed = timed[:: len(timed) // MOST_TIMED_SPIKES + 1]
        onsets_ms = np.geomspace(SHORTEST_LATENCY_MS, 0.75 * length_ms, 40)
        spreads_ms = np.geomspace(1, length_ms / 2, 10)[:, None, None]
        start_ms = np.maximum(self._sample.blank_ms[self._channel[timed]], onsets_ms[:, None])
        since_ms = self._delay_ms[timed] - start_ms
        density = (since_ms > -1e-6) * np.exp(-since_ms.clip(0) / spreads_ms) / spreads_ms
        density /= -np.expm1((start_ms - length_ms) / spreads_ms)
        nats = np.log1p(odds[timed] * density).sum(axis=2)
        spread, onset = np.unravel_index(nats.argmax(), nats.shape)
        if nats.max() < nats[:, 0].max() + ONSET_NATS:
            return None
        return float(onsets_ms[onset]), float(spreads_ms.flat[spread])


def pooled(sites: Sequence[Evoked]) -> list[Evoked]:
    """Draw each latency toward the others', by as much as chance explains their differences."""
    responding = [site for site in sites if site.seen]
    if len(responding) < 3:
        return list(sites)
    logs = np.log([site.latency_ms - SHORTEST_LATENCY_MS for site in responding])
    # The mean of n exponential delays varies by 1 / n, and about twice that among other spikes.
    errors = np.array([2 * (1 - site.onset_share) ** 2 / site.seen for site in responding])
    between = max(logs.var(ddof=1) - errors.mean(), 0)
    mean = np.average(logs, weights=1 / (between + errors))
    delays_ms = iter(np.exp(mean + (logs - mean) * between / (between + errors)).tolist())
    return [
        site._replace(latency_ms=SHORTEST_LATENCY_MS + next(delays_ms)) if site.seen else site
        for site in sites
    ]
