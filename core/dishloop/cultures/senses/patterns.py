"""The simplest reading of pulses: each pattern of electrodes is a state."""

import math
from bisect import bisect
from collections.abc import Sequence

import numpy as np

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.senses.reader import (
    GIVEN_STATES,
    MOST_REMEMBERED,
    NOISE,
    Pattern,
    Reader,
    Values,
)
from dishloop.cultures.senses.surprise import PACE_EDGES_MS, RATIO_EDGES, Expectations, Step


class PatternReader(Reader):
    def __init__(self, electrodes: Electrodes, max_states: int, plastic: bool) -> None:
        super().__init__(max_states)
        self.known = self._states
        self.expectations = Expectations(len(electrodes.sensory), plastic)
        for _ in GIVEN_STATES:
            self.expectations.add_state()
        self._positions_um = electrodes.positions_um
        self._wide = max(4, len(electrodes.sensory) / 4)
        self._met: set[Pattern] = set()
        self._interval_ms = 0.0

    def read(self, pattern: Pattern, time_ms: float, before: int, noisy: bool) -> int:
        if len(pattern) >= self._wide and pattern not in self._met:
            # Random volleys this wide hardly ever repeat, and a game's do.
            if len(self._met) >= MOST_REMEMBERED:
                self._met.clear()
            self._met.add(pattern)
            return NOISE
        return NOISE if noisy and len(pattern) > 1 else self._state_of(pattern)

    def weigh(self, before: int, after: int, interval_ms: float) -> tuple[float, Step | None]:
        if before <= NOISE or interval_ms <= 0:
            self._interval_ms = 0.0
            return 1.0, None
        ratio = bisect(RATIO_EDGES, interval_ms / (self._interval_ms or interval_ms))
        self._interval_ms = interval_ms
        step = (before, after, ratio, bisect(PACE_EDGES_MS, interval_ms))
        return self.expectations.odds_of_noise(step), step

    def learn(self, step: Step, weight: float) -> None:
        self.expectations.count(step, weight)

    def save(self) -> Arrays:
        patterns = np.zeros((len(self.values), len(self._positions_um)), bool)
        for row, pattern in zip(patterns, self.values, strict=True):
            row[list(pattern)] = True
        return {"patterns": patterns} | self.expectations.save()

    def restore(self, arrays: Arrays) -> None:
        shape = (len(arrays["patterns"]), len(self._positions_um))
        patterns = checked(arrays, "patterns", shape, high=1)
        if not patterns.any(axis=1).all():
            raise ValueError("each of patterns needs an electrode")
        self._name_all([tuple(np.flatnonzero(row).tolist()) for row in patterns])
        self.expectations.restore(arrays)

    def _name(self, values: Values) -> int:
        self.expectations.add_state()
        return super()._name(values)

    def _label(self, values: Values) -> str:
        return "+".join(map(str, values)) if len(values) < 4 else f"{values[0]}… #{self.count}"

    def _distance(self, first: Values, second: Values) -> float:
        return math.dist(self._centre(first), self._centre(second))

    def _centre(self, pattern: Pattern) -> Sequence[float]:
        places = [self._positions_um[channel] for channel in pattern]
        return [sum(axis) / len(places) for axis in zip(*places, strict=True)]
