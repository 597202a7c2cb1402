"""An arm's outcomes as arrays, with a row for each seed."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from dishloop.experiments.study.plan import Tested
from dishloop.experiments.study.sessions import CURVE_POINTS, Outcome

Values = NDArray[np.float64]

RALLY_SCORES = {
    "rally_length": "Hits a rally",
    "aces": "Aces",
    "long_rallies": "Long rallies",
    "hit_rate": "Hit rate",
}
MOST_PLOTTED = 4


class Sample:
    """What the report needs of an arm. A value that a session lacks is NaN."""

    def __init__(self, outcomes: Iterable[tuple[int, Outcome]], seeds: int, tested: Tested) -> None:
        self._seeds, self._tested = seeds, tested
        self._columns: dict[str, Values] = {}
        self.curves = np.full((seeds, CURVE_POINTS), np.nan)
        """Of the tested score."""
        self.scores: dict[str, None] = {}
        """The names of the task's own scores, in the order that they came."""
        for row, (_, outcome) in enumerate(outcomes):
            for name, value in outcome.metrics.items():
                self._columns.setdefault(name, self[name])[row] = value
            self.scores |= dict.fromkeys(outcome.score_curves)
            if curve := {"hit_rate": outcome.curve, **outcome.score_curves}.get(tested.name):
                self.curves[row] = curve

    def __getitem__(self, measure: str) -> Values:
        found = self._columns.get(measure)
        return np.full(self._seeds, np.nan) if found is None else found

    def merit(self, pattern: str) -> Values:
        """Return a measure of the tested score, such as "late_{}", signed so more is better."""
        values = self[pattern.format(self._tested.name)]
        return -values if self._tested.lower_is_better else values


def plotted(tested: Iterable[Tested], samples: Iterable[Sample]) -> dict[str, str]:
    """Choose the scores to show early against late, with their titles."""
    own = [each.name for each in tested if each.name != "hit_rate"]
    own += [name for sample in samples for name in sample.scores]
    if not own:
        return RALLY_SCORES
    names = [*list(dict.fromkeys(own))[: MOST_PLOTTED - 1], "hit_rate"]
    return {name: name.replace("_", " ").capitalize() for name in names}


def known(values: Values) -> Values:
    return values[~np.isnan(values)]
