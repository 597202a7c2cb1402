"""What a task is told of its dish."""

from typing import Any

from dishloop.mea.array import Array
from dishloop.mea.codes import CODES, Code
from dishloop.mea.decoding import DecoderSettings, MotorDecoder
from dishloop.mea.feedback import Condition


class Layout:
    """The electrodes that a task may use, in the user's order, and the parts that work on them."""

    def __init__(
        self, array: Array, window_ms: float, amplitude: float, counting: DecoderSettings
    ) -> None:
        self.sensory = list(array.sensory)
        self.motor = [list(region) for region in array.motor]
        self.spare = [channel for channel in array.stimulable if channel not in array.sensory]
        """The electrodes beside the sensory ones that may get a pulse."""
        self.channels, self.excluded = array.channels, list(array.excluded)
        self.window_ms = window_ms
        self.amplitude = amplitude
        """The strength of a pulse that states none."""
        self.condition: Condition = "stimulus"
        """That of the phase under way. A task gives its own feedback only in `stimulus`."""
        self.swapped = self.has_decoder = False
        self._decoder = MotorDecoder(counting, array.motor, window_ms)

    def code(self, choice: Any = "place", electrodes: list[int] | None = None) -> Code:
        """Build a code for one variable, on some `electrodes` or on all the sensory ones."""
        code: Code = CODES.build(choice, electrodes or self.sensory, self.window_ms)
        return code

    def decoder(self, choice: Any = "winner") -> MotorDecoder:
        """Return the session's motor decoder. It keeps its gains when a phase restarts the task."""
        self.has_decoder = True
        self._decoder.use(choice)
        return self._decoder

    def swap_motor(self) -> None:
        """Put the motor regions in the opposite order, here and in the decoder."""
        self.motor = self.motor[::-1]
        self.swapped = self._decoder.swapped = not self.swapped
