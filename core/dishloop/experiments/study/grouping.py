"""Sorting recordings into groups by their settings and notes, and finding each one's controls."""

import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import groupby

from msgspec.structs import replace

from dishloop import plugins
from dishloop.config import Notes
from dishloop.errors import DishloopError
from dishloop.experiments.study import controls
from dishloop.experiments.study.matching import unmatched
from dishloop.experiments.study.naming import differences, names
from dishloop.experiments.study.outcomes import Outcome, Stretches, Tested, tested_score
from dishloop.experiments.study.plan import MAX_GROUPS
from dishloop.experiments.study.recorded import Recorded
from dishloop.experiments.study.samples import Cell, Group, Sample
from dishloop.experiments.study.statistics import MIN_CULTURES
from dishloop.messages import Json
from dishloop.tasks.building import TASKS

GROUPING_NOTES = ("cell_line", "species")
INCIDENTAL = (
    *("seed", "label", "notes", "start_from", "clock", "speed"),
    *("max_late_ms", "silence_s", "grace_s", "wait_s"),
)
# Beside the protocol, these say what played it.
OF_THE_PLAYER = ("culture", "tissue", "source", "notes", "electrodes")
ELECTRODES = ("sensory", "motor", "stimulable", "excluded", "positions_um")


@dataclass(eq=False)
class Alike:
    """The sessions that have one `description`."""

    description: Json
    sessions: list[Recorded] = field(default_factory=list)
    controls: dict[str, Alike] = field(default_factory=dict)
    name: str = ""

    @property
    def cultures(self) -> int:
        return len({session.culture for session in self.sessions})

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
        varied = differences([alike.description for alike in self.alikes])
        for alike, name in zip(self.alikes, names(varied), strict=True):
            alike.name = name or "all sessions"
        _find_controls(self.alikes)
        serving = {control for alike in self.alikes for control in alike.controls.values()}
        self.tested = [alike for alike in self.alikes if alike not in serving]
        varied = differences([alike.description for alike in self.tested])
        self.groups = [
            _group(place + 1, alike, name, varied[place], _tested(alike, score, lower_is_better))
            for place, (alike, name) in enumerate(zip(self.tested, names(varied), strict=True))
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
    on_device = settings["culture"]["kind"] == "device"
    chosen = () if on_device else ELECTRODES
    return {key: value for key, value in settings.items() if key not in INCIDENTAL} | {
        "array": {key: value for key, value in array.items() if key != "motor_size"} | sizes,
        "electrodes": {key: settings["array"].get(key) for key in chosen},
        "tissue": None if on_device else settings.get("tissue"),
        "source": session.source,
        "notes": {name: session.note(name) for name in notes},
        **_conditions(settings),
    }


def _conditions(settings: Json) -> Json:
    """Spell the conditions in one way, whether the session or each phase named them."""
    phases = [
        phase | {"condition": phase["condition"] or settings["condition"]}
        for phase in settings["phases"]
    ]
    in_turn = [phase["condition"] for phase in phases] or [settings["condition"]]
    return {"condition": " then ".join(name for name, _ in groupby(in_turn)), "phases": phases}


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
            found[controls.FROZEN] = own | {"culture": frozen}
        for condition in controls.uninformative(own, windows):
            found[condition] = own | _conditions(controls.under(own, windows, condition))
        recorded = {name: described.get(_key(each)) for name, each in found.items()}
        alike.controls = _best(
            {name: each for name, each in recorded.items() if each and each is not alike}
        )
        for kind in controls.BASELINES:
            if baseline := baselines.get((_key(own, OF_THE_PLAYER), kind)):
                alike.controls[kind] = baseline


def _best(found: dict[str, Alike]) -> dict[str, Alike]:
    """Keep any frozen control and the best other. One too small to test displaces none."""
    enough = {name: each for name, each in found.items() if each.cultures >= MIN_CULTURES} or found
    others = [name for name in enough if name != controls.FROZEN]
    return {name: each for name, each in enough.items() if name not in others[1:]}


def _tested(alike: Alike, score: str | None, lower_is_better: bool | None) -> Tested:
    task = None
    with suppress(DishloopError), plugins.untrusted("a recording"):
        task = TASKS.class_of(alike.description["task"])
    return tested_score(task, score, lower_is_better)


def _group(number: int, alike: Alike, name: str, varied: dict[str, Cell], tested: Tested) -> Group:
    first = alike.sessions[0]

    def sample(of: Alike) -> Sample:
        return Sample(((s.culture, outcome) for s, outcome in of.outcomes(first.stretches)), tested)

    tissue = [each for name, each in alike.controls.items() if name in controls.ON_TISSUE]
    return Group(
        number,
        name or f"condition = {alike.description['condition']}",
        varied,
        {key: value for key, value in first.settings.items() if key != "array"},
        first.stretches,
        sample(alike),
        {name: sample(control) for name, control in alike.controls.items()},
        [how for control in tissue for how in unmatched(alike.sessions, control.sessions)],
    )


def _days(sessions: Sequence[Recorded]) -> list[int]:
    """Count days by `notes.age_days` if every session has it, and otherwise by the local date."""
    days = [session.settings["notes"].get("age_days") for session in sessions]
    if None in days:
        days = [session.began.astimezone().toordinal() for session in sessions]
    first = math.floor(min(days))
    return [math.floor(day) - first + 1 for day in days]
