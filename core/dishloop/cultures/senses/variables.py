"""Reading pulses by a description: a state is a value for each of its variables."""

import math
from bisect import bisect
from typing import NamedTuple

import numpy as np

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.senses.description import (
    LONG_AGO_MS,
    RECENT_PULSES,
    Description,
    Rates,
    rates_hz,
)
from dishloop.cultures.senses.reader import NOISE, Pattern, Reader, Values
from dishloop.cultures.senses.surprise import (
    GAP_EDGES_MS,
    MOST_FOR_A_PLACE,
    MOST_FOR_A_TIME,
    RANDOM_RATIOS,
    RATIO_EDGES,
    Table,
)

READ_EVERY_MS = 45
# After a burst or silence, every variable gets this long to show its value.
SETTLE_MS = 100
# A rate keeps its level until its squared distance from another is below this share.
HYSTERESIS = 0.6


class Step(NamedTuple):
    """A volley: the state before it, its gap's class, and its pulses' sites, trains and ratios."""

    state: int
    gap: int
    pulses: list[tuple[int, int, int]]


class VariableReader(Reader):
    def __init__(
        self, description: Description, electrodes: Electrodes, max_states: int, plastic: bool
    ) -> None:
        super().__init__(max_states)
        self._description, self._plastic = description, plastic
        self._groups = description.groups_by_last_pulse
        self._now = [group[0] for group in self._groups] + [0] * len(description.rates)
        self._settle_ms = SETTLE_MS + max((each.span_ms for each in description.rates), default=0)
        self._settled_ms, self._read_ms = math.inf, -math.inf
        self._recent_ms = [
            np.full((len(each.electrodes), RECENT_PULSES + 1), LONG_AGO_MS)
            for each in description.rates
        ]
        rows = {
            electrode: row
            for each, recent_ms in zip(description.rates, self._recent_ms, strict=True)
            for electrode, row in zip(each.electrodes, recent_ms, strict=True)
        }
        sensory = electrodes.sensory
        # The electrodes of a place variable share one train of pulses. Any other has its own.
        leaders = {electrode: group[0] for group in description.places for electrode in group}
        sites = {electrode: site for site, electrode in enumerate(sensory)}
        self._roles = {
            electrode: (
                site,
                sites.get(leaders.get(electrode, electrode), site),
                [n for n, group in enumerate(self._groups) if electrode in group],
                rows.get(electrode),
            )
            for electrode, site in sites.items()
        }
        self._last_ms, self._intervals_ms = [LONG_AGO_MS] * len(sensory), [1.0] * len(sensory)
        self._pulses: list[tuple[int, int, int]] = []
        gaps = len(GAP_EDGES_MS) + 1
        self._tables = {
            "sites": Table([1 / len(sensory)] * len(sensory), MOST_FOR_A_PLACE, self.count),
            "gaps": Table([1 / gaps] * gaps, MOST_FOR_A_PLACE, 1),
            "ratios": Table(RANDOM_RATIOS, MOST_FOR_A_TIME, len(sensory)),
        }
        self._sites, self._gaps, self._ratios = self._tables.values()

    def read(self, pattern: Pattern, time_ms: float, before: int, noisy: bool) -> int | None:
        now, last_ms, intervals_ms = self._now, self._last_ms, self._intervals_ms
        self._pulses = pulses = []
        for electrode in pattern:
            if not (role := self._roles.get(electrode)):
                continue
            site, train, variables, recent_ms = role
            for variable in variables:
                now[variable] = electrode
            if recent_ms is not None:
                recent_ms[:-2] = recent_ms[1:-1]
                recent_ms[-2] = time_ms
            if (interval_ms := time_ms - last_ms[train]) > 0:
                pulses.append((site, train, bisect(RATIO_EDGES, interval_ms / intervals_ms[train])))
                last_ms[train], intervals_ms[train] = time_ms, interval_ms
        if before <= NOISE:
            self._settled_ms = min(self._settled_ms, time_ms + self._settle_ms)
            if time_ms < self._settled_ms:
                return None
            self._settled_ms = math.inf
        if time_ms - self._read_ms >= READ_EVERY_MS:
            self._read_ms = time_ms
            for n, rates in enumerate(self._description.rates):
                self._read_level(n, rates, time_ms)
        values = tuple(now)
        if state := self._states.get(values):
            return state
        # Noise would fill the states with ones that no game has.
        return self._nearest(values) if noisy else self._state_of(values)

    def _read_level(self, n: int, rates: Rates, time_ms: float) -> None:
        errors = rates.levels_hz - rates_hz(self._recent_ms[n], time_ms, rates.span_ms)
        distances = (errors * errors).sum(axis=1).tolist()
        variable = len(self._groups) + n
        if (least := min(distances)) < HYSTERESIS * distances[self._now[variable]]:
            self._now[variable] = distances.index(least)

    def weigh(self, before: int, after: int, interval_ms: float) -> tuple[float, Step | None]:
        if before <= NOISE or not self._pulses:
            return 1.0, None
        step, odds = Step(before, bisect(GAP_EDGES_MS, interval_ms), self._pulses), 1.0
        for site, train, ratio in step.pulses:
            odds *= self._sites.odds(before, site) * self._ratios.odds(train, ratio)
        # Several variables may change in one volley, so it counts as one pulse.
        return odds ** (1 / len(step.pulses)) * self._gaps.odds(0, step.gap), step

    def learn(self, step: Step, weight: float) -> None:
        if self._plastic:
            self._gaps.count(0, step.gap, weight)
            for site, train, ratio in step.pulses:
                self._sites.count(step.state, site, weight)
                self._ratios.count(train, ratio, weight)

    def save(self) -> Arrays:
        values = np.array(self.values, int).reshape(len(self.values), len(self._now))
        return {"states": values} | {name: table.save() for name, table in self._tables.items()}

    def restore(self, arrays: Arrays) -> None:
        shape = (len(arrays["states"]), len(self._now))
        saved = checked(arrays, "states", shape, dtype=int)
        allowed = [*self._groups, *(range(len(each.levels_hz)) for each in self._description.rates)]
        if not all(np.isin(*pair).all() for pair in zip(saved.T, allowed, strict=True)):
            raise ValueError("states must be values of its variables")
        self._name_all([tuple(row) for row in saved.tolist()])
        for name, table in self._tables.items():
            table.restore(arrays, name)

    def _name(self, values: Values) -> int:
        self._sites.add_row()
        return super()._name(values)

    def _label(self, values: Values) -> str:
        parts = [str(value) for value in values[: len(self._groups)]]
        for rates, level in zip(self._description.rates, values[len(parts) :], strict=True):
            usual_hz = rates.levels_hz[level]
            parts.append(f"level {level + 1}" if len(usual_hz) > 1 else f"{usual_hz[0]:.0f} Hz")
        return ", ".join(parts)

    def _distance(self, first: Values, second: Values) -> float:
        return sum(a != b for a, b in zip(first, second, strict=True))
