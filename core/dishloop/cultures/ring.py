"""The paper's Pong agents, which model the world as a ring of moments and a paddle."""

import math
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, StrictInt, model_validator
from scipy import sparse

from dishloop.cultures.base import Electrodes, PlasticSettings
from dishloop.errors import DishloopError
from dishloop.inference import Agent, Learning, Model, Weights
from dishloop.messages import NO_SPIKES, Json, Pulses, Spikes

MAX_STATES = 2**13
MAX_COLUMNS = 2**21
MAX_SHOWN = 2**15
MOVES = {"up": 1, "stay": 0, "down": -1}


class RingSettings(PlasticSettings):
    """What the paper tells its agent, and how it plans. Pong on a grid fills in the first two."""

    period: int = Field(ge=1, le=MAX_STATES)
    """A stated prior: the world repeats after this many windows."""
    positions: int = Field(ge=1, le=64)
    """A stated prior: the paddle has this many positions, and starts in the lowest."""
    up_region: Literal[0, 1] = 1
    """A stated prior: the motor region that moves the paddle up by one. The other moves it down."""
    depth: int = Field(2, ge=1, le=6)
    """How many actions it looks ahead."""
    quiet: float = Field(1, ge=-32, le=32)
    """The log odds by which it prefers each electrode to get no pulse. 0 is a flat preference."""
    ambiguity: float = Field(1, ge=0, le=1000)
    """The weight of ambiguity. 1 is the paper's equation, and more is an aversion to noise."""
    prior_counts: float = Field(1 / 16, ge=1e-6, le=1e6)
    """The flat Dirichlet counts that the likelihood starts from."""

    @model_validator(mode="after")
    def _bounded(self) -> Self:
        if self.period * self.positions > MAX_STATES:
            raise ValueError(
                f"period × positions is {self.period * self.positions:,}, past the limit of "
                f"{MAX_STATES:,} states: choose a board with a shorter orbit"
            )
        return self


