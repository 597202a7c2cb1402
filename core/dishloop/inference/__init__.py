"""Active inference on discrete models. It knows nothing of electrodes."""

from dishloop._support.archives import SavedAgentError

from .agent import Agent
from .errors import AgentError, ModelError, ObservationError
from .model import Model
from .observations import Frequencies
from .programs import warm_up
from .reactive import QLearner, kl_control
from .settings import Induction, Learning, Weights
from .structure import StructureLearner

__all__ = [
    "Agent",
    "AgentError",
    "Frequencies",
    "Induction",
    "Learning",
    "Model",
    "ModelError",
    "ObservationError",
    "QLearner",
    "SavedAgentError",
    "StructureLearner",
    "Weights",
    "kl_control",
    "warm_up",
]
