"""Sorting recordings into groups by their settings and notes, and finding each one's controls."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from msgspec.structs import replace

from dishloop import plugins
from dishloop.config import Notes
from dishloop.errors import DishloopError
from dishloop.experiments.study import controls
from dishloop.experiments.study.outcomes import Outcome, Stretches, Tested, tested_score
from dishloop.experiments.study.plan import MAX_GROUPS
from dishloop.experiments.study.recorded import Recorded
from dishloop.experiments.study.samples import Cell, Group, Sample, name_of
from dishloop.messages import Json
from dishloop.tasks.building import TASKS

GROUPING_NOTES = ("cell_line", "species")
INCIDENTAL = (
    *("seed", "label", "notes", "start_from", "clock", "speed"),
    *("max_late_ms", "silence_s", "grace_s", "wait_s"),
)
# Beside the protocol, these say what played it.
OF_THE_PLAYER = ("culture", "source", "notes", "electrodes")
ELECTRODES = ("sensory", "motor", "stimulable", "excluded", "positions_um")


@dataclass(eq=False)
class Alike:
    """The sessions that have one `description`."""

    description: Json
    sessions: list[Recorded] = field(default_factory=list)
    controls: dict[str, "Alike"] = field(default_factory=dict)
    name: str = ""

    def outcomes(self, stretches: Stretches | None = None) -> Iterator[tuple[Recorded, Outcome]]:
        """Give each session's outcome with its day, from its culture's first here, and number."""
        by_culture, numbers = defaultdict(list), Counter[tuple[str, int]]()
        for session in self.sessions:
            by_culture[session.culture].append(session)
        for culture, sessions in by_culture.items():
            for day, session in sorted(
                zip(_days(sessions), sessions, strict=True), key=lambda p: p[0]
            ):
                numbers[culture, day] += 1
                outcome = session.outcome_in(stretches or session.stretches)
                yield session, replace(outcome, day=day, session=numbers[culture, day])


class Grouping:
    """A folder's `groups`. Sessions that are only some group's control make no group themselves."""

    def __init__(
        self,
        sessions: Sequence[Recorded],
        by: Sequence[str],
        score: str | None,
        lower_is_better: bool | None,
    ) -> None:
        self.sessions = sessions
        self.left_out = [f"{each.name}: {each.fault}" for each in sessions if each.fault]
        usable = [session for session in sessions if not session.fault]
        if not usable:
            raise DishloopError(f"No recording can be tested. The first is {self.left_out[0]}")
        self.sources = sorted({session.source or "unknown" for session in usable})
        self.alikes = _sort(usable, [*GROUPING_NOTES, *map(_note_named, by)])
        for alike, varied in zip(self.alikes, _differences(self.alikes), strict=True):
            alike.name = name_of(varied) or "all sessions"
        _find_controls(self.alikes)
        serving = {control for alike in self.alikes for control in alike.controls.values()}
        self.tested = [alike for alike in self.alikes if alike not in serving]
        self.groups = [
            _group(number, alike, varied, _tested(alike, score, lower_is_better))
            for number, (alike, varied) in enumerate(
                zip(self.tested, _differences(self.tested), strict=True), start=1
            )
        ]


def _note_named(name: str) -> str:
    known = ["label", *Notes.model_fields]
    if (name := name.removeprefix("notes.")) not in known:
        raise DishloopError(f"by: there is no note {name[:50]!r}; choose from {', '.join(known)}")
    return name


def _key(description: Json, without: Sequence[str] = ()) -> str:
    return json.dumps({k: v for k, v in description.items() if k not in without}, sort_keys=True)


def _describe(session: Recorded, notes: Sequence[str]) -> Json:
    """Return what must be the same for sessions to be pooled."""
    settings = session.settings
    array = {key: value for key, value in settings["array"].items() if key not in ELECTRODES}
    sizes = {"sensory_count": len(settings["array"]["sensory"])}
    sizes |= {"motor_count": len(settings["array"]["motor"])}
    # Each dish on a device gets the electrodes that suit it, where a simulation's are a choice.
    chosen = () if settings["culture"]["kind"] == "device" else ELECTRODES
    return {key: value for key, value in settings.items() if key not in INCIDENTAL} | {
        "array": {key: value for key, value in array.items() if key != "motor_size"} | sizes,
        "electrodes": {key: settings["array"].get(key) for key in chosen},
        "source": session.source,
        "notes": {name: session.note(name) for name in notes},
        **_conditions(settings, session.windows),
    }


def _conditions(settings: Json, windows: int) -> Json:
    """Spell the conditions in one way, whether the session or each phase named them."""
    return controls.under(settings, windows, controls.tested_condition(settings, windows))


def _sort(sessions: Sequence[Recorded], notes: Sequence[str]) -> list[Alike]:
    alikes: dict[str, Alike] = {}
    for session in sessions:
        description = _describe(session, notes)
        alikes.setdefault(_key(description), Alike(description)).sessions.append(session)
    if len(alikes) > MAX_GROUPS:
        raise DishloopError(f"The recordings make more groups than the limit of {MAX_GROUPS:,}")
    return list(alikes.values())


def _find_controls(alikes: Sequence[Alike]) -> None:
    described = {_key(alike.description): alike for alike in alikes}
    baselines = {
        (_key(alike.description, OF_THE_PLAYER), alike.description["culture"]["kind"]): alike
        for alike in alikes
    }
    for alike in alikes:
        own, windows, found = alike.description, alike.sessions[0].windows, {}
        if own["culture"]["kind"] in controls.BASELINES:
            continue
        if frozen := controls.frozen(own["culture"]):
            found[controls.FROZEN] = described.get(_key(own | {"culture": frozen}))
        for condition in controls.uninformative(own, windows):
            control = described.get(_key(own | controls.under(own, windows, condition)))
            if control not in (None, alike):
                found[condition] = control
                break
        found |= {k: baselines.get((_key(own, OF_THE_PLAYER), k)) for k in controls.BASELINES}
        alike.controls = {name: each for name, each in found.items() if each and each is not alike}


def _differences(alikes: Sequence[Alike]) -> list[dict[str, Cell]]:
    """Give each one's values of the settings in which they differ."""

    def differing(values: list[Any], path: str) -> Iterator[tuple[str, list[Cell]]]:
        texts = [json.dumps(value, sort_keys=True, ensure_ascii=False) for value in values]
        if len(set(texts)) < 2:
            return
        if all(isinstance(value, dict) for value in values):
            kinds: list[Cell] = [value.get("kind", "") for value in values]
            if len(set(kinds)) == len(set(texts)):
                yield path, kinds
                return
            for key in dict.fromkeys(key for value in values for key in value):
                yield from differing(
                    [each.get(key) for each in values], f"{path}.{key}".lstrip(".")
                )
        else:
            plain = (type(value) in (str, int, float) for value in values)
            yield path, [v if ok else t for v, t, ok in zip(values, texts, plain, strict=True)]

    # `condition` tells the tested one, so phases that differ in nothing else need no mention.
    briefs = [
        alike.description | {"phases": _without_tested_condition(alike.description)}
        for alike in alikes
    ]
    columns = dict(differing(briefs, ""))
    return [{path: cells[row] for path, cells in columns.items()} for row in range(len(alikes))]


