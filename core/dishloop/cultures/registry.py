"""Finding a culture by name: the built-in ones, and plug-ins in `dishloop.cultures`."""

from importlib import import_module
from typing import Any

from dishloop.errors import DishloopError
from dishloop.plugins import Catalogue

BUILT_IN = {
    "intentional": "dishloop.cultures.intentional:IntentionalCulture",
    "sentient": "dishloop.cultures.active:SentientCulture",
    "reactive": "dishloop.cultures.reactive:ReactiveCulture",
    "human-fitted": "dishloop.cultures.active:HumanFittedCulture",
    "spiking": "dishloop.cultures.spiking.culture:SpikingCulture",
    "spontaneous": "dishloop.cultures.spontaneous:SpontaneousCulture",
    "random": "dishloop.cultures.controls:RandomCulture",
    "parked": "dishloop.cultures.controls:ParkedCulture",
}
NEVER_PLASTIC = ("spontaneous", "random", "parked")
RINGS = {"intentional": "IntentionalRing", "sentient": "SentientRing"}


class Device:
    """Living tissue, or a mock of it, behind a driver that joins a server's session."""

    def __init__(self, *_: object) -> None:
        raise DishloopError("A device needs a server: start one with `dishloop serve`")


class Cultures(Catalogue):
    def class_of(self, choice: Any) -> Any:
        """Told the world's `period`, two of the names mean the paper's own agents."""
        kind, given = self.split(choice)
        if kind in RINGS and "period" in given:
            return getattr(import_module("dishloop.cultures.ring"), RINGS[kind])
        return self.find(kind)


CULTURES = Cultures("culture", BUILT_IN | {"device": f"{__name__}:Device"})
