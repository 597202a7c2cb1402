"""Pong as a task. Its `court` and `code` are keys of the session itself, and of a phase."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field, field_validator

from dishloop._support.schema import SettingsGroup
from dishloop.mea.codes import CodeChoice, CodeSettings, PlaceRateCode, train_of
from dishloop.mea.decoders import DecoderChoice
from dishloop.mea.layout import Layout
from dishloop.mea.safety import Train
from dishloop.messages import Json
from dishloop.tasks.base import Needs, Task, TaskSettings
from dishloop.worlds.court import Board, Court
from dishloop.worlds.pong import GridPong, Pong

NO_CODE_ON_A_GRID = "task.code: a grid has one electrode a pixel, and takes no other code"


class PongKeys(SettingsGroup):
    """The keys of a session's settings that are Pong's."""

    court: Court | Board = Field(default_factory=Court, discriminator="kind")
    code: CodeSettings = Field(default_factory=CodeSettings)

    @field_validator("court", mode="wrap")
    @classmethod
    def _by_kind(cls, court: Any, validate: Any) -> Any:
        """Left to pydantic, an error's path would hold the kind, which users don't type there."""
        kind = court.get("kind", "continuous") if isinstance(court, Mapping) else None
        if kind in ("continuous", "grid"):
            return (Board if kind == "grid" else Court).model_validate(court)
        return validate(court)


class PongChanges(SettingsGroup):
    """The keys of a phase that are Pong's."""

    court: Json = {}
    """Changes to Pong's court, for this phase alone."""
    code: Json = {}
    """Changes to the rates and span of Pong's code, for this phase alone."""


class PongSettings(TaskSettings):
    code: CodeChoice = Field("place", validate_default=True)
    """How the ball's offset from the paddle becomes pulses: place, rate or population."""
    decoder: DecoderChoice = Field("winner", validate_default=True)
    """How the motor regions move the paddle: winner or smoothed."""


class PongSetup(PongKeys):
    own: PongSettings
    window_ms: float


class PongTask:
    """DishBrain's Pong: the ball is coded as pulses, and two motor regions move the paddle."""

    Settings = PongSettings

    @staticmethod
    def add_session_keys(own: PongSettings, session: Mapping[str, Any]) -> PongSetup:
        keys = {key: session[key] for key in ("court", "code", "window_ms") if key in session}
        return PongSetup.model_validate({"own": own, "window_ms": 10, **keys})

    @staticmethod
    def needs(setup: PongSetup) -> Needs:
        court, code = setup.court, setup.code
        if isinstance(court, Board):
            ring = {"period": len(court.orbit()), "positions": court.columns}
            return Needs(
                sensory=court.columns * court.rows,
                exact=True,
                motor=2,
                trains={"window_ms": Train(1000 / setup.window_ms, 2)},
                feedback="dish",
                fault=None if setup.own.code["kind"] == "place" else NO_CODE_ON_A_GRID,
                priors={"sentient": ring, "intentional": ring | {"intended": court.hits()}},
            )
        trains = {
            "code.far_rate_hz": train_of(setup.own.code, code.far_rate_hz),
            "code.near_rate_hz": train_of(setup.own.code, code.near_rate_hz),
        }
        return Needs(
            motor=2, trains=trains, feedback="dish", fault=court.window_fault(setup.window_ms)
        )

    def __new__(cls, setup: PongSetup, layout: Layout, rng: np.random.Generator) -> Task:  # type: ignore[misc]
        decoder = layout.decoder(setup.own.decoder)
        if isinstance(setup.court, Board):
            return GridPong(setup.court, decoder, layout)
        code = PlaceRateCode(setup.code, layout.sensory, layout.window_ms, setup.own.code)
        return Pong(setup.court, code, decoder, layout, rng)