class _Ring:
    """One decision a window. Each sensory electrode is a modality: pulsed (1) or not (0)."""

    def __init__(
        self, settings: RingSettings, electrodes: Electrodes, rng: np.random.Generator
    ) -> None:
        self._settings, self._electrodes, self._rng = settings, electrodes, rng
        self._modality = {channel: m for m, channel in enumerate(electrodes.sensory)}
        self._shape = (len(self._modality), 2, settings.period, settings.positions)
        if (columns := math.prod(self._shape) // 2) > MAX_COLUMNS:
            raise DishloopError(
                f"culture: period × positions × sensory electrodes is {columns:,}, past the "
                f"limit of {MAX_COLUMNS:,}: choose a smaller board"
            )
        if len(electrodes.motor) != 2:
            raise DishloopError("array.motor: the paper's agents need 2 regions")
        up, down = electrodes.motor[settings.up_region], electrodes.motor[1 - settings.up_region]
        self._channels = [[up[0]], [], [down[0]]]
        self._goals: list[tuple[int, int]] = getattr(settings, "intended", [])
        self._start(np.full(self._shape, settings.prior_counts))

    def _start(self, counts: NDArray[np.float64]) -> None:
        settings = self._settings
        model = Model(
            a=counts,
            B=[_ring(settings.period), _paddle(settings.positions)],
            C=[[settings.quiet, 0]] * len(counts),
        )
        self.agent = Agent(
            model,
            intended=self._goals,
            depth=settings.depth,
            weights=Weights(ambiguity=settings.ambiguity),
            learning=Learning(rate=float(settings.plastic)),
            seed=self._rng,
        )
        self.agent.reset([0, 0])
        self._decided = False

    def step(self, pulses: Pulses) -> Spikes:
        pulsed = [0] * len(self._modality)
        for channel in pulses.channel:
            if channel in self._modality:
                pulsed[self._modality[channel]] = 1
        _, move = self.agent.step(pulsed)
        self._decided = True
        channels = self._channels[move]
        return Spikes(channels, [self._clear_moment_ms(pulses)]) if channels else NO_SPIKES

    def _clear_moment_ms(self, pulses: Pulses) -> float:
        """Late in the longest gap between pulses, where a spike is not taken for an artefact."""
        edges_ms = sorted({0.0, *pulses.at_ms, self._electrodes.window_ms})
        start_ms, end_ms = max(pairwise(edges_ms), key=lambda gap: gap[1] - gap[0])
        return start_ms + 0.9 * (end_ms - start_ms)

    def mind(self) -> Json | None:
        if not self._decided:
            return None
        agent = self.agent
        return {
            "factors": ["ball's orbit", "paddle"],
            "beliefs": [_shown(belief) for belief in agent.beliefs],
            "intended": [list(goal) for goal in self._goals],
            "elbo": round(agent.elbo, 4),
            "actions": list(MOVES),
            "risk": _shown(agent.risk),
            "ambiguity": _shown(agent.ambiguity),
            "novelty": _shown(agent.novelty),
            "inductive": _shown(agent.inductive_cost),
            "value": _shown(agent.scores),
            "policy": _shown(agent.policy_beliefs),
        }

    def pulse_chances(self) -> NDArray[np.float64]:
        """Return the learned chance of a pulse, `[electrode, moment of the ring, position]`."""
        return np.array([likelihood[1] for likelihood in self.agent.A])

    def learned(self) -> Json | None:
        chances = self.pulse_chances().reshape(len(self._modality), -1)
        stride = math.ceil(chances.size / MAX_SHOWN)
        return {
            "title": "Learned likelihood",
            "about": "The chance of a pulse on each electrode, in each state. A column of middling "
            "values is ambiguous: a miss, or a state that it has not yet visited.",
            "rows": "sensory electrode",
            "columns": "state (orbit, then paddle)" + (f", one in {stride}" if stride > 1 else ""),
            "values": chances[:, ::stride].round(2).tolist(),
        }

    def idle(self, seconds: float) -> None:
        """Forget nothing, but expect the ball and the paddle where a session starts them."""
        self._start(np.array(self.agent.a))

    def save(self) -> dict[str, NDArray[Any]]:
        return {"counts": np.array(self.agent.a), "sensory": np.array(self._electrodes.sensory)}

    def restore(self, arrays: dict[str, NDArray[Any]]) -> None:
        """Take up the counts. The ring and the paddle start afresh, as a new session's do."""
        if arrays["counts"].shape != self._shape:
            raise DishloopError("it learned on a board of another size")
        if not np.array_equal(arrays["sensory"], self._electrodes.sensory):
            raise DishloopError("it learned on other sensory electrodes")
        self._start(arrays["counts"])


class SentientRing(_Ring):
    """The paper's sentient agent: it learns what each state brings, and seeks quiet."""

    Settings = RingSettings


class IntentionalRing(_Ring):
    """The paper's intentional agent: it is also told which states are hits, and plans for them."""

    class Settings(RingSettings):
        intended: list[tuple[StrictInt, StrictInt]] = Field(max_length=MAX_STATES)
        """A stated prior: the (moment of the ring, position) pairs to aim for."""

        @model_validator(mode="after")
        def _on_the_ring(self) -> Self:
            for moment, position in self.intended:
                if not (0 <= moment < self.period and 0 <= position < self.positions):
                    raise ValueError(
                        f"intended: ({moment}, {position}) is outside a period of {self.period} "
                        f"and {self.positions} positions"
                    )
            return self


def _ring(period: int) -> list[Any]:
    moments = np.arange(period)
    return [sparse.coo_array((np.ones(period), ((moments + 1) % period, moments)))]


def _paddle(positions: int) -> NDArray[np.float64]:
    after = np.add.outer(np.arange(positions), list(MOVES.values()))
    return np.eye(positions).take(after, axis=1, mode="clip")


def _shown(values: NDArray[np.float64]) -> Any:
    return values.round(4).tolist()