def _without_tested_condition(description: Json) -> list[Json]:
    tested = ("condition", description["condition"])
    return [
        dict(item for item in phase.items() if item != tested) for phase in description["phases"]
    ]


def _tested(alike: Alike, score: str | None, lower_is_better: bool | None) -> Tested:
    task = None
    with suppress(DishloopError), plugins.untrusted("a recording"):
        task = TASKS.class_of(alike.description["task"])
    return tested_score(task, score, lower_is_better)


def _group(number: int, alike: Alike, varied: dict[str, Cell], tested: Tested) -> Group:
    first = alike.sessions[0]

    def sample(of: Alike) -> Sample:
        return Sample(((s.culture, outcome) for s, outcome in of.outcomes(first.stretches)), tested)

    tissue = [each for name, each in alike.controls.items() if name in controls.ON_TISSUE]
    return Group(
        number,
        name_of(varied) or f"condition = {alike.description['condition']}",
        varied,
        {key: value for key, value in first.settings.items() if key != "array"},
        first.stretches,
        sample(alike),
        {name: sample(control) for name, control in alike.controls.items()},
        [how for control in tissue for how in _unmatched(alike.sessions, control.sessions)],
    )


def _days(sessions: Sequence[Recorded]) -> list[int]:
    """Count days by `notes.age_days` if every session has it, and otherwise by the local date."""
    days = [session.settings["notes"].get("age_days") for session in sessions]
    if None in days:
        days = [session.began.astimezone().toordinal() for session in sessions]
    first = math.floor(min(days))
    return [math.floor(day) - first + 1 for day in days]


def _unmatched(own: Sequence[Recorded], control: Sequence[Recorded]) -> Iterator[str]:
    """Name what else than feedback sets a protocol's sessions apart from its control's."""
    batches = [{session.note("batch") for session in side} - {""} for side in (own, control)]
    if all(batches) and batches[0].isdisjoint(batches[1]):
        yield "its cultures are of other batches"
    ages = [{s.settings["notes"].get("age_days") for s in side} - {None} for side in (own, control)]
    if all(ages) and (min(ages[0]) > max(ages[1]) or min(ages[1]) > max(ages[0])):
        yield "its cultures are all younger, or all older"
    # Sessions are in the order of time.
    last_control = {session.culture: session for session in control}
    first_own = {s.culture: s for s in reversed(own) if not s.is_fresh_simulation}
    in_order = [
        last_control[name].began < first_own[name].began
        for name in first_own.keys() & last_control.keys()
    ]
    if in_order and all(in_order):
        yield "each culture played it before the protocol"
