"""What tasks share that move in steps, and in episodes: coding, decoding, rest and training."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field

from dishloop.mea.codes import CodeChoice, train_of
from dishloop.mea.decoders import DecoderChoice
from dishloop.mea.feedback import windows_in
from dishloop.mea.layout import Layout
from dishloop.messages import NO_PULSES, Event, Json, Pulses, Recording, Scores, Stimulate
from dishloop.tasks.base import Needs, TaskSettings
from dishloop.tasks.training import Trainer, TrainingSettings


class EpisodeSettings(TaskSettings):
    step_ms: float = Field(200, ge=1, le=60_000)
    """How long each observation is shown, while spikes are counted. It is in whole windows."""
    code: CodeChoice = Field("place", validate_default=True)
    """How each variable becomes pulses on electrodes of its own: place, rate or population."""
    rate_hz: float = Field(20, gt=0, le=10_000)
    """The code's top rate."""
    decoder: DecoderChoice = Field("winner", validate_default=True)
    """How a step's spikes become an action: winner or smoothed."""
    rest_ms: float = Field(0, ge=0, le=600_000)
    """The silence before each new episode, beside any that the dish's feedback brings."""
    training: TrainingSettings | None = None
    """Training pulses after an episode, in place of the dish's feedback."""

    def needs(self, variables: int, **more: Any) -> Needs:
        trains = {"task.rate_hz": train_of(self.code, self.rate_hz, variables)}
        if not self.training:
            return Needs(trains=trains, feedback="dish", **more)
        trains["task.training.rate_hz"] = self.training.train
        return Needs(trains=trains, spare=self.training.electrodes, feedback="own", **more)


class Step(NamedTuple):
    """What follows an action. `values` are from −1 to 1, and `scores` come when an episode ends."""

    values: Sequence[float]
    scene: Json
    event: Event | None = None
    scores: Scores | None = None


class Episodes(ABC):
    """Shows a step's values, counts the spikes meanwhile, and then acts on them."""

    score: str

    def __init__(
        self,
        settings: EpisodeSettings,
        layout: Layout,
        rng: np.random.Generator,
        electrodes: Sequence[int],
    ) -> None:
        """`electrodes` says how many sensory ones each variable takes, in order."""
        edges = pairwise(accumulate(electrodes, initial=0))
        self._codes = [layout.code(settings.code, layout.sensory[a:b]) for a, b in edges]
        self._encoders = [(place, code.encode) for place, code in enumerate(self._codes)]
        self._cycles = settings.rate_hz * layout.window_ms / 1000
        self._decoder = layout.decoder(settings.decoder)
        self._step_windows = windows_in(settings.step_ms, layout.window_ms)
        self._rest_windows = windows_in(settings.rest_ms, layout.window_ms)
        # Its own stream, so that episodes start alike with training and without.
        self._trainer = settings.training and Trainer(settings.training, layout, rng.spawn(1)[0])
        self._between: deque[Pulses] = deque()
        """The windows of training and rest that are still to come."""
        self._values: Sequence[float] | None = None
        self._shown = 0
        self._held = False

    @abstractmethod
    def _reset(self) -> Step:
        """Begin an episode."""

    @abstractmethod
    def _act(self, drives: Sequence[float]) -> Step:
        """Take one step, given the drive of each motor region."""

    def stimulate(self, window: int) -> Stimulate:
        if self._held:
            self._shown = 0
            return Stimulate(window, NO_PULSES)
        if self._between:
            return Stimulate(window, self._between.popleft())
        if self._values is not None and self._shown < self._step_windows:
            return Stimulate(window, self._show(self._values))
        step = self._reset() if self._values is None else self._act(self._decoder.read())
        self._shown = 0
        if step.scores is None:
            self._values = step.values
            return Stimulate(window, self._show(step.values), step.event, step.scene)
        self._values = None
        if self._trainer:
            self._between.extend(self._trainer.after_episode(step.scores[self.score]))
        self._between.extend([NO_PULSES] * self._rest_windows)
        return Stimulate(window, NO_PULSES, step.event, step.scene, step.scores)

    def _show(self, values: Sequence[float]) -> Pulses:
        if not self._shown:
            self._decoder.take_counts()  # Spikes from a pause count toward the gains alone.
        self._shown += 1
        shown, cycles = NO_PULSES, self._cycles
        for place, encode in self._encoders:
            if (more := encode(values[place], cycles)).channel:
                shown = Pulses([*shown.channel, *more.channel], [*shown.at_ms, *more.at_ms])
        return shown

    def observe(self, recording: Recording) -> None:
        self._decoder.count(recording)
        self._held = recording.hold
