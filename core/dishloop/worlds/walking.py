"""Letting any agent act in a world of discrete states."""

from collections.abc import Sequence
from typing import Protocol


class World[State](Protocol):
    """A world that keeps no state of its own, so that one can serve many agents."""

    def observe(self, state: State, /) -> Sequence[int]:
        """Return what a state looks like: one outcome a modality."""
        ...

    def move(self, state: State, action: int, /) -> State:
        """Return the state that an action leads to."""
        ...


class Actor(Protocol):
    """An `Agent` with one factor, a `QLearner`, or anything else that steps as they do."""

    def step(self, observation: Sequence[int], /) -> Sequence[int]: ...


def walk[State](
    agent: Actor, world: World[State], start: State, steps: int, goal: State | None = None
) -> list[State]:
    """Return the states that `agent` passes, from `start`, until `goal` or the last of `steps`.

    The agent observes the last state too, so that it learns from its last move. Reset it first.
    """
    route = [start]
    while True:
        (action,) = agent.step(world.observe(route[-1]))
        if route[-1] == goal or len(route) > steps:
            return route
        route.append(world.move(route[-1], action))
