"""Pong, played through electrodes on either kind of court."""

from typing import Protocol

import numpy as np

from dishloop.errors import DishloopError
from dishloop.mea.codes import PlaceRateCode
from dishloop.mea.decoding import MotorDecoder
from dishloop.mea.layout import Layout
from dishloop.messages import NO_PULSES, Event, Game, Json, Pulses, Recording, Stimulate
from dishloop.worlds.court import Board, Court


class Pong:
    """DishBrain's Pong: random serves, a place and rate code, and a pause after each miss."""

    def __init__(
        self,
        court: Court,
        code: PlaceRateCode,
        decoder: MotorDecoder,
        layout: Layout,
        rng: np.random.Generator,
    ) -> None:
        self._court, self._code, self._decoder = court, code, decoder
        self._layout, self._rng, window_ms = layout, rng, layout.window_ms
        # The ball's centre has this much room. Its path is kept unfolded, as a straight line.
        self._room_x = court.width_px - 2 * court.ball_radius_px
        self._room_y = court.height_px - 2 * court.ball_radius_px
        self._width, self._height = court.width_px, court.height_px
        self._radius, self._reach = court.ball_radius_px, court.paddle_px / 2
        self._ball_step = court.ball_px_per_s * window_ms / 1000
        self._paddle_step = court.paddle_px_per_s * window_ms / 1000
        self._held = self._after_hit = False
        self._serve()

    def _serve(self) -> None:
        self._out = False
        self._x, self._y = self._room_x / 2, self._room_y / 2
        self._rise = self._ball_step * self._rng.uniform(-1, 1) * self._court.max_slope
        self._paddle = self._height / 2

    def stimulate(self, window: int) -> Stimulate:
        if self._held:
            return Stimulate(window, NO_PULSES)
        if self._out:
            self._serve()
        self._x = along = self._x + self._ball_step
        self._y = across = self._y + self._rise
        room_x, room_y, radius, height = self._room_x, self._room_y, self._radius, self._height
        # `reflect`, written out: calling it twice would add a tenth to the time of a window.
        x = room_x - abs(along % (2.0 * room_x) - room_x)
        y = room_y - abs(across % (2.0 * room_y) - room_y) + radius
        event: Event | None = None
        if along >= 2.0 * room_x:
            self._x %= 2.0 * room_x
            event = "hit" if abs(y - self._paddle) <= self._reach else "miss"
            self._after_hit = event == "hit"
            self._out = event == "miss" and self._layout.condition != "no-feedback"
        pulses = self._code.encode((y - self._paddle) / height, 1.0 - x / room_x)
        ball = [(x + radius) / self._width, y / height]
        return Stimulate(window, pulses, event, {"ball": ball, "paddle": self._paddle / height})

    def observe(self, recording: Recording) -> None:
        move = self._decoder.decode(recording)
        if move and not self._held:
            paddle = self._paddle + move * self._paddle_step
            low, high = self._reach, self._height - self._reach
            self._paddle = low if paddle < low else high if paddle > high else paddle
        # In real time a hold can begin a little after the miss, when a new ball is already out.
        # Under `random-feedback` one may follow a hit, and the rally then goes on.
        if recording.hold and not self._after_hit:
            self._out = True
        self._held = recording.hold


class GridPong:
    """The paper's Pong: the ball keeps to its orbit, and every lit pixel is a pulse."""

    def __init__(self, board: Board, decoder: MotorDecoder, layout: Layout) -> None:
        self._board, self._decoder = board, decoder
        self._orbit, self._pixels = board.orbit(), layout.sensory
        self._paddle = self._held_windows = 0
        self._held = False

    def stimulate(self, window: int) -> Stimulate:
        if self._held:
            self._held_windows += 1
            return Stimulate(window, NO_PULSES)
        rows, columns, paddle = self._board.rows, self._board.columns, self._paddle
        row, column = self._orbit[(window - self._held_windows) % len(self._orbit)]
        lit = [self._pixels[pixel] for pixel in sorted({column * rows + row, paddle * rows})]
        event: Event | None = None if row else "hit" if column == paddle else "miss"
        scene = {
            "ball": [(row + 0.5) / rows, (column + 0.5) / columns],
            "paddle": (paddle + 0.5) / columns,
        }
        return Stimulate(window, Pulses(lit, [0.0] * len(lit)), event, scene)

    def observe(self, recording: Recording) -> None:
        move = round(self._decoder.decode(recording))
        if not self._held:
            self._paddle = min(max(self._paddle + move, 0), self._board.columns - 1)
        self._held = recording.hold


class SessionSettings(Protocol):
    @property
    def task(self) -> Json: ...

    def make_task(self) -> Game: ...


def make_pong(settings: SessionSettings) -> Game:
    """Build a session's Pong, which follows its court and its phases."""
    if (kind := settings.task["kind"]) != "pong":
        raise DishloopError(f"These settings are for {kind}, not Pong: call their `make_task`")
    return settings.make_task()
