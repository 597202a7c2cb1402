"""A description of a code: which electrodes carry which variables, and how."""

from bisect import bisect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dishloop.cultures.base import Arrays, Electrodes, checked

type Floats = NDArray[np.float64]
type Group = tuple[int, ...]

SPANS_MS = (60, 150, 400)
MOST_GROUPS, MOST_LEVELS, LONGEST_SPAN_MS = 66, 16, 1000
# Every train starts with these times, so that it always has a last interval.
LONG_AGO_MS = (-2e9, -1e9)


def rate_hz(train_ms: Sequence[float], now_ms: float, span_ms: float) -> float:
    """Give a train's mean rate over the last `span_ms`, from its pulses up to `now_ms`.

    An interval counts by the share of it that lies in the span, so a regular train's rate is exact
    however short the span is. The interval under way is taken to be like the last, until it is
    longer.
    """
    last = bisect(train_ms, now_ms) - 1
    since_ms, start_ms = now_ms - train_ms[last], now_ms - span_ms
    if (under_way_ms := train_ms[last] - train_ms[last - 1]) < since_ms:
        under_way_ms = since_ms
    if since_ms >= span_ms:
        return 1000 / under_way_ms
    first = bisect(train_ms, start_ms)
    begun = (train_ms[first] - start_ms) / (train_ms[first] - train_ms[first - 1])
    return (begun + last - first + since_ms / under_way_ms) * 1000 / span_ms


@dataclass(frozen=True, eq=False)
class Rates:
    """A variable that is carried by the rates of some electrodes, over the last `span_ms`."""

    electrodes: Group
    span_ms: float
    levels_hz: Floats
    """For each of its values, each electrode's usual rate."""


@dataclass(frozen=True)
class Description:
    """With no variable it is the simplest one, in which each pattern of electrodes is a state."""

    places: tuple[Group, ...] = ()
    """Variables whose value is the electrode of their group that pulsed last."""
    rates: tuple[Rates, ...] = ()
    cue: Group = ()
    """Electrodes whose last pulse still matters after others have pulsed."""
    irrelevant: Group = ()
    """Electrodes that carry a variable on which nothing depends."""
    fills_volleys: bool = False
    """Whether the game too pulses all electrodes at once, so that only its pace tells a burst."""

    @property
    def simplest(self) -> bool:
        return not (self.places or self.rates)

    @property
    def groups_by_last_pulse(self) -> list[Group]:
        """The first variables of a state. The rates follow them."""
        return [*self.places, self.cue] if self.cue else [*self.places]

    @property
    def variables(self) -> int:
        """How many variables it has, leaving out a cue."""
        return max(len(self.places) + len(self.rates), 1)

    @property
    def regular(self) -> bool:
        """Whether its trains are regular enough to be read over the shortest span."""
        return all(each.span_ms == SPANS_MS[0] for each in self.rates)

    @property
    def rate_groups(self) -> list[Group]:
        return [each.electrodes for each in self.rates]

    def without(self, variable: int) -> Self:
        """Leave out the variable that has this place in a state."""
        places, rates = list(self.places), list(self.rates)
        if variable < len(places):
            electrodes = places.pop(variable)
        else:
            electrodes = rates.pop(variable - len(self.groups_by_last_pulse)).electrodes
        irrelevant = tuple(sorted(self.irrelevant + electrodes))
        return replace(self, places=tuple(places), rates=tuple(rates), irrelevant=irrelevant)

    def in_words(self, sensory: Group) -> str:
        if self.simplest:
            return (
                f"It reads electrode{'s' * (len(sensory) > 1)} {listed(sensory)} as one variable."
            )
        subjects = [
            f"electrodes {listed(each)} carry" if each[1:] else f"electrode {each[0]} carries"
            for each in self.places
        ]
        subjects += [
            f"the rates on {listed(each)} carry" if each[1:] else f"the rate on {each[0]} carries"
            for each in self.rate_groups
        ]
        parts = [f"{each} {'another' if n else 'one variable'}" for n, each in enumerate(subjects)]
        if self.cue:
            parts.append(f"it remembers which of {listed(self.cue)} pulsed last")
        used = set(self.cue).union(*self.places, *self.rate_groups)
        if ignored := sorted(set(sensory) - used):
            parts.append(f"{listed(ignored)} {'are' if ignored[1:] else 'is'} ignored")
        words = "; ".join(parts)
        return f"{words[0].upper()}{words[1:]}."

    def save(self, electrodes: Electrodes) -> Arrays:
        if self.simplest:
            return {}
        groups = [self.cue, self.irrelevant, *self.places, *self.rate_groups]
        return {
            "sensory": np.array(electrodes.sensory),
            "groups": np.array([np.isin(range(electrodes.channels), group) for group in groups]),
            "spans_ms": np.array([each.span_ms for each in self.rates]),
            "fills_volleys": np.array(self.fills_volleys),
        } | {f"levels_hz_{n}": each.levels_hz for n, each in enumerate(self.rates)}

    @classmethod
    def restored(cls, arrays: Arrays, electrodes: Electrodes) -> Self:
        if "groups" not in arrays:
            return cls()
        if not np.array_equal(arrays["sensory"], electrodes.sensory):
            raise ValueError("it needs the sensory electrodes on which it found its code")
        count = min(max(len(arrays["groups"]), 3), MOST_GROUPS)
        rows = checked(arrays, "groups", (count, electrodes.channels))
        cue, irrelevant, *groups = (tuple(np.flatnonzero(row).tolist()) for row in rows)
        shape = (min(len(arrays["spans_ms"]), len(groups)),)
        spans_ms = checked(arrays, "spans_ms", shape, 1, LONGEST_SPAN_MS)
        if not all(groups) or rows[2:].astype(bool).sum(axis=0).max() > 1:
            raise ValueError("each of groups needs electrodes of its own")
        places, rates = len(groups) - len(spans_ms), []
        for n, (group, span_ms) in enumerate(zip(groups[places:], spans_ms.tolist(), strict=True)):
            levels = min(max(len(arrays[f"levels_hz_{n}"]), 1), MOST_LEVELS)
            rates.append(
                Rates(group, span_ms, checked(arrays, f"levels_hz_{n}", (levels, len(group))))
            )
        fills_volleys = bool(checked(arrays, "fills_volleys", ()))
        return cls(tuple(groups[:places]), tuple(rates), cue, irrelevant, fills_volleys)


def listed(electrodes: Sequence[int]) -> str:
    """Write sorted numbers as a lab would: "3, 8 to 11 and 14"."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(electrodes), lambda pair: pair[1] - pair[0]):
        run = [str(electrode) for _, electrode in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if run[2:] else run
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
