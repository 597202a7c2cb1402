"""Pong as a game on electrodes. The server hosts it and the reference client plays it."""

from typing import Protocol

from dishloop.config import GameSettings
from dishloop.mea.codes import PlaceRateCode
from dishloop.mea.decoding import MotorDecoder
from dishloop.messages import NO_PULSES, Event, Pulses, Recording, Stimulate
from dishloop.worlds.court import Board, Court


class Game(Protocol):
    """Anything that plays through a dish: it speaks first in each window, and then listens."""

    def stimulate(self, window: int) -> Stimulate: ...

    def observe(self, recording: Recording) -> None: ...


class Pong:
    """DishBrain's Pong: random serves, a place and rate code, and a pause after each miss."""

    def __init__(self, settings: GameSettings, court: Court) -> None:
        array, window_ms = settings.array, settings.window_ms
        court.check_window(window_ms)
        self._court = court
        self._rng = settings.rng("game")
        self._schedule = settings.schedule()
        self._code = PlaceRateCode(settings.code, array.sensory, window_ms)
        self._decoder = MotorDecoder(settings.decoder, array.motor, window_ms)
        # The ball's centre has this much room. Its path is kept unfolded, as a straight line.
        self._room_x = court.width_px - 2 * court.ball_radius_px
        self._room_y = court.height_px - 2 * court.ball_radius_px
        self._width, self._height = court.width_px, court.height_px
        self._radius, self._reach = court.ball_radius_px, court.paddle_px / 2
        self._ball_step = court.ball_px_per_s * window_ms / 1000
        self._paddle_step = court.paddle_px_per_s * window_ms / 1000
        self._held = False
        self._serve()

    def _serve(self) -> None:
        self._out = False
        self._x, self._y = self._room_x / 2, self._room_y / 2
        self._rise = self._ball_step * self._rng.uniform(-1, 1) * self._court.max_slope
        self._paddle = self._height / 2

    def stimulate(self, window: int) -> Stimulate:
        if window >= self._schedule.next_change:
            self._schedule.enter(window)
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
            self._out = event == "miss" and self._schedule.condition != "no-feedback"
        pulses = self._code.encode((y - self._paddle) / height, 1.0 - x / room_x)
        ball = [(x + radius) / self._width, y / height]
        return Stimulate(window, pulses, event, {"ball": ball, "paddle": self._paddle / height})

    def observe(self, recording: Recording) -> None:
        move = self._decoder.decode(recording)
        if move and not self._held:
            paddle = self._paddle + move * self._schedule.polarity * self._paddle_step
            low, high = self._reach, self._height - self._reach
            self._paddle = low if paddle < low else high if paddle > high else paddle
        # In real time a hold can begin a little after the miss, when a new ball is already out.
        self._out = self._out or recording.hold
        self._held = recording.hold


class GridPong:
    """The paper's Pong: the ball keeps to its orbit, and every lit pixel is a pulse."""

    def __init__(self, settings: GameSettings, board: Board) -> None:
        self._board = board
        self._orbit = board.orbit()
        self._pixels = settings.array.sensory
        self._schedule = settings.schedule()
        self._decoder = MotorDecoder(settings.decoder, settings.array.motor, settings.window_ms)
        self._paddle = self._held_windows = 0
        self._held = False

    def stimulate(self, window: int) -> Stimulate:
        if window >= self._schedule.next_change:
            self._schedule.enter(window)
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
        move = self._decoder.decode(recording) * self._schedule.polarity
        if not self._held:
            self._paddle = min(max(self._paddle + move, 0), self._board.columns - 1)
        self._held = recording.hold


def make_pong(settings: GameSettings) -> Game:
    """Build the Pong that a session's court calls for."""
    court = settings.court
    return GridPong(settings, court) if isinstance(court, Board) else Pong(settings, court)
