"""The Task protocol, and what a task may state that it needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from dishloop._support.schema import SettingsGroup
from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.safety import Guard, Train
from dishloop.messages import Game, Json

USUAL_SENSORY = 8


class TaskSettings(SettingsGroup):
    """The base of a task's own settings."""


class Task(Game, Protocol):
    """A game that dishloop can build, and so host, study and run again.

    Its class is called as `cls(settings, layout, rng)`. `settings` is an instance of its `Settings`
    attribute, `layout` is a `Layout`, and all its randomness comes from `rng`, a NumPy generator.
    These attributes of the class are optional:

    - `Settings`: a `TaskSettings` subclass, or any pydantic model;
    - `needs(settings)`: a static method that returns its `Needs`;
    - `score`: the name of the score that a study tests in place of the hit rate;
    - `lower_is_better`: true if that score falls as a culture learns.
    """


@dataclass(frozen=True)
class Needs:
    """What a task needs of a session. It sets the default layout, and nothing else is checked."""

    sensory: int = 1
    """The fewest sensory electrodes. Unless a session lists them, it gets this many or 8."""
    exact: bool = False
    """Whether it can take no more sensory electrodes than that."""
    spare: int = 0
    """The fewest stimulable electrodes beside the sensory ones."""
    motor: int | None = None
    """How many motor regions it reads. With 0 or None any number will do."""
    trains: Mapping[str, Train] = field(default_factory=dict)
    """Its fastest pulse trains, each under the path of the setting to change if it is too fast."""
    amplitudes: Mapping[str, float] = field(default_factory=dict)
    """Those of its pulses that do not take the session's `code.amplitude`, in the same way."""
    feedback: Literal["dish", "own", "none"] | None = None
    """Who answers its hits and misses, or that it has none. With None, the session may choose."""
    seconds: Callable[[int], float] | None = None
    """The default length of a session, given its number of sensory electrodes."""
    fault: str | None = None
    """Any other reason why it cannot run, after the path of the setting to change."""
    priors: Mapping[str, Json] = field(default_factory=dict)
    """Default settings of cultures, by their names, for a protocol that tells its agent things."""

    def array_defaults(self) -> dict[str, Any]:
        least = self.sensory if self.exact else max(self.sensory, USUAL_SENSORY)
        regions = {} if self.motor is None else {"motor_count": self.motor}
        return {"sensory_count": least, "spare_count": self.spare, **regions}

    def check(self, kind: str, array: Array, guard: Guard, given_by: str) -> None:
        """Refuse a session that does not give the task called `kind` what it needs."""
        if self.fault:
            raise DishloopError(self.fault)
        sensory, spare = len(array.sensory), len(array.stimulable) - len(array.sensory)
        if sensory < self.sensory or (self.exact and sensory > self.sensory):
            count = f"{'exactly' if self.exact else 'at least'} {self.sensory}"
            raise DishloopError(f"array.sensory: {kind} needs {count} electrodes, not {sensory}")
        if spare < self.spare:
            raise DishloopError(
                f"array.stimulable: {kind} needs {self.spare} electrodes here beside the sensory "
                f"ones, not {spare}"
            )
        if self.motor and len(array.motor) != self.motor:
            raise DishloopError(
                f"array.motor: {kind} reads {self.motor} regions, not {len(array.motor)}"
            )
        if (self.feedback, given_by) == ("dish", "game"):
            raise DishloopError(f"feedback.given_by: {kind} gives none of its own, so leave it out")
        if (self.feedback, given_by) == ("own", "dish"):
            raise DishloopError(
                f"feedback.given_by: {kind} gives its own, which the dish's would replace, so "
                "leave it out"
            )
        guard.check_planned(self.amplitudes, self.trains)
