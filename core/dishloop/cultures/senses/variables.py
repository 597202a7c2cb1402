"""Reading pulses by a description: a state is a value for each of its variables."""

import math
from bisect import bisect

import numpy as np

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.senses.description import LONG_AGO_MS, LONGEST_SPAN_MS, Description, rate_hz
from dishloop.cultures.senses.reader import NOISE, SILENCE, Pattern, Reader, Values
from dishloop.cultures.senses.surprise import (
    GAP_EDGES_MS,
    MOST_FOR_A_PLACE,
    MOST_FOR_A_TIME,
    RANDOM_RATIOS,
    RATIO_EDGES,
    Table,
)

READ_EVERY_MS = 45
# Volleys are over 1 ms apart, so this many pulses of a train cover any span.
MOST_KEPT = LONGEST_SPAN_MS + 2
# After a burst or silence, every variable gets this long to show its value.
SETTLE_MS = 100
# After a jump, rates take about this long to show it. All the pulses meanwhile count as one.
CATCH_UP_MS = 100
# A rate keeps its level until its distance from another is below this share.
HYSTERESIS = 0.77

type Step = tuple[int, int, int, list[tuple[int, int]]]
"""A volley: the state before it, the last one beyond doubt, its gap, its sites and their ratios."""


class VariableReader(Reader):
    def __init__(
        self, description: Description, electrodes: Electrodes, max_states: int, plastic: bool
    ) -> None:
        super().__init__(max_states)
        self._description, self._plastic = description, plastic
        self._groups = groups = description.groups_by_last_pulse
        self._now = [group[0] for group in groups] + [0] * len(description.rates)
        self._settle_ms = SETTLE_MS + max((each.span_ms for each in description.rates), default=0)
        self._resumed_ms, self._read_ms, self._trusted = math.inf, -math.inf, SILENCE
        # The electrodes of a place variable share one train of pulses. Any other has its own.
        trains_ms = {electrode: [*LONG_AGO_MS] for electrode in range(electrodes.channels)}
        trains_ms |= {each: trains_ms[group[0]] for group in description.places for each in group}
        # Noise comes at the sensory sites. All other electrodes count as one more site.
        sites = {electrode: site for site, electrode in enumerate(electrodes.sensory)}
        self._roles = [
            (sites.get(each, len(sites)), train_ms, [n for n, g in enumerate(groups) if each in g])
            for each, train_ms in trains_ms.items()
        ]
        self._place_trains_ms = [trains_ms[group[0]] for group in description.places]
        self._rates = [
            (
                variable,
                [trains_ms[e] for e in each.electrodes],
                each.span_ms,
                each.levels_hz.tolist(),
            )
            for variable, each in enumerate(description.rates, len(groups))
        ]
        self._pulses: list[tuple[int, int]] = []
        gaps = len(GAP_EDGES_MS) + 1
        self._sites = Table([1 / len(sites)] * (len(sites) + 1), MOST_FOR_A_PLACE, self.count)
        self._gaps = Table([1 / gaps] * gaps, MOST_FOR_A_PLACE, self.count)
        self._ratios = Table(RANDOM_RATIOS, MOST_FOR_A_TIME, self.count)
        self._tables = {"sites": self._sites, "gaps": self._gaps, "ratios": self._ratios}

    def read(self, pattern: Pattern, time_ms: float, before: int, noisy: bool) -> int | None:
        now, pulses = self._now, []
        for electrode in pattern:
            site, train_ms, variables = self._roles[electrode]
            if time_ms > train_ms[-1]:
                for variable in variables:
                    now[variable] = electrode
                ratio = (time_ms - train_ms[-1]) / (train_ms[-1] - train_ms[-2])
                pulses.append((site, bisect(RATIO_EDGES, ratio)))
                train_ms.append(time_ms)
                if len(train_ms) > 2 * MOST_KEPT:
                    del train_ms[:MOST_KEPT]
        self._pulses = pulses
        if before <= NOISE:
            self._resumed_ms = min(self._resumed_ms, time_ms)
            if not self._settled(time_ms):
                return None
        if self._rates and time_ms - self._read_ms >= READ_EVERY_MS:
            self._read_ms = time_ms
            self._read_levels(time_ms)
        values = tuple(now)
        if state := self._states.get(values):
            return state
        # Noise would fill the states with ones that no game has.
        return self._nearest(values) if noisy else self._state_of(values)

    def interrupt(self) -> None:
        self._resumed_ms, self._trusted = math.inf, SILENCE

    def _settled(self, time_ms: float) -> bool:
        """Say whether every variable has had its time to show since the game resumed."""
        return time_ms >= self._resumed_ms + self._settle_ms or (
            not self._rates and all(each[-1] >= self._resumed_ms for each in self._place_trains_ms)
        )

    def _read_levels(self, time_ms: float) -> None:
        for variable, trains_ms, span_ms, levels_hz in self._rates:
            rates_hz = [rate_hz(train_ms, time_ms, span_ms) for train_ms in trains_ms]
            distances = [math.dist(level_hz, rates_hz) for level_hz in levels_hz]
            if (least := min(distances)) < HYSTERESIS * distances[self._now[variable]]:
                self._now[variable] = distances.index(least)

    def weigh(self, before: int, after: int, interval_ms: float) -> tuple[float, Step | None]:
        if before <= NOISE or not (pulses := self._pulses):
            return 1.0, None
        # Noise drags the rates to their lowest level, so its timing is judged by the state before.
        trusted, gap, odds = self._trusted or before, bisect(GAP_EDGES_MS, interval_ms), 1.0
        for site, ratio in pulses:
            odds *= self._sites.odds(before, site) * self._ratios.odds(trusted, ratio)
        if len(pulses) > 1:
            odds **= 1 / len(pulses)  # Several variables may change at once: it counts as one.
        if self._rates and odds > 1 and interval_ms < CATCH_UP_MS:
            odds **= interval_ms / CATCH_UP_MS
        return odds * self._gaps.odds(trusted, gap), (before, trusted, gap, pulses)

    def learn(self, step: Step, weight: float) -> None:
        before, trusted, gap, pulses = step
        if weight == 1:
            self._trusted = trusted = before
        if self._plastic:
            self._gaps.count(trusted, gap, weight)
            for site, ratio in pulses:
                self._sites.count(before, site, weight)
                self._ratios.count(trusted, ratio, weight)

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
        for table in self._tables.values():
            table.add_state(like_others=table is not self._sites)
        return super()._name(values)

    def _label(self, values: Values) -> str:
        parts = [str(value) for value in values[: len(self._groups)]]
        for rates, level in zip(self._description.rates, values[len(parts) :], strict=True):
            usual_hz = rates.levels_hz[level]
            parts.append(f"level {level + 1}" if len(usual_hz) > 1 else f"{usual_hz[0]:.0f} Hz")
        return ", ".join(parts)

    def _distance(self, first: Values, second: Values) -> float:
        return sum(a != b for a, b in zip(first, second, strict=True))
