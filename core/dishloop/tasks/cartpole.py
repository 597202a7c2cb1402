"""Cart-pole as a task."""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import Field

from dishloop.mea.layout import Layout
from dishloop.messages import Event, Scores
from dishloop.tasks.base import Needs
from dishloop.tasks.episodes import Episodes, EpisodeSettings, Step
from dishloop.worlds.cartpole import PoleOnCart

START_WITHIN = 0.05
"""Each of the four state variables starts within ± this, in metres, radians and seconds."""


class CartPole(Episodes):
    """Balance a pole: its angle and speed are coded as pulses, and two regions push the cart."""

    score = "episode_length"

    class Settings(EpisodeSettings):
        variables: list[Literal["angle", "speed"]] = Field(
            ["angle", "speed"], min_length=1, max_length=2
        )
        """What the code gives. The sensory electrodes are split evenly among these, in order."""
        fall_deg: float = Field(12, gt=0, le=90)
        """Past this angle the pole has fallen, which is a miss. The code spans ± this."""
        speed_deg_per_s: float = Field(60, gt=0, le=1e6)
        """The code of the angle's speed spans ± this."""
        force_n: float = Field(10, ge=0, le=1000)
        """The push of a full drive. `motor[0]` pushes toward lower positions."""
        physics_ms: float = Field(20, gt=0, le=1000)
        """How much of the pole's own time passes in a step."""
        upright_deg: float = Field(6, gt=0, le=90)
        """Within this angle the pole is upright."""
        hit_steps: int = Field(10, ge=1, le=10**6)
        """Each run of this many upright steps is a hit."""
        max_steps: int = Field(500, ge=1, le=10**9)
        """An episode ends after this many steps, even if the pole stands."""

    @staticmethod
    def needs(settings: Settings) -> Needs:
        variables = len(settings.variables)
        return settings.needs(variables, sensory=2 * variables, motor=2)

    def __init__(self, settings: Settings, layout: Layout, rng: np.random.Generator) -> None:
        variables = len(settings.variables)
        super().__init__(settings, layout, rng, [len(layout.sensory) // variables] * variables)
        self._settings, self._rng = settings, rng

    def _reset(self) -> Step:
        self._pole = PoleOnCart(*self._rng.uniform(-START_WITHIN, START_WITHIN, 4).tolist())
        self._steps = self._upright_steps = 0
        return self._describe(force_n=0.0)

    def _act(self, drives: Sequence[float]) -> Step:
        settings, force_n = self._settings, self._settings.force_n * (drives[1] - drives[0])
        self._pole.push(force_n, settings.physics_ms / 1000)
        self._steps += 1
        lean_deg = abs(math.degrees(self._pole.angle))
        self._upright_steps = self._upright_steps + 1 if lean_deg <= settings.upright_deg else 0
        event: Event | None = None
        if lean_deg > settings.fall_deg:
            event = "miss"
        elif self._upright_steps == settings.hit_steps:
            event, self._upright_steps = "hit", 0
        ended = event == "miss" or self._steps >= settings.max_steps
        return self._describe(force_n, event, {self.score: float(self._steps)} if ended else None)

    def _describe(
        self, force_n: float, event: Event | None = None, scores: Scores | None = None
    ) -> Step:
        settings, pole = self._settings, self._pole
        speed_deg_per_s = math.degrees(pole.angle_speed)
        coded = {
            "angle": math.sin(pole.angle) / math.sin(math.radians(settings.fall_deg)),
            "speed": speed_deg_per_s / settings.speed_deg_per_s,
        }
        scene = {
            "angle_deg": math.degrees(pole.angle),
            "speed_deg_per_s": speed_deg_per_s,
            "cart_m": pole.position,
            "force_n": force_n,
            "step": self._steps,
        }
        return Step([coded[name] for name in settings.variables], scene, event, scores)
