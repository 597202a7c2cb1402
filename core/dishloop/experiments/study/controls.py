"""The controls of a study, as changes to a session's settings."""

from collections.abc import Mapping
from typing import Any

from dishloop.cultures.registry import NEVER_PLASTIC
from dishloop.mea.feedback import Condition
from dishloop.messages import Json
from dishloop.session import phases

BASELINES = ("random", "parked")
FROZEN = "frozen"
UNINFORMATIVE: dict[Condition, tuple[Condition, ...]] = {
    "stimulus": ("random-feedback", "no-feedback", "silent"),
    "silent": ("no-feedback",),
}
"""The conditions that can be the control of each that has feedback, the best first."""
ON_TISSUE = ("random-feedback", "no-feedback", "silent", "rest")
"""The names of the controls that need no frozen dish, the best first."""
ABOUT = {
    FROZEN: "the same dish, frozen",
    "random-feedback": "the same protocol without informative feedback: a burst or noise at random",
    "no-feedback": "the same protocol without informative feedback: none at all",
    "silent": "the same protocol without informative feedback pulses: silence after a miss",
    "rest": "the same protocol, which has no feedback",
}


def frozen(culture: Json) -> Json | None:
    """Return the same dish with no plasticity, or None if it can't be frozen."""
    if isinstance(culture.get("plastic"), bool):
        return culture | {"plastic": False}
    return culture if culture["kind"] in NEVER_PLASTIC else None


def tested_condition(settings: Mapping[str, Any], windows: int) -> Condition:
    return phases.compared(settings, windows)[0].condition


def uninformative(settings: Mapping[str, Any], windows: int) -> tuple[Condition, ...]:
    """List the conditions that could be a protocol's control. One with no feedback is its own."""
    condition = tested_condition(settings, windows)
    found = UNINFORMATIVE.get(condition, (condition,))
    by_task = settings["feedback"].get("given_by") == "game"
    return tuple(each for each in found if not (by_task and each == "random-feedback"))


def under(settings: Mapping[str, Any], windows: int, control: Condition) -> Json:
    """Return the keys that put `control` in place of the tested condition."""
    change = {tested_condition(settings, windows): control}

    def changed(condition: Condition) -> Condition:
        return change.get(condition, condition)

    return {
        "condition": control,
        "phases": [
            phase | {"condition": changed(phase["condition"] or settings["condition"])}
            for phase in settings["phases"]
        ],
    }
