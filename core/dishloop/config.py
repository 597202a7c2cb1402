"""A session's settings: one model for REST, the command line and files."""

import secrets
import sys
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from dishloop._support.schema import SettingsGroup, merge
from dishloop.cultures.registry import fill_in
from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.codes import CodeSettings
from dishloop.mea.declaration import waveform_misfits
from dishloop.mea.decoding import DecoderSettings
from dishloop.mea.feedback import Condition, FeedbackSettings, windows_in
from dishloop.mea.safety import Guard, Limits, Waveform
from dishloop.messages import Clock
from dishloop.presets import PRESETS, RIGS, STIMULATORS, Preset, RigName
from dishloop.session.phases import Schedule, conditions, spans
from dishloop.worlds.court import Board, Court

MAX_SECONDS = 7 * 24 * 3600
MAX_EPISODE_PULSES = 10_000
ID_PATTERN = r"^[0-9a-f]{12}$"
IN_THE_UNIT = (
    ("array", "max_amplitude"),
    ("code", "amplitude"),
    ("feedback", "burst_amplitude"),
    ("feedback", "noise_amplitude"),
)
STREAMS = ("game", "feedback", "culture")

Label = Annotated[str, Field(max_length=500)]
Speed = Annotated[float, Field(ge=0.01, le=1000)]


class Train(NamedTuple):
    """Regular pulses: their rate on one electrode, on how many at once, and for how long."""

    rate_hz: float
    sites: int
    duration_ms: float


class Phase(SettingsGroup):
    """A stretch of a session."""

    seconds: float = Field(ge=0.001, le=MAX_SECONDS)
    condition: Condition | None = None
    """The session's condition, if left out."""
    swap_motor: bool = False
    """Pong reads the two motor regions the other way round."""


class Notes(SettingsGroup):
    """What the lab knows about the culture. It is recorded and exported, and changes nothing."""

    cell_line: Label | None = None
    species: Label | None = None
    age_days: float | None = Field(None, ge=0, le=100_000)
    """Days in vitro."""
    chip: Label | None = None
    experimenter: Label | None = None
    comment: Annotated[str, Field(max_length=10_000)] | None = None


class GameSettings(SettingsGroup):
    """The settings that a game needs."""

    preset: Preset = "dishbrain"
    """The protocol whose defaults fill in the rest."""
    rig: RigName = "generic"
    """The rig whose layout, limits and amplitudes fill in the rest."""
    condition: Condition = "stimulus"
    """What a hit and a miss bring, in every phase that names no condition of its own."""
    seed: int = Field(default_factory=lambda: secrets.randbits(32), ge=0, lt=2**64)
    """Drawn and reported if absent."""
    window_ms: float = Field(10, ge=1, le=1000)
    """The length of a window."""
    phases: list[Phase] = Field([], max_length=1000)
    """Stretches with their own condition, in order. The last one lasts to the end."""
    court: Court | Board = Field(default_factory=Court, discriminator="kind")
    array: Array = Field(default_factory=Array)
    code: CodeSettings = Field(default_factory=CodeSettings)
    decoder: DecoderSettings = Field(default_factory=DecoderSettings)

    @field_validator("array", mode="before")
    @classmethod
    def _one_electrode_a_pixel(cls, array: Any, info: ValidationInfo) -> Any:
        board = info.data.get("court")
        if isinstance(board, Board) and isinstance(array, Mapping):
            return {"sensory_count": board.columns * board.rows, **array}
        return array

    def _phasing(self) -> dict[str, Any]:
        return self.model_dump(include={"phases", "condition", "window_ms"})

    def schedule(self) -> Schedule:
        return Schedule(spans(self._phasing(), sys.maxsize))

    def rng(self, stream: Literal["game", "feedback", "culture"]) -> np.random.Generator:
        """Give each part its own random numbers, the same in whichever process it runs."""
        return np.random.default_rng([STREAMS.index(stream), self.seed])


