"""What the learning cultures share: when they decide, what they learn from, and their flaws."""

import math
from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from dishloop.cultures.base import Arrays, Electrodes, checked
from dishloop.cultures.firing import (
    STILL,
    FiringSettings,
    Moving,
    draw_identity,
    motor_trains,
    move_names,
    random_moves,
    restored_identity,
    uniforms,
)
from dishloop.cultures.senses import BURST, NOISE, SILENCE, Senses, SenseSettings
from dishloop.cultures.senses.discovery import Discovery
from dishloop.cultures.senses.relevance import Trial
from dishloop.mea.feedback import windows_in
from dishloop.messages import Json, Pulses

Decision = tuple[int, int]
"""A state, and the move that was chosen in it."""

FLAWS = ("motor_noise", "missed_pulses", "forgetting")
FORGET_EVERY_MS = 10_000
RANDOM_MOVE_MS = 100
# Noise usually has its first pulse within this time, which is no pause of the game.
NOISE_ONSET_MS = 300


class LearnerSettings(SenseSettings, FiringSettings):
    """A learning culture's pace and imperfections."""

    decide_ms: float = Field(50, ge=1, le=60_000)
    """It decides when its state has changed, but no sooner than this after the last time."""
    patience_ms: float = Field(1000, ge=1, le=60_000)
    """In a state that does not change, it decides again after this long."""
    persist_ms: float = Field(400, ge=1, le=60_000)
    """It keeps up a move for this long after the last pulse."""
    motor_noise: float = Field(0, ge=0, le=1)
    """The chance that a random move comes out in place of the chosen one."""
    missed_pulses: float = Field(0, ge=0, le=1)
    """The chance that a window's pulses go unnoticed."""
    forgetting: float = Field(0, ge=0, le=1)
    """The share of what it has learned that it loses each minute, between sessions too."""
    variation: float = Field(0, ge=0, le=5)
    """How much dishes differ: the standard deviation of the log odds of each of those three."""


