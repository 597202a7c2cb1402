"""The courts that Pong is played on."""

import math
from typing import Literal, Self

from pydantic import Field, model_validator

from dishloop._support.schema import SettingsGroup


class Court(SettingsGroup):
    """DishBrain's continuous court. The paddle guards the wall at x = 0 and moves along y."""

    kind: Literal["continuous"] = "continuous"
    width_px: float = Field(600, gt=0, le=1e6)
    height_px: float = Field(600, gt=0, le=1e6)
    paddle_px: float = Field(250, gt=0)
    """The paddle's length."""
    ball_radius_px: float = Field(5, ge=0)
    ball_px_per_s: float = Field(200, gt=0, le=1e6)
    """How fast the ball crosses the court."""
    paddle_px_per_s: float = Field(400, gt=0, le=1e6)
    max_slope: float = Field(1, ge=0, le=100)
    """A serve's slope is uniform in ± this."""

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if self.paddle_px > self.height_px:
            raise ValueError("paddle_px must be at most height_px")
        if 2 * self.ball_radius_px + 1 > min(self.width_px, self.height_px):
            raise ValueError("ball_radius_px leaves the ball no room in width_px and height_px")
        return self

    def window_fault(self, window_ms: float) -> str | None:
        """Say if the ball could reach the paddle twice in a window, which has one event."""
        fastest = 2 * (self.width_px - 2 * self.ball_radius_px) * 1000 / window_ms
        if self.ball_px_per_s > fastest:
            return (
                f"court.ball_px_per_s: over {fastest:g} the ball would reach the paddle more than "
                f"once in a window of {window_ms:g} ms. Slow it, or shorten window_ms"
            )
        return None


def reflect(distance: float, length: float) -> float:
    """Where something is after travelling `distance` from 0, between walls at 0 and `length`."""
    return length - abs(distance % (2 * length) - length)


class Board(SettingsGroup):
    """The paper's grid, with one electrode a pixel. The paddle is one cell of row 0."""

    kind: Literal["grid"] = "grid"
    columns: int = Field(8, ge=2, le=32)
    rows: int = Field(4, ge=2, le=32)

    def orbit(self) -> list[tuple[int, int]]:
        """List the ball's (row, column) at each step of its closed, diagonal path."""
        period = math.lcm(2 * self.rows - 2, 2 * self.columns - 2)
        return [
            (int(reflect(step, self.rows - 1)), int(reflect(step, self.columns - 1)))
            for step in range(1, period + 1)
        ]

    def hits(self) -> list[tuple[int, int]]:
        """List the (step of the orbit, paddle's column) pairs that are hits."""
        return [(step, column) for step, (row, column) in enumerate(self.orbit()) if row == 0]