def _check_unit(defaults: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    """Keep a rig's default amplitudes from being read in another unit: 75 mV is not 75 uA."""

    def group(settings: Mapping[str, Any], name: str) -> Mapping[str, Any]:
        return found if isinstance(found := settings.get(name), Mapping) else {}

    usual = group(defaults, "array").get("unit", "mV")
    if group(given, "array").get("unit", usual) == usual:
        return
    if unstated := [".".join(path) for path in IN_THE_UNIT if path[1] not in group(given, path[0])]:
        raise ValueError(
            f"array.unit: this rig's defaults are in {usual}. Choose another `rig`, or also set "
            + ", ".join(unstated)
        )


class Settings(GameSettings):
    """Everything about a session. `{}` is valid, and validation fills in every default."""

    culture: dict[str, Any] = Field("intentional", validate_default=True)
    """A culture's name, or its `kind` with its settings."""
    start_from: str | None = Field(None, pattern=ID_PATTERN)
    """The id of a saved culture to start from."""
    game: Literal["hosted", "remote"] = "hosted"
    """Whether the server plays the preset's Pong, or waits for a client."""
    clock: Clock = "realtime"
    """Keep to the wall clock, or go as fast as the peers answer."""
    speed: Speed = 1
    """A multiple of real time, for simulated cultures."""
    seconds: float = Field(1200, ge=0.001, le=MAX_SECONDS)
    """Simulated time until the session finishes. With `phases`, their sum by default."""
    label: Label = ""
    notes: Notes = Field(default_factory=Notes)
    feedback: FeedbackSettings = Field(default_factory=FeedbackSettings)
    waveform: Waveform = Field(default_factory=Waveform)
    limits: Limits = Field(default_factory=Limits)
    max_late_ms: float = Field(25, gt=0, le=10_000)
    """In real time, pulses that come later than this by the wall clock are dropped."""
    silence_s: float = Field(3, ge=0.1, le=60)
    """A device, or a real-time game, that owes a message for this long pauses the session."""
    grace_s: float = Field(60, ge=0.1, le=3600)
    """How long a paused session waits for its peer to come back."""
    wait_s: float = Field(900, ge=0.1, le=24 * 3600)
    """How long a session waits for its peers to connect, or for their next move in lockstep."""

    @property
    def total_windows(self) -> int:
        return windows_in(self.seconds * 1000, self.window_ms)

    @property
    def on_device(self) -> bool:
        return bool(self.culture["kind"] == "device")

    @model_validator(mode="before")
    @classmethod
    def _fill_from_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        given = {key: value for key, value in given.items() if (key, value) != ("seed", None)}
        # An unknown name adds nothing here, and is refused by its own field.
        defaults = merge(
            PRESETS.get(str(given.get("preset", "dishbrain")), {}),
            RIGS.get(str(given.get("rig")), {}),
        )
        _check_unit(defaults, given)
        if given.get("phases"):
            defaults.pop("seconds", None)
        return merge({"array": {}} | defaults, given)

    @field_validator("culture", mode="before", json_schema_input_type=str | dict[str, Any])
    @classmethod
    def _fill_culture(cls, culture: Any, info: ValidationInfo) -> dict[str, Any]:
        court = info.data.get("court")
        return fill_in(culture, court if isinstance(court, Board) else None)

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.phases and "seconds" not in self.model_fields_set:
            self.__dict__["seconds"] = sum(phase.seconds for phase in self.phases)
            if self.seconds > MAX_SECONDS:
                raise ValueError(f"phases: they may last {MAX_SECONDS} seconds in all")
        if self.on_device and self.speed != 1:
            raise ValueError("speed: a device keeps real time, so it must be 1")
        if self.on_device and self.start_from:
            raise ValueError("start_from: a device cannot start from a saved culture")
        if isinstance(self.court, Board):
            pixels = self.court.columns * self.court.rows
            if len(self.array.sensory) != pixels:
                raise ValueError(
                    f"array.sensory: this court needs {pixels} electrodes, one a pixel"
                )
        if self.rig in STIMULATORS:
            for fault in waveform_misfits(STIMULATORS[self.rig], self.limits, self.waveform):
                raise ValueError(fault)
        planned = conditions(self._phasing(), sys.maxsize)
        self._check_condition(planned)
        # Only what will run is checked: a remote game's pulses are checked as they come.
        if self.game == "hosted":
            self.check_pong()
        if "stimulus" in planned and self.feedback.given_by == "dish":
            self._check_feedback()
        return self

    def _check_condition(self, planned: list[Condition]) -> None:
        """Keep `condition` from naming one that never runs."""
        if self.condition in planned:
            return
        if "condition" in self.model_fields_set:
            raise ValueError(
                f"condition: {self.condition} would never run, as the phases name their own "
                f"({', '.join(planned)}). Leave it out here, or in the phases that should follow it"
            )
        self.__dict__["condition"] = next((each for each in planned if each != "rest"), "rest")

    def check_pong(self) -> None:
        """Refuse settings under which the built-in Pong would break a limit or miss an event."""
        if self.feedback.given_by == "game":
            raise DishloopError("feedback.given_by: Pong gives none of its own. Use a remote game")
        if isinstance(self.court, Board):
            trains = {"window_ms": Train(1000 / self.window_ms, 2, 1000)}
        else:
            self.court.check_window(self.window_ms)
            trains = {
                "code.far_rate_hz": Train(self.code.far_rate_hz, 1, 1000),
                "code.near_rate_hz": Train(self.code.near_rate_hz, 1, 1000),
            }
        self._check_pulses({"code.amplitude": self.code.amplitude}, trains)

    def _check_feedback(self) -> None:
        given, sites = self.feedback, len(self.array.sensory)
        trains = {"feedback.burst_rate_hz": Train(given.burst_rate_hz, sites, given.burst_ms)}
        if given.noise_pattern == "frames":
            trains["feedback.noise_pattern"] = Train(1000 / self.window_ms, sites, given.noise_ms)
        else:
            trains["feedback.noise_rate_hz"] = Train(given.noise_rate_hz, 1, given.noise_ms)
        amplitudes = {
            "feedback.burst_amplitude": given.burst_amplitude,
            "feedback.noise_amplitude": given.noise_amplitude,
        }
        self._check_pulses(amplitudes, trains)

    def _check_pulses(self, amplitudes: Mapping[str, float], trains: Mapping[str, Train]) -> None:
        """Refuse now, by their settings' names, pulses that the guard would cut down later."""
        guard = Guard(self.array, self.limits, self.waveform)
        for name, amplitude in amplitudes.items():
            if fault := guard.amplitude_fault(amplitude):
                raise DishloopError(f"{name}: {fault}")
        for name, train in trains.items():
            if fault := guard.train_fault(*train):
                raise DishloopError(f"{name}: {fault}")
            if train.rate_hz * train.sites * train.duration_ms / 1000 > MAX_EPISODE_PULSES:
                raise DishloopError(f"{name}: a hit or miss may bring {MAX_EPISODE_PULSES} pulses")
