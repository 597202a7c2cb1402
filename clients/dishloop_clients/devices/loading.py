"""Finding a lab's own driver by its name on the command line."""

from dishloop import plugins
from dishloop.errors import DishloopError
from dishloop_clients.devices.rig import Rig


def load_rig(name: str) -> Rig:
    """Call the class or function that `FILE.py:NAME` or `MODULE:NAME` names, and return its rig."""
    if not isinstance(rig := plugins.load(name)(), Rig):
        raise DishloopError(f"{name} must give a dishloop_clients.devices.Rig")
    return rig
