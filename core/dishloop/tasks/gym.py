"""A Gymnasium environment as a task."""

import math
import weakref
from collections.abc import Sequence
from typing import Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from dishloop import plugins
from dishloop.errors import DishloopError
from dishloop.mea.layout import Layout
from dishloop.messages import Event, Json, Scores
from dishloop.tasks import gym_spaces
from dishloop.tasks.base import Needs
from dishloop.tasks.episodes import Episodes, EpisodeSettings, Step
from dishloop.tasks.gym_spaces import MAX_LEVELS, MAX_VARIABLES, Survey, Variable


class GymTask(Episodes):
    """Any Gymnasium environment with a small observation, and a motor region for each action."""

    score = "episode_return"

    class Settings(EpisodeSettings):
        env: str = Field("CartPole-v1", max_length=500)
        """A registered id. Not over REST: FILE.py:ID or MODULE:ID, which imports that first."""
        options: Json = {}
        """Not over REST: keyword arguments for `gymnasium.make`."""
        electrodes: int = Field(4, ge=1, le=MAX_LEVELS)
        """How many code a continuous variable. A discrete one has one for each of its values."""
        variables: list[int] = Field([], max_length=MAX_VARIABLES)
        """The numbers of the flattened observation to code, counted from 0. By default, all."""
        ranges: list[tuple[float, float]] = Field([], max_length=MAX_VARIABLES)
        """The (low, high) that the code spans for each of those. By default, the space's bounds."""
        usual_reward: float | None = None
        """What an ordinary step pays. By default what most random steps do, or else 0."""
        margin: float = Field(0.5, gt=0)
        """A reward this far above the usual one is a hit, and this far below it a miss."""
        hit_steps: int = Field(10, ge=1, le=10**6)
        """If ordinary steps pay above 0, each run of this many is a hit."""

        @field_validator("options")
        @classmethod
        def _trusted(cls, options: Json) -> Json:
            if options:
                plugins.require_trust("pass options to an environment: register one that has them")
            return options

        @field_validator("env")
        @classmethod
        def _registered(cls, env: str) -> str:
            gym_spaces.registered_id(env)
            return env

        @model_validator(mode="after")
        def _fits_the_environment(self) -> Self:
            count = len(self.survey().variables)
            if not all(0 <= number < count for number in self.variables):
                raise ValueError(f"variables must be in 0 to {count - 1}")
            if len(self.ranges) not in (0, len(self.variables) or count):
                raise ValueError("ranges needs one (low, high) for each variable that is coded")
            if any(low >= high for low, high in self.ranges):
                raise ValueError("each of ranges needs a low that is less than its high")
            return self

        @property
        def id(self) -> str:
            return self.env.rpartition(":")[2]

        def survey(self) -> Survey:
            return gym_spaces.survey(self.id, self.options)

        def coded(self) -> list[tuple[int, Variable]]:
            """List each coded variable's number, with its span and its count of electrodes."""
            found, coded = self.survey().variables, []
            for place, number in enumerate(self.variables or range(len(found))):
                low, high, levels = found[number]
                if levels:  # Each value falls in the middle of its electrode's part of the span.
                    low, high = low - 0.5, high + 0.5
                low, high = self.ranges[place] if self.ranges else (low, high)
                coded.append((number, Variable(low, high, levels or self.electrodes)))
            return coded

    @staticmethod
    def needs(settings: Settings) -> Needs:
        electrodes = [variable.levels for _, variable in settings.coded()]
        actions = settings.survey().actions
        return settings.needs(len(electrodes), sensory=sum(electrodes), motor=actions)

    def __init__(self, settings: Settings, layout: Layout, rng: np.random.Generator) -> None:
        self._settings, self._coded = settings, settings.coded()
        super().__init__(settings, layout, rng, [variable.levels for _, variable in self._coded])
        usual = settings.usual_reward
        self._usual = settings.survey().usual_reward if usual is None else usual
        self._env = gym_spaces.make(settings.id, settings.options)
        weakref.finalize(self, self._env.close)
        self._space, self._first_action = self._env.observation_space, self._env.action_space.start
        self._rng = rng

    def _reset(self) -> Step:
        observation, _ = self._env.reset(seed=int(self._rng.integers(2**31)))
        self._steps = self._usual_steps = self._choice = 0
        self._return = 0.0
        return self._describe(observation, {})

    def _act(self, drives: Sequence[float]) -> Step:
        # An environment has no action for keeping still, so a tie repeats the last one.
        if drives.count(strongest := max(drives)) == 1:
            self._choice = drives.index(strongest)
        action = int(self._first_action) + self._choice
        observation, paid, terminated, truncated, _ = self._env.step(action)
        self._steps += 1
        self._return += (reward := float(paid))
        scores = {self.score: self._return, "episode_length": float(self._steps)}
        return self._describe(
            observation,
            {"action": action, "reward": reward},
            self._event(reward, terminated, truncated),
            scores if terminated or truncated else None,
        )

    def _event(self, reward: float, terminated: bool, truncated: bool) -> Event | None:
        usual, settings = self._usual, self._settings
        self._usual_steps += 1
        if abs(reward - usual) >= settings.margin:
            self._usual_steps = 0
            return "hit" if reward > usual else "miss"
        # Where each step costs, the aim is to finish. Where each step pays, it is to last.
        if terminated:
            return "hit" if usual < 0 else "miss"
        if truncated and usual:
            return "miss" if usual < 0 else "hit"
        return "hit" if usual > 0 and self._usual_steps % settings.hit_steps == 0 else None

    def _describe(
        self,
        observation: object,
        more: Json,
        event: Event | None = None,
        scores: Scores | None = None,
    ) -> Step:
        numbers = gym_spaces.numbers(observation, self._space)
        if not all(map(math.isfinite, [*numbers, self._return])):
            raise DishloopError(f"{self._settings.id} gave a number that is not finite")
        values = [
            2 * (numbers[number] - low) / (high - low) - 1 if high > low else 0.0
            for number, (low, high, _) in self._coded
        ]
        return Step(values, {"observation": numbers, **more}, event, scores)