class Learner(Moving):
    """A culture that senses a state, and picks a move."""

    def __init__(
        self, settings: LearnerSettings, electrodes: Electrodes, rng: np.random.Generator
    ) -> None:
        self._discovery = Discovery(settings, electrodes, new=True)
        self._moves = move_names(electrodes)
        self._settings, self._electrodes, self._rng = settings, electrodes, rng
        self._take_identity(
            draw_identity(electrodes, rng) | {"flaw_draws": rng.standard_normal(len(FLAWS))}
        )
        self._chances, self._random_moves = uniforms(rng), random_moves(electrodes, rng)
        self._window_ms = electrodes.window_ms
        self._decide_windows = windows_in(settings.decide_ms, self._window_ms)
        self._patience_windows = windows_in(settings.patience_ms, self._window_ms)
        self._set_persistence()
        self._silence_windows = windows_in(settings.silence_ms, self._window_ms)
        self._window = self._decided_at = self._pulsed_at = self._forgot_at = 0
        self._alarm = self._silence_windows
        """The window in which it next has something to do, if no pulse comes first."""
        self._take_senses(Senses(settings, electrodes))
        self._start_afresh()

    def _take_identity(self, identity: Arrays) -> None:
        """Become the dish that these draws describe: its rates, and its flaws."""
        settings, self._identity = self._settings, identity
        self._trains = motor_trains(settings, self._electrodes, identity, self._rng)
        self._moving = self._chosen = STILL
        self._motor_noise, self._missed_pulses, forgetting = (
            _vary(getattr(settings, flaw), settings.variation * draw)
            for flaw, draw in zip(FLAWS, identity["flaw_draws"].tolist(), strict=True)
        )
        self._forgetting = forgetting if settings.plastic else 0

    @abstractmethod
    def _step(self, state: int) -> int:
        """Learn that the last decision led to `state`, and choose a move."""

    @abstractmethod
    def _choose(self, state: int) -> int:
        """Choose a move, and learn nothing."""

    @abstractmethod
    def _learn_sequence(self, decisions: Sequence[Decision]) -> None:
        """Learn how each decision led to the next, and take the last as the latest."""

    @abstractmethod
    def _forget(self, share: float) -> None: ...

    @abstractmethod
    def _deliberation(self, state: int) -> Json:
        """Give the part of `mind` that says why the latest move was chosen."""

    @abstractmethod
    def _start_afresh(self) -> None:
        """Drop what was learned of the states: the senses now have other ones."""

    def _note(self, cause: int, outcome: int) -> None:
        """Take note that a burst or noise began, and in which state."""

    def move(self, pulses: Pulses) -> int:
        self._window = window = self._window + 1
        if pulses.channel and not (
            self._missed_pulses and next(self._chances) < self._missed_pulses
        ):
            senses = self._senses
            before, start_ms = senses.state, window * self._window_ms
            senses.feel(pulses, start_ms)
            state, waited = senses.state, window - self._decided_at
            if self._unlearned and not senses.doubted:
                self._end_doubt(state == NOISE)
            if state != before and state <= NOISE:
                self._take_outcome(senses.trusted, state)
            elif state == self._decided_in:
                if waited >= self._patience_windows:
                    self._decide(state)
            elif waited >= self._decide_windows or before <= NOISE:
                self._decide(state)
            if self._settings.plastic:
                discovery, doubted = self._discovery, bool(senses.doubted)
                discovery.log.add(start_ms, pulses, state, doubted, self._moving)
                discovery.windows_left -= 1
                if discovery.windows_left <= 0 and state != NOISE and not doubted:
                    self._review()
            self._pulsed_at, self._alarm = window, window + self._persist_windows
            self._moving = self._chosen
        elif window >= self._alarm:
            self._go_without_pulses()
        return self._moving

    def mind(self) -> Json | None:
        if self._latest is None:
            return None
        reader, state = self._senses.reader, self._decided_in
        return {
            "about": self._about,
            "factors": ["sensation"],
            "states": [reader.labels],
            "beliefs": [[int(other == state) for other in reader.order]],
            "actions": self._moves,
        } | self._deliberation(state)

    def idle(self, seconds: float) -> None:
        self._window += max(windows_in(seconds * 1000, self._window_ms), self._silence_windows)
        self._go_without_pulses()
        self._forget_with_time()

    def save(self) -> Arrays:
        return (
            self._senses.save() | self._identity | {"pause_ms": np.array(self._discovery.pause_ms)}
        )

    def restore(self, arrays: Arrays) -> None:
        senses = Senses.restored(self._settings, self._electrodes, arrays)
        self._take_identity(restored_identity(self._identity, arrays))
        self._discovery = Discovery(self._settings, self._electrodes, new=False)
        if "pause_ms" in arrays:
            self._discovery.pause_ms = float(checked(arrays, "pause_ms", ()))
        self._set_persistence()
        self._take_senses(senses)

    def _take_senses(self, senses: Senses) -> None:
        self._senses, self._decided_in = senses, SILENCE
        self._about = senses.description.in_words(self._electrodes.sensory)
        self._latest: Decision | None = None
        self._unlearned: list[Decision] = []
        """While the senses are in doubt: the last trusted decision, and all those since."""

    def _review(self) -> None:
        if description := self._discovery.review(self._senses):
            self._take_senses(Senses(self._settings, self._electrodes, description))
            self._start_afresh()
        self._set_persistence()

    def _set_persistence(self) -> None:
        """Keep a move up until silence, if the game's outcomes usually come after a pause."""
        settings = self._settings
        pauses = self._discovery.pause_ms > settings.persist_ms + NOISE_ONSET_MS
        persist_ms = max(settings.silence_ms * pauses, settings.persist_ms)
        self._persist_windows = windows_in(persist_ms, self._window_ms)

    def _take_outcome(self, cause: int, outcome: int) -> None:
        self._discovery.note(Trial(self._window * self._window_ms, cause, outcome == BURST))
        self._note(cause, outcome)
        self._decide(outcome)

    def _decide(self, state: int) -> None:
        if self._senses.doubted:
            if self._latest and not self._unlearned:
                self._unlearned.append(self._latest)
            move = self._choose(state)
            self._unlearned.append((state, move))
        else:
            move = self._step(state)
        self._latest, self._decided_in, self._decided_at = (state, move), state, self._window
        if self._motor_noise and next(self._chances) < self._motor_noise:
            move = next(self._random_moves)
        self._chosen = move
        if self._forgetting:
            self._forget_with_time()

    def _forget_with_time(self) -> None:
        elapsed_ms = (self._window - self._forgot_at) * self._window_ms
        if self._forgetting and elapsed_ms >= FORGET_EVERY_MS:
            self._forget(1 - (1 - self._forgetting) ** (elapsed_ms / 60_000))
            self._forgot_at = self._window

    def _end_doubt(self, was_noise: bool) -> None:
        """Learn from the doubtful stretch or, if it was noise, go back to where it began."""
        self._learn_sequence(self._unlearned[:1] if was_noise else self._unlearned)
        self._unlearned.clear()

    def _go_without_pulses(self) -> None:
        senses, silent_from = self._senses, self._pulsed_at + self._silence_windows
        if self._window < silent_from:
            self._moving, self._alarm = STILL, silent_from
            return
        if senses.state != SILENCE:
            cause, was_noise = senses.trusted, senses.fall_silent()
            if self._unlearned:
                self._end_doubt(was_noise)
            if was_noise:
                self._take_outcome(cause, NOISE)
            self._decide(SILENCE)
        # Left without input, tissue does not keep still.
        self._moving = next(self._random_moves) - len(self._moves)
        self._alarm = self._window + windows_in(RANDOM_MOVE_MS, self._window_ms)


def _vary(chance: float, shift: float) -> float:
    """Shift a chance's log odds."""
    scaled = chance * math.exp(shift)
    return scaled / (scaled + (1 - chance))
