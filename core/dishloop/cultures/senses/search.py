"""Finding the description of a code that best predicts the next pulses."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np

from dishloop.cultures.senses import evidence
from dishloop.cultures.senses.description import SPANS_MS, Description, Group, Rates
from dishloop.cultures.senses.evidence import LEAST_NATS
from dishloop.cultures.senses.history import History, Work
from dishloop.cultures.senses.levels import fit_levels, nearest
from dishloop.cultures.senses.places import place_groups

# How many levels a rate has, when the description has one variable, two, or more.
LEVELS = (9, 6, 4)
# A rate that needs more than the shortest span is too uncertain for more levels than this.
IRREGULAR_LEVELS = 5
# One variable is preferred to two, and a short span to a long, with this share of the evidence.
SIMPLER, QUICKER = 0.93, 0.8
# A join may also lose no more than this share of the evidence for the lesser part.
OF_THE_LESSER = 0.5
# Levels are fitted to the pulses that they are scored on, so their evidence counts for less.
FITTED = 0.85
# A change loses what was learned, so new levels must add this share to the evidence.
REFITTED = 0.1
# Rates also show which way a place is moving, so they must add this share to replace patterns.
RATES_FOR_PATTERNS = 0.3
FEWEST_TICKS, FEWEST_PULSES, MOST_ELECTRODES = 60, 8, 64


def better_description(
    history: History, present: Description, sensory: Group
) -> Work[Description | None]:
    """Find a description that has clearly more evidence than the present one, if any has."""
    sequence = history.channels[history.game]
    pulses = np.bincount(sequence)
    electrodes = [e for e in np.argsort(-pulses, kind="stable").tolist() if pulses[e]]
    if len(electrodes) > MOST_ELECTRODES or len(history.ticks_ms) < FEWEST_TICKS:
        return None
    places = yield from place_groups(sequence, electrodes)
    search = _Search(history, tuple(sorted(electrodes)))
    found, best_nats = yield from search.best(places, sensory)
    yield
    present_nats = max(search.nats(present), 0)
    # A first variable counts with the evidence that found it, which may have had fewer levels.
    nats = best_nats if present.simplest else search.nats(found)
    if (found.places, found.rate_groups) == (present.places, present.rate_groups):
        present_nats *= 1 + REFITTED
    elif present.simplest and not found.places:
        present_nats *= 1 + RATES_FOR_PATTERNS
    nats *= SIMPLER ** (found.variables - present.variables)
    if (found.simplest and present.simplest) or nats <= present_nats + LEAST_NATS:
        return None
    return found if found.simplest else replace(found, cue=present.cue)


class _Search:
    def __init__(self, history: History, electrodes: Group) -> None:
        self._history, self._all = history, electrodes
        pulses = history.counts(electrodes).sum(axis=0)
        self._active = {e for e, n in zip(electrodes, pulses, strict=True) if n >= FEWEST_PULSES}
        self._fit = cache(self._fit_rates)
        self._place_nats = cache(self._score_place)

    def best(self, places: Sequence[Group], sensory: Group) -> Work[tuple[Description, float]]:
        """Try the strongest few place groups, with the other electrodes read by their rates."""
        options: list[tuple[float, Sequence[Group], list[Group]]] = []
        for count in range(len(places), -1, -1):
            groups = yield from self._rate_groups(self._active.difference(*places[:count]))
            nats = sum(map(self._place_nats, places[:count])) + sum(map(self._rate_nats, groups))
            options.append((nats, places[:count], groups))
        nats, places, groups = max(
            options, key=lambda option: option[0] * SIMPLER ** (len(option[1]) + len(option[2]))
        )
        if len(places) == 1 and not groups:
            # Its value has most likely not yet reached the electrodes that have hardly pulsed.
            others = self._active.difference(places[0])
            places = [tuple(sorted({*sensory, *places[0]} - others))] if others else []
        rates, levels = [], LEVELS[min(len(places) + len(groups), len(LEVELS)) - 1]
        for group in sorted(groups):
            rates.append((yield from self._quickest(group, levels)))
        fills = bool(rates) and self._history.game_fills_volleys
        return Description(tuple(sorted(places)), tuple(rates), fills_volleys=fills), nats

    def _quickest(self, group: Group, levels: int) -> Work[Rates]:
        """Take the shortest span that has most of the evidence: a long one shows a change late."""
        fits = []
        for span_ms in SPANS_MS:
            fits.append(self._fit(group, span_ms, levels))
            yield
        most = max(nats for nats, _ in fits)
        rates = next(each for nats, each in fits if nats >= most - (1 - QUICKER) * abs(most))
        if rates.span_ms == SPANS_MS[0]:
            return rates
        return self._fit(group, rates.span_ms, min(levels, IRREGULAR_LEVELS))[1]

    def nats(self, description: Description) -> float:
        if description.simplest:
            return max(self._score_patterns(), self._place_nats(self._all))
        places = sum(map(self._place_nats, description.places))
        return places + sum(map(self._score_rates, description.rates))

    def _score_patterns(self) -> float:
        history = self._history
        values = history.patterns[history.volleys[history.last_pulse(self._all, history.ticks_ms)]]
        # Each pattern past one an electrode has to be stated as well.
        stated = max(len(np.unique(values)) - len(self._all), 0) * len(self._all)
        return evidence.for_counts(values, history.counts(self._all)) - stated

    def _score_place(self, group: Group) -> float:
        history = self._history
        values = history.channels[history.last_pulse(group, history.ticks_ms)]
        return evidence.for_counts(values, history.counts(group))

    def _score_rates(self, rates: Rates) -> float:
        history, group = self._history, rates.electrodes
        values = nearest(rates.levels_hz, history.rates_hz(group, rates.span_ms))
        return FITTED * evidence.for_counts(values, history.counts(group))

    def _fit_rates(self, group: Group, span_ms: float, levels: int) -> tuple[float, Rates]:
        rates = Rates(group, span_ms, fit_levels(self._history.rates_hz(group, span_ms), levels))
        return self._score_rates(rates), rates

    def _rate_nats(self, group: Group) -> float:
        nats = self._fit(group, SPANS_MS[1], LEVELS[0])[0]
        if nats > 4 * LEAST_NATS:
            return nats
        # Irregular pulses show a variable soonest over a long span, and with few levels.
        return max(nats, self._fit(group, SPANS_MS[-1], LEVELS[-1])[0])

    def _rate_groups(self, electrodes: set[int]) -> Work[list[Group]]:
        """Join the electrodes whose rates vary, the most correlated first, where that pays."""
        varying: Group = ()
        for electrode in sorted(electrodes):
            if self._rate_nats((electrode,)) > 0:
                varying += (electrode,)
            yield
        if not varying:
            return []
        correlations = np.abs(np.corrcoef(self._history.rates_hz(varying, SPANS_MS[1]).T))
        pairs = sorted(combinations(range(len(varying)), 2), key=lambda pair: -correlations[pair])
        # For each electrode: the best division into variables of those that it is joined with.
        divisions: list[list[Group]] = [[(each,)] for each in varying]
        for first, second in pairs:
            if divisions[first] is divisions[second]:
                continue
            joined = divisions[first], divisions[second]
            division = joined[0] + joined[1]
            whole = tuple(sorted(each for group in division for each in group))
            parts = [sum(map(self._rate_nats, part)) for part in joined]
            bearable = min((1 - SIMPLER) * sum(parts), OF_THE_LESSER * min(parts))
            if self._rate_nats(whole) > sum(parts) - bearable:
                division = [whole]
            divisions = [division if each in joined else each for each in divisions]
            yield
        return [group for group in divisions[0] if self._rate_nats(group) > LEAST_NATS]
