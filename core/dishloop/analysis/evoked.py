"""Responses to pulses, by site and amplitude."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from dishloop.analysis.activity import Activity
from dishloop.analysis.artefacts import FAR_MS, NEAR_MS
from dishloop.analysis.evidence import FALSE_FINDING, answers, responding, surprise
from dishloop.analysis.stretches import Flags, Floats, Indices, densest
from dishloop.analysis.trials import Trials, lone_pulses
from dishloop.errors import DishloopError

TO_MS = 100.0
PEAK_MS = 4.0


@dataclass(frozen=True, eq=False)
class Response:
    """What followed the pulses of one amplitude at one site."""

    site: int
    amplitude: float
    """NaN if it is unknown."""
    trials: Trials
    responds: bool
    """Whether firing rose by more than chance explains."""
    electrodes: Indices
    """Those that respond to the site at any amplitude. With none, the whole array is read."""
    answered: Flags
    """The pulses after which there was more firing than in 90% of the site's baselines."""
    chance: float
    """The share of those baselines that would pass for an answer."""

    @property
    def pulses(self) -> int:
        return len(self.trials)

    @cached_property
    def evoked_spikes(self) -> float:
        """The spikes of `electrodes` after a pulse, less those in as long a time before it."""
        return float(np.sign(_on(self.trials, self.electrodes).spikes.delay_s).sum() / self.pulses)

    def evoked_by_channel(self, channels: int) -> Floats:
        """Return the same for each channel of the array, whether it responds or not."""
        spikes = self.trials.spikes
        return np.bincount(spikes.channel, np.sign(spikes.delay_s), channels) / float(self.pulses)

    @cached_property
    def reliability(self) -> float:
        """The share of pulses that were answered, beyond chance. Noise can take it below 0."""
        return float((self.answered.mean() - self.chance) / (1 - self.chance))

    @property
    def delays_ms(self) -> Floats:
        """When each spike of `electrodes` came after its pulse."""
        after, _ = _on(self.trials, self.electrodes).sides()
        return after.delay_s * 1000

    @cached_property
    def latency_ms(self) -> float:
        """The peak of the responding electrodes' PSTH, or NaN if there is no response."""
        return peak_ms(self.delays_ms) if self.responds else math.nan

    def psth(self, bins: int = 100) -> tuple[Floats, Floats]:
        """Return the bins' edges in ms from the pulse, and the whole array's rate in each, in Hz.

        The rate is NaN where all electrodes are blanked.
        """
        edges_ms = np.linspace(-self.trials.to_ms, self.trials.to_ms, bins + 1)
        counts, _ = np.histogram(self.trials.spikes.delay_s * 1000 + 1e-6, edges_ms)
        blanked = (edges_ms[:-1] < FAR_MS) & (edges_ms[1:] > -FAR_MS)
        return edges_ms, np.where(blanked, np.nan, counts * 1000 / np.diff(edges_ms) / self.pulses)

    def take(self, chosen: Indices) -> Response:
        """Return the response to some of the pulses, judged by the same baselines."""
        return replace(self, trials=self.trials.take(chosen), answered=self.answered[chosen])


def responses(activity: Activity, to_ms: float = TO_MS) -> list[Response]:
    """Measure the `to_ms` after each lone pulse against the `to_ms` before it.

    There is a response for each site and amplitude that has such pulses, in order of both.
    """
    if not NEAR_MS < to_ms < math.inf:
        raise DishloopError(f"to_ms must be over the {NEAR_MS:g} ms of blanking, not {to_ms}")
    trials = lone_pulses(activity, to_ms)
    if not len(trials):
        return []
    _, site_of = np.unique(trials.site, return_inverse=True)
    levels, level_of = np.unique(trials.amplitude, return_inverse=True)
    _, cell_of = np.unique(site_of * len(levels) + level_of, return_inverse=True)
    by_site, by_cell = responding(trials, [site_of, cell_of], activity.channels)
    found = []
    for number, rows in enumerate(_groups(site_of)):
        site, cells = trials.take(rows), cell_of[rows]
        sure = by_cell[(by_cell[:, 0] >= cells.min()) & (by_cell[:, 0] <= cells.max())]
        units = np.union1d(by_site[by_site[:, 0] == number, 1], sure[:, 1])
        electrodes = units[units < activity.channels]
        answered, chance = answers(site, electrodes, activity.channels)
        for some in _groups(cells):
            # A site that is known to respond needs less proof at each amplitude.
            evidence = surprise(answered[some].mean(), len(some), chance, len(site))
            likely = len(units) > 0 and evidence > -math.log(FALSE_FINDING)
            response = Response(
                site=int(site.site[0]),
                amplitude=float(site.amplitude[some[0]]),
                trials=site.take(some),
                responds=bool(likely or cells[some[0]] in sure[:, 0]),
                electrodes=electrodes,
                answered=answered[some],
                chance=chance,
            )
            found.append(response)
    return found


def peak_ms(delays_ms: Floats) -> float:
    """Return the median of the delays in their densest 4 ms."""
    if not len(delays_ms):
        return math.nan
    ordered = np.sort(delays_ms)
    return float(np.median(ordered[densest(ordered, PEAK_MS)]))


def _groups(labels: Indices) -> list[Indices]:
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _on(trials: Trials, electrodes: Indices) -> Trials:
    if not len(electrodes):
        return trials
    return replace(trials, spikes=trials.spikes.where(np.isin(trials.spikes.channel, electrodes)))
