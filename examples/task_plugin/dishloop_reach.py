"""A task as a plug-in.

pip install ./examples/task_plugin
dishloop tasks check reach
dishloop run --task reach
"""

import numpy as np
from pydantic import Field

from dishloop import Pulses, Recording, Stimulate
from dishloop.tasks import CodeChoice, DecoderChoice, Layout, Needs, TaskSettings, train_of


class Reach:
    """Move a cursor onto a target before time runs out. The pulses give the target's offset."""

    score, lower_is_better = "final_distance", True

    class Settings(TaskSettings):
        trial_s: float = Field(3, ge=0.1, le=60)
        """How long a trial lasts."""
        tolerance: float = Field(0.25, gt=0, le=1)
        """A trial that ends this near the target is a hit."""
        rate_hz: float = Field(20, gt=0)
        """The code's top rate."""
        code: CodeChoice = Field("place", validate_default=True)
        """How the offset becomes pulses."""
        decoder: DecoderChoice = Field("winner", validate_default=True)
        """How the motor regions move the cursor."""

    @staticmethod
    def needs(settings: Settings) -> Needs:
        trains = {"task.rate_hz": train_of(settings.code, settings.rate_hz)}
        return Needs(sensory=2, motor=2, trains=trains, feedback="dish")

    def __init__(self, settings: Settings, layout: Layout, rng: np.random.Generator) -> None:
        self.settings, self.rng = settings, rng
        self.code, self.decoder = layout.code(settings.code), layout.decoder(settings.decoder)
        self.window_s = layout.window_ms / 1000
        self.held = False
        self.begin_trial()

    def begin_trial(self) -> None:
        self.offset, self.left_s = self.rng.uniform(-0.9, 0.9), self.settings.trial_s

    def stimulate(self, window: int) -> Stimulate:
        if self.held:
            return Stimulate(window, Pulses([], []))
        pulses = self.code.encode(self.offset, self.settings.rate_hz * self.window_s)
        scene = {"offset": self.offset, "left_s": self.left_s}
        self.left_s -= self.window_s
        if self.left_s > 0:
            return Stimulate(window, pulses, scene=scene)
        distance = abs(self.offset)
        self.begin_trial()
        event = "hit" if distance <= self.settings.tolerance else "miss"
        return Stimulate(window, pulses, event, scene, scores={"final_distance": distance})

    def observe(self, recording: Recording) -> None:
        move = self.decoder.decode(recording)
        if not self.held:
            self.offset = min(max(self.offset - move * self.window_s, -1), 1)
        self.held = recording.hold
