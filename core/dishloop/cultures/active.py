"""The active-inference cultures: they learn what follows each move, and plan with the engine.

The engine is imported on use, because to read a culture's settings should not load Numba.
"""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dishloop.cultures.base import Arrays, checked
from dishloop.cultures.firing import STILL
from dishloop.cultures.learner import Decision, Learner, LearnerSettings
from dishloop.cultures.senses import GIVEN_STATES, NOISE
from dishloop.messages import Json

# The model starts with room for at most this many patterns, and grows when it meets more.
FIRST_CAPACITY = 32


class ActiveSettings(LearnerSettings):
    """How transitions are learned."""

    prior_count: float = Field(0.25, ge=1e-6, le=1e6)
    """The flat prior on what follows a move in a state, in observations."""
    stillness: float = Field(2, ge=0, le=1e6)
    """The prior that keeping still leaves the state as it is, in observations."""
    memory: float = Field(25, ge=1, le=1e9)
    """About how many tries of each move in each state it remembers."""


class ActiveLearner(Learner):
    """An agent with one hidden factor, which has a state for each that its senses have met."""

    _settings: ActiveSettings

    def _start_afresh(self) -> None:
        self._sites = min(max(len(self._electrodes.sensory), 2), FIRST_CAPACITY)
        self._build(len(GIVEN_STATES) + self._sites)

    @abstractmethod
    def _planning(self) -> dict[str, Any]:
        """Give the options of `Agent` that say how this culture chooses."""

    def _build(self, capacity: int, learned: NDArray[np.float64] | None = None) -> None:
        """Make an agent with room for `capacity` states, and give it what was `learned`."""
        from dishloop.inference import Agent, Learning, Model

        settings = self._settings
        # Noise may show at any site, so it alone is ambiguous: it has that many outcomes.
        likelihood = np.eye(capacity + self._sites - 1, capacity)
        likelihood[[NOISE, *range(capacity, len(likelihood))], NOISE] = 1 / self._sites
        prior = np.full((capacity, capacity, len(self._moves)), settings.prior_count / capacity)
        prior[:, :, STILL] += settings.stillness * np.eye(capacity)
        agent = Agent(
            Model(A=[likelihood], b=[prior]),
            learning=Learning(forgetting=1 / settings.memory) if settings.plastic else Learning(0),
            seed=self._rng,
            **self._planning(),
        )
        self._agent, self._prior, self._capacity = agent, prior, capacity
        if learned is not None:
            self._remember(learned)

    def _remember(self, learned: NDArray[np.float64]) -> None:
        counts = self._prior.copy()
        counts[: len(learned), : len(learned)] += learned
        self._agent.remember(b=[counts])

    def _learned_counts(self) -> NDArray[np.float64]:
        """Return the counts `[next, present, move]` of the states met so far, less the prior."""
        count = self._senses.reader.count
        counts = np.maximum(self._agent.b[0] - self._prior, 0)[:count, :count]
        return np.pad(counts, [(0, count - len(counts))] * 2 + [(0, 0)])

    def _make_room(self) -> None:
        if self._senses.reader.count > self._capacity:
            self._build(self._senses.reader.count * 5 // 4, self._learned_counts())
            if self._latest:
                self._learn_sequence([self._latest])

    def _step(self, state: int) -> int:
        if state >= self._capacity:
            self._make_room()
        return self._agent.step([state])[0]

    def _choose(self, state: int) -> int:
        self._make_room()
        self._agent.infer([state])
        return self._agent.act()[0]

    def _learn_sequence(self, decisions: Sequence[Decision]) -> None:
        (state, move), *later = decisions
        self._agent.infer([state])
        self._agent.act((move,))
        for state, move in later:
            self._agent.step([state], (move,))

    def _forget(self, share: float) -> None:
        self._agent.forget(share)

    def _deliberation(self, state: int) -> Json:
        agent = self._agent
        return {
            "elbo": agent.elbo,
            "ambiguity": agent.ambiguity.tolist(),
            "novelty": agent.novelty.tolist(),
            "value": agent.scores.tolist(),
            "policy": agent.policy_beliefs.tolist(),
        }

    def learned(self) -> Json:
        reader = self._senses.reader
        counts = self._learned_counts()[np.ix_(reader.order, reader.order)]
        chances = counts / np.maximum(counts.sum(axis=0), 1)
        return {
            "title": "Learned transitions",
            "about": "The chance of each next state, after each move in each present state.",
            "rows": "next state",
            "columns": "present state",
            "row_labels": reader.labels,
            "column_labels": reader.labels,
            "blocks": self._moves,
            "values": chances.swapaxes(1, 2).reshape(reader.count, -1).round(3).tolist(),
        }

    def save(self) -> Arrays:
        return super().save() | {"transitions": self._learned_counts()}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        count = self._senses.reader.count
        learned = checked(arrays, "transitions", (count, count, len(self._moves)))
        self._build(max(count, self._capacity), learned)


class SentientCulture(ActiveLearner):
    """Learns what follows each move, and acts to keep its future predictable. It has no goal."""

    class Settings(ActiveSettings):
        memory: float = Field(1000, ge=1, le=1e9)
        """About how many tries of each move in each state it remembers."""
        discount: float = Field(0.7, gt=0, le=0.999)
        """How much each later decision counts, compared with the one before it.

        Near 1, curiosity alone draws it a little toward a target, with no feedback at all.
        """
        entropy: float = Field(0, ge=0, le=1e6)
        """The weight of not knowing the next state, where the ambiguity of noise has 1.

        Above 0 it may follow a target with no feedback at all, as that is predictable too.
        """
        novelty: float = Field(1, ge=0, le=1e6)
        """The weight of curiosity."""

    _settings: Settings

    def _planning(self) -> dict[str, Any]:
        from dishloop.inference import Weights

        settings = self._settings
        weights = Weights(risk=0, novelty=settings.novelty, entropy=settings.entropy)
        return {"discount": settings.discount, "weights": weights}


class HumanFittedCulture(SentientCulture):
    """A flawed `sentient`, fitted to DishBrain's human cells: 0.7 rising to 1.1 hits a rally."""

    default_tissue = "cortical"

    class Settings(SentientCulture.Settings):
        motor_noise: float = Field(0.05, ge=0, le=1)
        """The chance that a random move comes out in place of the chosen one."""
        forgetting: float = Field(0.01, ge=0, le=1)
        """The share of what it has learned that it loses each minute, between sessions too."""
        variation: float = Field(1, ge=0, le=5)
        """How much dishes differ: the standard deviation of the log odds of each flaw."""
        decide_ms: float = Field(400, ge=1, le=60_000)
        """It decides when its state has changed, but no sooner than this after the last time.

        If it is short, a move that follows the target is kept longest: a reflex, even when frozen.
        """
        prior_count: float = Field(1, ge=1e-6, le=1e6)
        """The flat prior on what follows a move in a state, in observations."""
        novelty: float = Field(19, ge=0, le=1e6)
        """The weight of curiosity. This much keeps it exploring, so that it improves slowly."""
        discount: float = Field(0.97, gt=0, le=0.999)
        """How much each later decision counts, compared with the one before it."""
