"""Noise is what a culture cannot predict: how surprising is each volley's place and time?"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from dishloop.cultures.base import Arrays, checked

# An interval is classed by its ratio to the one before, so that the pulse rate does not matter.
RATIO_EDGES = (1 / 8, 1 / 3, 2 / 3, 0.87, 1 / 0.87, 3 / 2, 3, 8)
# Between random times, a ratio is below r with the chance r / (1 + r).
_BELOW = (0, *(ratio / (1 + ratio) for ratio in RATIO_EDGES), 1)
RANDOM_RATIOS = tuple(_BELOW[i + 1] - _BELOW[i] for i in range(len(_BELOW) - 1))
# A state is likelier to have changed after a long interval, so intervals are classed by length too.
PACE_EDGES_MS = (30, 70, 150, 400)
GAP_EDGES_MS = (3, 7, 15, *PACE_EDGES_MS)
# No one jump or late pulse is proof: games have jumps, and links lose windows.
MOST_FOR_A_PLACE, MOST_FOR_A_TIME = math.exp(2.5), math.exp(1.25)
PRIOR_VOLLEYS = 4.0
# A new state is expected to be timed like the others, with the weight of this many volleys.
LIKE_OTHERS_VOLLEYS = 16
MEMORY_VOLLEYS = 8000
NEGLIGIBLE = 1e-3

Step = tuple[int, int, int, int]
"""From one volley to the next: the states before and after, and the interval's ratio and pace."""


class Table:
    """How often each outcome came in each state, beside its chance in noise."""

    def __init__(self, in_noise: Sequence[float], most: float, states: int) -> None:
        self._in_noise, self._most = in_noise, most
        self._counts = [[0.0] * len(in_noise) for _ in range(states)]
        self._totals = [0.0] * states

    def add_state(self, like_others: bool) -> None:
        row = np.sum(self._counts, axis=0) * like_others
        row *= LIKE_OTHERS_VOLLEYS / max(row.sum(), LIKE_OTHERS_VOLLEYS)
        self._counts.append(row.tolist())
        self._totals.append(float(row.sum()))

    def odds(self, state: int, outcome: int) -> float:
        """Return how much likelier this outcome is in noise than by the counts."""
        odds = (self._totals[state] + PRIOR_VOLLEYS) / (
            self._counts[state][outcome] / self._in_noise[outcome] + PRIOR_VOLLEYS
        )
        return odds if odds < self._most else self._most

    def count(self, state: int, outcome: int, weight: float) -> None:
        self._counts[state][outcome] += weight
        self._totals[state] = total = self._totals[state] + weight
        if total > MEMORY_VOLLEYS:
            self._counts[state] = [count / 2 for count in self._counts[state]]
            self._totals[state] /= 2

    def save(self) -> NDArray[np.float64]:
        return np.array(self._counts)

    def restore(self, arrays: Arrays, name: str) -> None:
        counts = checked(arrays, name, (len(self._counts), len(self._in_noise)))
        self._counts, self._totals = counts.tolist(), counts.sum(axis=1).tolist()


class Expectations:
    """What usually follows what, as counts that start with no opinion."""

    def __init__(self, sites: int, plastic: bool = True) -> None:
        self._sites, self._plastic = max(sites, 2), plastic
        self._successors: list[dict[int, float]] = []
        """For each state, how often it changed into each other one."""
        self._departures: list[float] = []
        self._ratios = [0.0] * len(RANDOM_RATIOS)
        self._paces = [[0.0, 0.0] for _ in range(len(PACE_EDGES_MS) + 1)]
        """At each pace, how often the state repeated and how often it changed."""
        self._total = 0.0

    def add_state(self) -> None:
        self._successors.append({})
        self._departures.append(0.0)

    def odds_of_noise(self, step: Step) -> float:
        """Return how much likelier this step is among random pulses than by what is expected."""
        before, after, ratio, pace = step
        sites, (repeats, changes) = self._sites, self._paces[pace]
        repeating = (repeats + PRIOR_VOLLEYS / sites) / (repeats + changes + PRIOR_VOLLEYS)
        if before == after:
            expected = repeating
        else:
            count = self._successors[before].get(after, 0.0) + PRIOR_VOLLEYS / (sites - 1)
            expected = (1 - repeating) * count / (self._departures[before] + PRIOR_VOLLEYS)
        place = 1 / (sites * expected)
        at_random = RANDOM_RATIOS[ratio]
        time = (self._total + PRIOR_VOLLEYS) / (self._ratios[ratio] / at_random + PRIOR_VOLLEYS)
        return (place if place < MOST_FOR_A_PLACE else MOST_FOR_A_PLACE) * (
            time if time < MOST_FOR_A_TIME else MOST_FOR_A_TIME
        )

    def count(self, step: Step, weight: float) -> None:
        if not self._plastic:
            return
        before, after, ratio, pace = step
        if before != after:
            row = self._successors[before]
            row[after] = row.get(after, 0.0) + weight
            self._departures[before] += weight
        self._paces[pace][before != after] += weight
        self._ratios[ratio] += weight
        self._total += weight
        if self._total > MEMORY_VOLLEYS:
            self.restore({name: counts / 2 for name, counts in self.save().items()})

    def save(self) -> Arrays:
        successors = np.zeros((len(self._successors),) * 2)
        for before, row in enumerate(self._successors):
            for after, count in row.items():
                successors[before, after] = count
        return {
            "successors": successors,
            "ratios": np.array(self._ratios),
            "paces": np.array(self._paces),
        }

    def restore(self, arrays: Arrays) -> None:
        successors = checked(arrays, "successors", (len(self._successors),) * 2)
        self._successors = [
            {int(after): float(row[after]) for after in np.flatnonzero(row > NEGLIGIBLE)}
            for row in successors
        ]
        self._departures = successors.sum(axis=1).tolist()
        self._ratios = checked(arrays, "ratios", (len(self._ratios),)).tolist()
        self._paces = checked(arrays, "paces", (len(self._paces), 2)).tolist()
        self._total = sum(self._ratios)
