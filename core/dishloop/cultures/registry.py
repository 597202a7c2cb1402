"""Finding a culture by name: the built-in ones, and plug-ins in `dishloop.cultures`."""

from collections.abc import Mapping
from functools import cache
from importlib.metadata import EntryPoint, entry_points
from inspect import cleandoc
from typing import Any

import numpy as np

from dishloop.cultures.base import Culture, CultureSettings, Electrodes
from dishloop.errors import DishloopError
from dishloop.worlds.court import Board

GROUP = "dishloop.cultures"

BUILT_IN = {
    "intentional": "active:IntentionalCulture",
    "sentient": "active:SentientCulture",
    "reactive": "reactive:ReactiveCulture",
    "human-fitted": "active:HumanFittedCulture",
    "spontaneous": "spontaneous:SpontaneousCulture",
    "random": "controls:RandomCulture",
    "parked": "controls:ParkedCulture",
}
# On the paper's grid these two names mean the paper's own agents, which are given the orbit.
ON_GRID = {
    "intentional": "ring:IntentionalRing",
    "sentient": "ring:SentientRing",
}


@cache
def _plug_ins() -> dict[str, EntryPoint]:
    return {point.name: point for point in entry_points(group=GROUP)}


def names() -> list[str]:
    """List every name that `culture` accepts."""
    return list(dict.fromkeys([*BUILT_IN, "device", *sorted(_plug_ins())]))


def find(kind: str, on_grid: bool = False) -> Any:
    """Load the class of a simulated culture."""
    if place := (BUILT_IN | ON_GRID if on_grid else BUILT_IN).get(kind):
        return EntryPoint(kind, f"{GROUP}.{place}", GROUP).load()
    if kind == "device":
        raise DishloopError("A device needs a server: start one with `dishloop serve`")
    if kind not in _plug_ins():
        raise DishloopError(f"there is no culture {kind[:50]!r}; choose from {', '.join(names())}")
    try:
        return _plug_ins()[kind].load()
    except Exception as error:
        raise DishloopError(f"the plug-in {kind!r} failed to load: {error!r}") from error


def module_of(kind: str) -> str:
    """Name the module that a plug-in's entry point loads."""
    return _plug_ins()[kind].module


def is_built_in(culture: type) -> bool:
    return culture.__module__.startswith(f"{GROUP}.")


def about(kind: str, on_grid: bool = False) -> str:
    """Say what a culture does, in the first paragraph of its class's docstring."""
    if kind == "device":
        return "Living tissue, or a mock of it, behind a driver that joins a server's session."
    return " ".join(cleandoc(find(kind, on_grid).__doc__ or "").partition("\n\n")[0].split())


def settings_class(kind: str, on_grid: bool = False) -> type[CultureSettings]:
    if kind == "device":
        return CultureSettings
    found: type[CultureSettings] = getattr(find(kind, on_grid), "Settings", CultureSettings)
    return found


def fill_in(choice: Any, board: Board | None) -> dict[str, Any]:
    """Turn a name, or a `kind` with some settings, into the `kind` with all its settings."""
    if not isinstance(choice, str | Mapping):
        raise DishloopError('give a name, or {"kind": NAME} with its settings')
    given = {"kind": choice} if isinstance(choice, str) else dict(choice)
    kind = str(given.pop("kind", "intentional"))
    if board and kind in ON_GRID:
        priors: dict[str, Any] = {"period": len(board.orbit()), "positions": board.columns}
        if kind == "intentional":
            priors["intended"] = board.hits()
        given = priors | given
    settings = settings_class(kind, board is not None).parse(given)
    return {"kind": kind} | settings.model_dump(mode="json")


def grow(
    choice: Mapping[str, Any], electrodes: Electrodes, rng: np.random.Generator, on_grid: bool
) -> Culture:
    """Build the culture that `fill_in` described."""
    given = dict(choice)
    kind = given.pop("kind")
    culture: Culture = find(kind, on_grid)(
        settings_class(kind, on_grid).parse(given), electrodes, rng
    )
    return culture
