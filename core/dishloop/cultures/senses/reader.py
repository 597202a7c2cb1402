"""What the two readers of pulses share: they number and name the states that they meet."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from dishloop.cultures.base import Arrays

SILENCE, BURST, NOISE = range(3)
GIVEN_STATES = ("silence", "burst", "noise")
# Pulses this close together are one volley.
VOLLEY_MS = 1.0
MOST_REMEMBERED = 4096

Pattern = tuple[int, ...]
"""The electrodes of a volley, sorted."""
Values = tuple[int, ...]
"""What a state stands for: a pattern, or a value for each variable."""


class Reader(ABC):
    """Reads a game's volleys as states, and says how much each looks like noise."""

    def __init__(self, max_states: int) -> None:
        self.count = len(GIVEN_STATES)
        """How many states there are so far. They are numbered as they were met."""
        self.order = list(range(self.count))
        """For display: the states sorted by their values."""
        self.labels = list(GIVEN_STATES)
        """The name of each state in `order`."""
        self.values: list[Values] = []
        self.known: dict[Pattern, int] = {}
        """The volleys that settle the state by themselves."""
        self._states: dict[Values, int] = {}
        self._max_states = max_states

    @abstractmethod
    def read(self, pattern: Pattern, time_ms: float, before: int, noisy: bool) -> int | None:
        """Return the state that a volley shows, or None if it is too early to tell."""

    @abstractmethod
    def weigh(self, before: int, after: int, interval_ms: float) -> tuple[float, Any]:
        """Return how much likelier the latest volley is in noise, and its step for `learn`."""

    def interrupt(self) -> None:  # noqa: B027
        """Take note that a burst or silence has come between the game's pulses."""

    @abstractmethod
    def learn(self, step: Any, weight: float) -> None: ...

    @abstractmethod
    def save(self) -> Arrays: ...

    @abstractmethod
    def restore(self, arrays: Arrays) -> None:
        """Give a reader that has read nothing yet what `save` gave."""

    @abstractmethod
    def _label(self, values: Values) -> str: ...

    @abstractmethod
    def _distance(self, first: Values, second: Values) -> float: ...

    def _state_of(self, values: Values) -> int:
        """Give these values their own state or, past the limit, the nearest one."""
        if state := self._states.get(values):
            return state
        if len(self.values) < self._max_states:
            return self._name(values)
        state = self._nearest(values)
        if len(self._states) < MOST_REMEMBERED:
            self._states[values] = state
        return state

    def _nearest(self, values: Values) -> int:
        return self._states[min(self.values, key=lambda known: self._distance(known, values))]

    def _name(self, values: Values) -> int:
        place = len(GIVEN_STATES) + sum(known < values for known in self.values)
        self._states[values] = state = self.count
        # New lists, because telemetry that was handed out holds the old ones.
        self.order = [*self.order[:place], state, *self.order[place:]]
        self.labels = [*self.labels[:place], self._label(values), *self.labels[place:]]
        self.values.append(values)
        self.count += 1
        return state

    def _name_all(self, saved: Sequence[Values]) -> None:
        if len(saved) > self._max_states:
            raise ValueError(f"it needs max_states of {len(saved)} or more")
        for values in saved:
            self._name(values)
