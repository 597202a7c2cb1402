"""A description of a code: which electrodes carry which variables, and how."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from dishloop.cultures.base import Arrays, checked

Floats = NDArray[np.float64]
Group = tuple[int, ...]

RECENT_PULSES = 16
LONG_AGO_MS = -1e9
MOST_GROUPS, MOST_LEVELS = 66, 16


def rates_hz(recent_ms: Floats, now_ms: Floats | float, span_ms: float) -> Floats:
    """Give the mean rate of trains over the last `span_ms`, from their latest pulses' times.

    An interval counts by the part of it that lies in the span, so a regular train's rate is exact
    however short the span is. The interval under way is taken to be like the last, until it is
    longer. `recent_ms` has the times on its last axis, and room there for one more.
    """
    recent_ms[..., -1] = np.maximum(now_ms, 2 * recent_ms[..., -2] - recent_ms[..., -3])
    ages_ms = np.asarray(now_ms)[..., None] - recent_ms
    inside_ms = np.minimum(np.maximum(ages_ms, 0), span_ms)
    shares = (inside_ms[..., :-1] - inside_ms[..., 1:]) / (
        ages_ms[..., :-1] - ages_ms[..., 1:] + 1e-6
    )
    rates: Floats = shares.sum(axis=-1) * 1000 / (inside_ms[..., 0] + 1e-6)
    return rates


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
    burst_gap_ms: float = math.inf
    """Where the game too pulses all electrodes at once, a burst does so again within this time."""

    @property
    def simplest(self) -> bool:
        return not (self.places or self.rates)

    @property
    def groups_by_last_pulse(self) -> list[Group]:
        """The first variables of a state. The rates follow them."""
        return [*self.places, self.cue] if self.cue else [*self.places]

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
        places = [sensory] if self.simplest else self.places
        subjects = [
            f"electrodes {listed(group)} carry" if group[1:] else f"electrode {group[0]} carries"
            for group in places
        ] + [
            f"the rates on {listed(group)} carry" if group[1:] else f"the rate on {group[0]} carries"
            for group in (each.electrodes for each in self.rates)
        ]
        parts = [f"{each} {'another' if n else 'one variable'}" for n, each in enumerate(subjects)]
        if self.cue:
            parts.append(f"it remembers which of {listed(self.cue)} pulsed last")
        used = set(self.cue).union(*places, *(each.electrodes for each in self.rates))
        if ignored := sorted(set(sensory) - used):
            parts.append(f"{listed(ignored)} {'are' if ignored[1:] else 'is'} ignored")
        words = "; ".join(parts)
        return f"{words[0].upper()}{words[1:]}."

    def save(self, channels: int) -> Arrays:
        if self.simplest:
            return {}
        groups = [self.cue, self.irrelevant, *self.places, *(each.electrodes for each in self.rates)]
        return {
            "groups": np.array([np.isin(np.arange(channels), group) for group in groups]),
            "spans_ms": np.array([each.span_ms for each in self.rates]),
            "burst_gap_ms": np.array(self.burst_gap_ms),
        } | {f"levels_hz_{n}": each.levels_hz for n, each in enumerate(self.rates)}

    @classmethod
    def restored(cls, arrays: Arrays, channels: int) -> Self:
        if "groups" not in arrays:
            return cls()
        rows = checked(arrays, "groups", (min(len(arrays["groups"]), MOST_GROUPS), channels))
        cue, irrelevant, *groups = (tuple(np.flatnonzero(row).tolist()) for row in rows)
        spans_ms = checked(arrays, "spans_ms", (min(len(arrays["spans_ms"]), len(groups)),), low=1)
        if not groups or not all(groups) or rows[2:].astype(bool).sum(axis=0).max() > 1:
            raise ValueError("each of groups needs electrodes of its own")
        places, rates = len(groups) - len(spans_ms), []
        for n, (group, span_ms) in enumerate(zip(groups[places:], spans_ms.tolist(), strict=True)):
            levels = min(max(len(arrays[f"levels_hz_{n}"]), 1), MOST_LEVELS)
            rates.append(
                Rates(group, span_ms, checked(arrays, f"levels_hz_{n}", (levels, len(group))))
            )
        burst_gap_ms = float(checked(arrays, "burst_gap_ms", (), high=math.inf))
        return cls(tuple(groups[:places]), tuple(rates), cue, irrelevant, burst_gap_ms)


def listed(electrodes: Sequence[int]) -> str:
    """Write sorted numbers as a lab would: "3, 8 to 11 and 14"."""
    parts: list[str] = []
    for _, pairs in groupby(enumerate(electrodes), lambda pair: pair[1] - pair[0]):
        run = [str(electrode) for _, electrode in pairs]
        parts += [f"{run[0]} to {run[-1]}"] if run[2:] else run
    return f"{', '.join(parts[:-1])} and {parts[-1]}" if parts[1:] else parts[0]
