"""What outcomes say of a description: which pulses to remember, and which variables to drop."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from dishloop.cultures.firing import Whole
from dishloop.cultures.senses.description import Description
from dishloop.cultures.senses.evidence import for_outcomes
from dishloop.cultures.senses.history import History, Work
from dishloop.cultures.senses.reader import GIVEN_STATES, NOISE, Values

# Outcomes are few, so less evidence has to do than for pulses.
OUTCOME_NATS = 5
# A cue's electrodes are seldom the last to pulse in a trial, and none pulses in every trial.
LAST_SHARE, EVERY_SHARE = 0.15, 0.85
FEWEST_PULSES = 4


class Trial(NamedTuple):
    """A burst or noise: when it was sensed, and the state in which it began."""

    time_ms: float
    state: int
    burst: bool


class Trials:
    """The trials that ended within a history."""

    def __init__(self, trials: Sequence[Trial], history: History, window_ms: float) -> None:
        trusted = np.flatnonzero(history.trusted)
        times_ms, states, bursts = np.array(trials).reshape(-1, 3).T
        ends = history.starts_ms[trusted].searchsorted(times_ms) - 1
        self._history, self._ends = history, trusted[ends[ends >= 0]]
        """For each trial, its last window that showed the game beyond doubt."""
        self._states, self._bursts = states[ends >= 0].astype(int), bursts[ends >= 0].astype(int)
        self._ends_ms = history.starts_ms[self._ends] + window_ms

    def __len__(self) -> int:
        return len(self._ends)

    def pause_ms(self) -> float:
        """Return how long the game usually goes without a pulse before an outcome."""
        times_ms = self._history.times_ms
        following_ms = times_ms.take(times_ms.searchsorted(self._ends_ms), mode="clip")
        return max(float(np.median(following_ms - self._ends_ms)), 0)

    def with_cue(self, present: Description) -> Description | None:
        """Add electrodes to remember, if the last of them explains what the state does not."""
        history, ends_ms = self._history, self._ends_ms
        used = np.flatnonzero(np.bincount(history.channels[history.game]) >= FEWEST_PULSES)
        if present.cue or len(used) < 2:
            return None
        lasts = np.array([history.last_pulse((each,), ends_ms) for each in used.tolist()])
        pulsed, last = (np.diff(lasts) > 0).mean(axis=1), (lasts == lasts.max(axis=0)).mean(axis=1)
        chosen = (pulsed > 0.5 / len(used)) & (pulsed < EVERY_SHARE) & (last < LAST_SHARE)
        if len(cue := tuple(used[chosen].tolist())) < 2:
            return None
        known = self._states, history.moves[self._ends]
        cues = history.channels[history.last_pulse(cue, ends_ms)]
        without = max(for_outcomes(self._bursts, *known), 0)
        if for_outcomes(self._bursts, *known, cues) < without + OUTCOME_NATS:
            return None
        places = (tuple(used.tolist()),) if present.simplest else present.places
        return replace(present, places=places, cue=cue)


def without_irrelevant(
    present: Description, values: Sequence[Values], trials: Sequence[Trial], history: History
) -> Work[Description | None]:
    """Drop a variable that no move changes, and on which no outcome or other variable depends."""
    ended = np.array([trial for trial in trials if trial.state > NOISE], int).reshape(-1, 3)
    if present.variables < 2 or not len(ended) or not history.trusted.any():
        return None
    table, first = np.array(values), len(GIVEN_STATES)
    at_ends, bursts = table[ended[:, 1] - first].T, ended[:, 2]
    shown, moves = table[history.states[history.trusted] - first].T, history.moves[history.trusted]

    def tells_of(variable: int, *contexts: Whole) -> float:
        """Score where a variable goes when it changes, by what came before."""
        changes = np.flatnonzero(np.diff(shown[variable]))
        before = (context[changes] for context in (shown[variable], *contexts))
        return for_outcomes(shown[variable, changes + 1], *before) if len(changes) else 0.0

    for variable in range(len(shown)):
        yield
        others = [n for n in range(len(shown)) if n != variable]
        without = for_outcomes(bursts, *at_ends[others])
        if (
            not (present.cue and variable == len(present.places))
            and without > max(for_outcomes(bursts, *at_ends), 0) + OUTCOME_NATS
            and tells_of(variable, moves) <= tells_of(variable)
            and all(
                max(tells_of(n, shown[variable]), tells_of(n, shown[variable], moves))
                <= max(tells_of(n), tells_of(n, moves))
                for n in others
            )
        ):
            return present.without(variable)
    return None
