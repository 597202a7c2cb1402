"""Finding a task by name, and building it to follow a session's phases."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from itertools import pairwise
from typing import Any

import numpy as np
from msgspec.structs import replace

from dishloop.errors import DishloopError, Refusal
from dishloop.mea.layout import Layout
from dishloop.messages import Recording, Stimulate
from dishloop.plugins import Catalogue, is_built_in, parse_settings
from dishloop.session.phases import PhaseCursor
from dishloop.tasks.base import Needs, Task
from dishloop.tasks.checking import as_sent

TASKS = Catalogue(
    "task",
    {
        "pong": "dishloop.tasks.pong:PongTask",
        "cartpole": "dishloop.tasks.cartpole:CartPole",
        "gym": "dishloop.tasks.gym:GymTask",
        "respond": "dishloop.tasks.respond:Respond",
        "sweep": "dishloop.tasks.sweep:Sweep",
    },
)


def settings_for(task: Any, given: Mapping[str, Any], session: Mapping[str, Any]) -> Any:
    """Return what a task's class is called with. Pong also takes some of the `session`'s keys."""
    own = parse_settings(task, given)
    return task.add_session_keys(own, session) if hasattr(task, "add_session_keys") else own


@contextmanager
def _naming_errors(part: str) -> Iterator[None]:
    """Make a task's own error one that a server passes on to its user."""
    try:
        yield
    except DishloopError:
        raise
    except Exception as error:
        raise DishloopError(f"task: {part} failed: {error!r}") from error


def needs_of(task: Any, settings: Any) -> Needs:
    with _naming_errors("`needs`"):
        needs = task.needs(settings) if hasattr(task, "needs") else Needs()
    if not isinstance(needs, Needs):
        raise DishloopError(f"task: `needs` must return Needs, not {type(needs).__name__}")
    return needs


def build(
    task: Any,
    settings_in: Callable[[int], Any],
    cursor: PhaseCursor,
    new_layout: Callable[[], Layout],
    rng: np.random.Generator,
) -> Task:
    """Build a task from its class. `settings_in` gives its settings in a phase, by its number."""
    by_phase = {span.phase: settings_in(span.phase) for span in cursor.spans}

    def start(settings: Any, layout: Layout, rng: np.random.Generator) -> Task:
        with _naming_errors("building it"):
            made: Task = task(settings, layout, rng)
            return made if is_built_in(made) else _Checked(made)

    for earlier, later in pairwise(by_phase.values()):
        if later != earlier:
            # What its constructor refuses must not show only once tissue has been stimulated.
            start(later, new_layout(), np.random.default_rng(0))
    layout = new_layout()
    phased = _Phased(lambda settings: start(settings, layout, rng), by_phase, cursor, layout)
    return phased if len(cursor.spans) > 1 else phased.task


class _Checked:
    """Takes a plug-in's messages as a link would, so that it plays the same game everywhere."""

    def __init__(self, task: Task) -> None:
        self.task, self.observe = task, task.observe

    def stimulate(self, window: int) -> Stimulate:
        if not isinstance(message := self.task.stimulate(window), Stimulate):
            kind = type(message).__name__
            raise DishloopError(f"the task's `stimulate` must return Stimulate, not {kind}")
        try:
            return as_sent(message)
        except Refusal as refusal:
            raise DishloopError(f"the task's message in window {window}: {refusal}") from None


class _Phased:
    """Keeps the layout up with the phases, and restarts the task in one that changes it."""

    def __init__(
        self,
        start: Callable[[Any], Task],
        by_phase: Mapping[int, Any],
        cursor: PhaseCursor,
        layout: Layout,
    ) -> None:
        self._start, self._cursor, self._layout = start, cursor, layout
        self._settings, self._held = by_phase, False
        self._follow()
        self.task = start(self._settings[cursor.span.phase])

    def _follow(self) -> bool:
        """Return whether the motor regions have changed places, and the task cannot know."""
        layout, span = self._layout, self._cursor.span
        layout.condition = span.condition
        if swaps := span.swap_motor != layout.swapped:
            layout.swap_motor()
        return swaps and not layout.has_decoder

    def stimulate(self, window: int) -> Stimulate:
        cursor = self._cursor
        if window < cursor.next_change:
            return self.task.stimulate(window)
        before = self._settings[cursor.span.phase]
        cursor.enter(window)
        settings = self._settings[cursor.span.phase]
        if self._follow() or settings != before:
            self.task = self._start(settings)
        message = self.task.stimulate(window)
        # A task that has just started has not heard of a hold.
        return replace(message, event=None) if self._held else message

    def observe(self, recording: Recording) -> None:
        self._held = recording.hold
        self.task.observe(recording)
