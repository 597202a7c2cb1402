"""The outcomes of some cultures' sessions as arrays, and what a report knows of a group."""

from array import array
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dishloop.experiments.study import controls
from dishloop.experiments.study.motor import MotorFiring
from dishloop.experiments.study.outcomes import CURVE_POINTS, Outcome, Stretches, Tested

Values = NDArray[np.float64]
Cell = str | int | float

RALLY_SCORES = {
    "rally_length": "Hits a rally",
    "aces": "Aces",
    "long_rallies": "Long rallies",
    "hit_rate": "Hit rate",
}
MOST_PLOTTED = 4
POINTS = [f"point {number}" for number in range(CURVE_POINTS)]
FIRING = [f"{end} {name}" for end in ("first", "last") for name in MotorFiring._fields]


class Sample:
    """Each session's measures, by culture. A value that a session lacks is NaN."""

    def __init__(self, sessions: Iterable[tuple[Hashable, Outcome]], tested: Tested) -> None:
        """Take each session with the name of its culture, a culture's in the order of time."""
        self.tested = tested
        self.scores: dict[str, None] = {}
        """The names of the task's own scores, in the order that they came."""
        numbers: dict[Hashable, int] = {}
        columns: dict[str, array[float]] = defaultdict(lambda: array("d"))
        for row, (culture, outcome) in enumerate(sessions):
            self.scores |= dict.fromkeys(outcome.score_curves)
            place = {"culture": numbers.setdefault(culture, len(numbers))}
            for name, value in (place | _measures(outcome, tested)).items():
                columns[name].extend([np.nan] * (row - len(columns[name])))
                columns[name].append(np.nan if value is None else value)
        self.cultures = list(numbers)
        self._rows = rows = len(columns["culture"])
        self._columns = {
            name: np.pad(np.asarray(column), (0, rows - len(column)), constant_values=np.nan)
            for name, column in columns.items()
        }
        self.culture, self.day, self.session = (
            self.of_sessions(name).astype(np.int64) for name in ("culture", "day", "session")
        )
        """Of each session: its culture's place in `cultures`, its day, and its number that day."""

    def of_sessions(self, measure: str) -> Values:
        return self._columns.get(measure, np.full(self._rows, np.nan))

    def by_culture(self, values: Values) -> Values:
        """Average some value of each session over each culture, which is the unit of any test."""
        return means_by(self.culture, values, len(self.cultures))

    def __getitem__(self, measure: str) -> Values:
        return self.by_culture(self.of_sessions(measure))

    def merit(self, pattern: str) -> Values:
        """Return each session's tested score, such as "late_{}", signed so that more is better."""
        values = self.of_sessions(pattern.format(self.tested.name))
        return -values if self.tested.lower_is_better else values

    def gains(self) -> Values:
        """Return each session's gain over the mean of its own early period and its culture's first.

        A culture that remembers gains only over its first. For one that forgets, every session's
        own is as good, and less noisy.
        """
        early, first = self.merit("early_{}"), np.full(len(self.cultures), np.nan)
        rows = np.flatnonzero(~np.isnan(early))
        cultures, places = np.unique(self.culture[rows], return_index=True)
        first[cultures] = early[rows[places]]
        gains: Values = self.merit("{}_gain") + (early - first[self.culture]) / 2
        return gains

    def daily_gains(self, on_days: NDArray[np.int64]) -> Values:
        """Return each culture's least-squares slope, over those days, of a session's mean score."""
        scores = self.merit("early_{}") / 4 + self.merit("late_{}") * 3 / 4
        days = np.where(np.isin(self.day, on_days) & ~np.isnan(scores), self.day, np.nan)
        days -= self.by_culture(days)[self.culture]
        spread = self.by_culture(days**2)
        return self.by_culture(days * scores) / np.where(spread > 0, spread, np.nan)

    @property
    def curves(self) -> list[Values]:
        """The tested score of each culture, at each point of a session."""
        return [self[point] for point in POINTS]

    @property
    def repeats(self) -> bool:
        """Whether any culture has more than one session."""
        return self._rows > len(self.cultures)


def _measures(outcome: Outcome, tested: Tested) -> dict[str, Any]:
    curve = {"hit_rate": outcome.curve, **outcome.score_curves}.get(tested.name, ())
    return {
        "day": outcome.day,
        "session": outcome.session,
        **outcome.metrics,
        **dict(zip(POINTS, curve, strict=False)),
        **dict(zip(FIRING, (value for end in outcome.firing for value in end), strict=False)),
    }


@dataclass(frozen=True)
class Group:
    """Cultures that had one protocol, with their controls."""

    number: int
    name: str
    varied: Mapping[str, Cell]
    """The settings in which a study's groups differ."""
    settings: Mapping[str, Any]
    """Those of one session, filled in. A large `array` may be left out."""
    stretches: Stretches
    sample: Sample
    controls: Mapping[str, Sample]
    unmatched: list[str] = field(default_factory=list)
    """How else than in feedback its recorded cultures differ from their `tissue_control`."""

    @property
    def tested(self) -> Tested:
        return self.sample.tested

    @property
    def plotted_controls(self) -> dict[str, Sample]:
        """Those that play the group's own sessions, and not a test afterwards."""
        return {
            name: each for name, each in self.controls.items() if name not in ("trained", "yoked")
        }

    @property
    def tissue_control(self) -> str | None:
        """Name the best of its controls of learning that a lab can run on tissue."""
        return next((name for name in controls.ON_TISSUE if name in self.controls), None)

    @property
    def learning_control(self) -> str | None:
        """Name the control against which `learns` is tested."""
        return controls.FROZEN if controls.FROZEN in self.controls else self.tissue_control


def name_of(varied: Mapping[str, Cell]) -> str:
    return ", ".join(f"{path} = {cell}" for path, cell in varied.items())


def plotted(groups: Iterable[Group]) -> dict[str, str]:
    """Choose the scores to show early against late, with their titles."""
    samples = [group.sample for group in groups]
    own = [sample.tested.name for sample in samples if sample.tested.name != "hit_rate"]
    own += [name for sample in samples for name in sample.scores]
    if not own:
        return RALLY_SCORES
    names = [*list(dict.fromkeys(own))[: MOST_PLOTTED - 1], "hit_rate"]
    return {name: name.replace("_", " ").capitalize() for name in names}


def known(values: Values) -> Values:
    return values[~np.isnan(values)]


def means_by(labels: NDArray[np.int64], values: Values, count: int) -> Values:
    """Return the mean of the known values with each label from 0 up to `count`, or NaN."""
    has_value = ~np.isnan(values)
    sizes = np.bincount(labels[has_value], minlength=count)
    return np.bincount(labels[has_value], values[has_value], count) / np.where(sizes, sizes, np.nan)
