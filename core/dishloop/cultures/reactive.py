"""A culture with no model of its world: it repeats what was rewarded."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dishloop.cultures.base import Arrays, checked
from dishloop.cultures.learner import Decision, Learner, LearnerSettings
from dishloop.cultures.senses import BURST, NOISE
from dishloop.messages import Json


class ReactiveCulture(Learner):
    """Q-learning on what it senses of the feedback: a burst is a reward, and noise a punishment."""

    class Settings(LearnerSettings):
        max_states: int = Field(256, ge=1, le=256)
        """How many patterns of electrodes it can tell apart. Further ones join the nearest."""
        rate: float = Field(0.1, ge=0, le=1)
        """The share of each error in a value that is corrected."""
        discount: float = Field(0.9, ge=0, le=1)
        """How much each later decision counts, compared with the one before it."""
        precision: float = Field(64, ge=0, le=1e6)
        """How strongly it favours its best move."""

    _settings: Settings

    def _start_afresh(self) -> None:
        from dishloop.inference import QLearner

        settings = self._settings
        self._learner = QLearner(
            [len(self._moves)],
            rate=settings.rate if settings.plastic else 0,
            discount=settings.discount,
            precision=settings.precision,
            seed=self._rng,
        )
        self._reward = 0.0

    def _note(self, cause: int, outcome: int) -> None:
        self._reward = {BURST: 1.0, NOISE: -1.0}[outcome]

    def _step(self, state: int) -> int:
        reward, self._reward = self._reward, 0.0
        return self._learner.step([state], reward)[0]

    def _choose(self, state: int) -> int:
        bounds = self._learner.action_probabilities([state]).cumsum()
        return int(bounds[:-1].searchsorted(next(self._chances)))

    def _learn_sequence(self, decisions: Sequence[Decision]) -> None:
        # `_choose` left the learner where it was, at the first of these.
        for state, move in decisions[1:]:
            self._learner.step([state], action=(move,))

    def _forget(self, share: float) -> None:
        self._adopt(self._values() * (1 - share))

    def _values(self) -> NDArray[np.float64]:
        return np.array(
            [self._learner.values([state]) for state in range(self._senses.reader.count)]
        )

    def _adopt(self, values: NDArray[np.float64]) -> None:
        table = {"observations": np.arange(len(values))[:, None], "Q": values}
        self._learner = self._learner.from_arrays(self._learner.to_arrays() | table, seed=self._rng)

    def _deliberation(self, state: int) -> Json:
        return {
            "value": self._learner.values([state]).tolist(),
            "policy": self._learner.action_probabilities([state]).tolist(),
        }

    def learned(self) -> Json:
        order = self._senses.reader.order
        return {
            "title": "Learned habits",
            "about": "The chance of each move in each state.",
            "rows": "state",
            "row_labels": self._senses.reader.labels,
            "columns": "move",
            "column_labels": self._moves,
            "values": [self._learner.action_probabilities([s]).round(3).tolist() for s in order],
        }

    def save(self) -> Arrays:
        return super().save() | {"values": self._values()}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._adopt(
            checked(arrays, "values", (self._senses.reader.count, len(self._moves)), low=-1e12)
        )
