"""The active-inference culture that has a goal: the burst."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from dishloop.cultures.active import ActiveLearner, ActiveSettings
from dishloop.cultures.base import Arrays, checked
from dishloop.cultures.goals import BurstRate, Outcomes
from dishloop.cultures.senses import BURST, GIVEN_STATES, NOISE, SILENCE
from dishloop.messages import Json

# Log preferences. The game's states have from 0 to STATE_NATS, by their chance of a burst, as
# long as those chances differ by this range.
STATE_NATS, BURST_NATS, NOISE_NATS, LEAST_RANGE = 30, 75, -23, 0.15
# Rates are read with error, so induction allows only likely moves, and preferences count as well.
INDUCTION_NATS, LIKELY = 5, 0.3
# Until a burst has come, goals only avoid noise. Noise that does not recur was a false alarm.
FALSE_ALARM_MS = 60_000
FORGOTTEN_AFTER_A_CHANGE = 0.995
# In the state where noise began, each move also loses `unlearning` times this many tries.
# Otherwise a move that went badly the first time would never be tried again.
FEW_TRIES = 12
# One more burst in a state that has had this many, and hardly any noise, changes no goal.
SURE_BURSTS = 10


class IntentionalCulture(ActiveLearner):
    """Intends the predictable burst: it finds the states that bring one, and plans to be there."""

    class Settings(ActiveSettings):
        memory: float = Field(300, ge=1, le=1e9)
        """About how many tries of each move in each state it remembers."""
        goal_margin: float = Field(0.1, gt=0, le=1)
        """A state is a goal if its chance of a burst is within this share of the best state's."""
        unlearning: float = Field(0.02, ge=0, le=1)
        """The share of its learned counts that it forgets after each noise."""
        novelty: float = Field(28, ge=0, le=1e6)
        """The weight of curiosity, where the state likeliest to bring a burst is worth 30."""
        discount: float = Field(0.85, gt=0, le=0.999)
        """How much each later decision counts, compared with the one before it."""

    _settings: Settings

    def _start_afresh(self) -> None:
        self._outcomes, self._burst_rate = Outcomes(), BurstRate()
        self._goals: list[tuple[int]] = []
        self._goals_lapse, self._chances_of_burst = math.inf, np.zeros(len(GIVEN_STATES))
        super()._start_afresh()

    def _planning(self) -> dict[str, Any]:
        from dishloop.inference import Induction, Weights

        return {
            "intended": self._goals,
            "discount": self._settings.discount,
            # A frozen dish would stay curious about an untried move for ever.
            "weights": Weights(novelty=self._settings.novelty * self._settings.plastic),
            # This margin keeps routes out of noise, and out of no other state.
            "induction": Induction(INDUCTION_NATS, LIKELY, BURST_NATS - NOISE_NATS / 2),
        }

    def _build(self, capacity: int, learned: NDArray[np.float64] | None = None) -> None:
        super()._build(capacity, learned)
        self._prefer()

    def _prefer(self) -> None:
        chances, preferences = self._chances_of_burst, np.zeros(self._agent.model.outcomes[0])
        if self._goals:
            if (met := chances[len(GIVEN_STATES) :]).size:
                chances = 1 - (met.max() - chances) / max(np.ptp(met), LEAST_RANGE)
            preferences[:] = NOISE_NATS
            preferences[: self._capacity] = STATE_NATS / 2
            preferences[: len(chances)] = STATE_NATS * chances
            preferences[[SILENCE, BURST, NOISE]] = 0, BURST_NATS, NOISE_NATS
        self._agent.prefer([preferences])

    def _note(self, cause: int, outcome: int) -> None:
        self._make_room()
        if not self._settings.plastic:
            return
        if self._burst_rate.has_fallen(outcome == BURST):
            self._forget(FORGOTTEN_AFTER_A_CHANGE)
        elif outcome == NOISE:
            self._unlearn(cause)
        self._outcomes.make_room(self._senses.reader.count)
        self._outcomes.add(cause, outcome)
        bursts, noises = self._outcomes.counts[cause]
        if outcome == NOISE or bursts < SURE_BURSTS * max(noises, 1):
            self._choose_goals()

    def _unlearn(self, cause: int) -> None:
        """Forget a share of everything, and soonest what rests on few tries."""
        share, learned = self._settings.unlearning, self._learned_counts()
        tries = np.maximum(learned[:, cause].sum(axis=0), 1e-9)
        learned[:, cause] *= np.maximum(1 - share * FEW_TRIES / tries, 0)
        self._remember(learned)
        self._forget(share)

    def _step(self, state: int) -> int:
        if self._window > self._goals_lapse:
            self._outcomes = Outcomes()
            self._choose_goals()
        return super()._step(state)

    def _choose_goals(self) -> None:
        self._make_room()
        outcomes = self._outcomes
        outcomes.make_room(self._senses.reader.count)
        self._chances_of_burst = chances = outcomes.burst_chances(
            self._learned_counts().sum(axis=2)
        )
        self._goals = [(goal,) for goal in outcomes.goals(chances, self._settings.goal_margin)]
        self._agent.intend(self._goals)
        self._prefer()
        unproven = self._goals and self._settings.plastic and not outcomes.counts[:, 0].any()
        self._goals_lapse = (
            self._window + FALSE_ALARM_MS / self._window_ms if unproven else math.inf
        )

    def idle(self, seconds: float) -> None:
        super().idle(seconds)
        self._choose_goals()

    def _forget(self, share: float) -> None:
        super()._forget(share)
        self._outcomes.counts *= 1 - share

    def _deliberation(self, state: int) -> Json:
        order = self._senses.reader.order
        return super()._deliberation(state) | {
            "intended": [[order.index(goal)] for (goal,) in self._goals],
            "risk": self._agent.risk.tolist(),
            "inductive": self._agent.inductive_cost.tolist(),
        }

    def save(self) -> Arrays:
        self._outcomes.make_room(self._senses.reader.count)
        return super().save() | {"outcomes": self._outcomes.counts.copy()}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._outcomes.counts = checked(arrays, "outcomes", (self._senses.reader.count, 2))
        self._choose_goals()
