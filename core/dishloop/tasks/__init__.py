"""Tasks: what a culture is asked to do. `base` has the protocol, and `building` the one builder."""

from dishloop.mea.codes import CodeChoice, train_of
from dishloop.mea.decoders import DecoderChoice
from dishloop.mea.layout import Layout
from dishloop.mea.safety import Train
from dishloop.tasks.base import Needs, Task, TaskSettings

__all__ = [
    "CodeChoice",
    "DecoderChoice",
    "Layout",
    "Needs",
    "Task",
    "TaskSettings",
    "Train",
    "train_of",
]
