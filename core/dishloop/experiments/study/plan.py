"""Checking a study file, and turning it into the sessions to run."""

import hashlib
import itertools
import json
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import Field, StrictBool, field_validator

from dishloop import plugins
from dishloop._support import schema
from dishloop._support.version import __version__
from dishloop.config import MAX_SECONDS, Settings
from dishloop.errors import DishloopError
from dishloop.experiments.study import code
from dishloop.session.metrics import RallyMetrics
from dishloop.session.scores import NAME
from dishloop.tasks.building import TASKS

MAX_SESSIONS = 200_000
MAX_GROUPS = 1000
MAX_NESTING = 8
BASELINES = ("random", "parked")

Procedure = Literal["session", "trained", "yoked"]
Cell = str | int | float
Digest = Callable[[frozenset[str]], str]


class Yoking(schema.SettingsGroup):
    """The yoked control."""

    test_seconds: float | None = Field(None, ge=0.001, le=MAX_SECONDS)
    """The length of the closed-loop test: a quarter of the session, if left out."""


class StudyFile(schema.SettingsGroup):
    """What a study file may hold."""

    seeds: Sequence[int]
    settings: dict[str, Any] = {}
    vary: dict[str, Any] = {}
    controls: StrictBool = True
    yoked: Yoking | None = None
    score: str | None = Field(None, pattern=f"^{NAME.pattern}$")
    """The score to test. By default the task's own choice, or else `hit_rate`."""
    lower_is_better: StrictBool | None = None
    """Whether that score falls as a culture learns."""
    hang_s: float = Field(60, ge=1, le=24 * 3600)
    """A session fails if its culture takes this long to start, or over one window."""

    @field_validator("seeds", mode="plain")
    @classmethod
    def _list_or_count(cls, seeds: Any) -> Sequence[int]:
        if type(seeds) is int:
            if not 1 <= seeds <= MAX_SESSIONS:
                raise ValueError(f"a count must be from 1 to the limit of {MAX_SESSIONS:,}")
            return range(seeds)
        if not isinstance(seeds, list | tuple | range) or not seeds:
            raise ValueError("give a count, such as 20, or a list, such as [1, 2, 3]")
        if seeds[MAX_SESSIONS:]:
            raise ValueError(f"there are more than the limit of {MAX_SESSIONS:,}")
        if not all(type(seed) is int and 0 <= seed < 2**64 for seed in seeds):
            raise ValueError("each must be a whole number from 0 to 2^64 − 1")
        if len(set(seeds)) < len(seeds):
            raise ValueError(f"{Counter(seeds).most_common(1)[0][0]} is listed twice")
        return seeds

    @field_validator("yoked", mode="before")
    @classmethod
    def _switch_or_table(cls, yoked: Any) -> Any:
        return {} if yoked is True else None if yoked is False else yoked


class Tested(NamedTuple):
    """The score that a study's claims are about."""

    name: str = "hit_rate"
    lower_is_better: bool = False

    @property
    def words(self) -> str:
        return self.name.replace("_", " ")


@dataclass(frozen=True)
class Arm:
    """One thing to run on every seed. Arms with the same `key` give the same results."""

    key: str
    settings: dict[str, Any]
    seconds: float
    procedure: Procedure = "session"
    test_seconds: float | None = None
    code: str = ""
    """The digest of its plug-ins' code."""
    tested: Tested = Tested()  # noqa: RUF009


@dataclass(frozen=True)
class Group:
    """One combination of the varied settings, with the controls that go with it."""

    number: int
    varied: dict[str, Cell]
    """Each varied setting's value: a number, text, or the JSON of anything else."""
    arm: Arm
    controls: dict[str, Arm]

    @property
    def name(self) -> str:
        return _name(self.varied) or str(self.arm.settings.get("label") or "all sessions")


@dataclass(frozen=True)
class Study:
    """A checked study."""

    file: StudyFile
    groups: list[Group]

    @property
    def seeds(self) -> Sequence[int]:
        return self.file.seeds

    @property
    def arms(self) -> list[Arm]:
        """List each arm once. Controls are quickest, so they come last and fill idle workers."""
        arms = [group.arm for group in self.groups]
        arms += [arm for group in self.groups for arm in group.controls.values()]
        return list({arm.key: arm for arm in arms}.values())


def plan(table: Mapping[str, Any]) -> Study:
    """Check all of a study file's contents, and lay out its groups."""
    if misplaced := [key for key in table if key in Settings.model_fields and key != "seed"]:
        raise DishloopError(f"{misplaced[0]}: a session's setting goes under [settings] or [vary]")
    for section, key in itertools.product(("settings", "vary"), StudyFile.model_fields):
        if isinstance(table.get(section), Mapping) and key in table[section]:
            raise DishloopError(f"{section}.{key}: move `{key}` to the top, above [{section}]")
    file = StudyFile.parse(table)
    fixed, vary = _by_path("settings", file.settings), _by_path("vary", file.vary)
    for path, values in vary.items():
        if not isinstance(values, list | tuple) or not values:
            raise DishloopError(f"vary.{path}: give a list of one or more values, in brackets")
    if "seed" in fixed or "seed" in vary:
        raise DishloopError("seed: a study takes its seeds from `seeds`, at the top of the file")
    count = math.prod(map(len, vary.values()))
    if count > MAX_GROUPS:
        raise DishloopError(f"vary: it makes more combinations than the limit of {MAX_GROUPS:,}")
    if (sessions := count * len(file.seeds)) > MAX_SESSIONS:
        raise DishloopError(f"{sessions:,} sessions are more than the limit of {MAX_SESSIONS:,}")
    cells = {path: _as_cells(path, values) for path, values in vary.items()}
    base = _lay_over({}, fixed)
    groups, digest = [], cache(code.digest)
    for number, picks in enumerate(itertools.product(*map(enumerate, vary.values())), start=1):
        chosen = dict(zip(vary, picks, strict=True))
        varied = {path: cells[path][place] for path, (place, _) in chosen.items()}
        settings = _lay_over(base, {path: value for path, (_, value) in chosen.items()})
        try:
            arm = _arm(file, settings, digest)
            # Some faults show only when a task is built.
            Settings.parse(settings).make_task()
            phases = Settings.parse(settings).phases if "condition" in vary else []
            if phases and all(phase.condition for phase in phases):
                raise DishloopError("vary.condition: it changes nothing, as each phase has its own")
            groups.append(Group(number, varied, arm, _controls(file, settings, digest)))
        except DishloopError as error:
            where = f" (checking the group {_name(varied)[:200]!r})" if varied else ""
            raise DishloopError(f"{error}{where}") from None
    return Study(file, groups)


def _by_path(section: str, table: Mapping[str, Any]) -> dict[str, Any]:
    """Flatten sub-tables into dotted paths, so that every way to spell a path is the same."""

    def walk(table: Mapping[str, Any], above: str) -> Iterator[tuple[str, Any]]:
        for key, value in table.items():
            path = f"{above}{key}"
            if path.count(".") >= MAX_NESTING:
                raise DishloopError(f"{section}: keys nest deeper than the limit of {MAX_NESTING}")
            if isinstance(value, Mapping) and value:
                yield from walk(value, f"{path}.")
            else:
                yield path, value

    paths: dict[str, Any] = {}
    for path, value in walk(table, ""):
        if path in paths:
            raise DishloopError(f"{section}.{path} is given twice")
        paths[path] = value
    if len(paths) > MAX_GROUPS:
        raise DishloopError(f"{section}: it has more keys than the limit of {MAX_GROUPS:,}")
    return paths


def _lay_over(settings: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """Set whole groups first, so that a setting inside one is never lost."""
    for path in sorted(values, key=lambda path: path.count(".")):
        # Choosing a culture or a task by name keeps the settings that are given for it elsewhere.
        by_name = path in ("culture", "task") and isinstance(values[path], str)
        settings = schema.override(settings, f"{path}.kind" if by_name else path, values[path])
    return settings


def _as_cells(path: str, values: Sequence[Any]) -> list[Cell]:
    cells = [
        value
        if isinstance(value, Cell) and not isinstance(value, bool)
        else json.dumps(value, ensure_ascii=False, default=str)
        for value in values
    ]
    if len(set(cells)) < len(cells):
        repeated = str(Counter(cells).most_common(1)[0][0])
        raise DishloopError(f"vary.{path}: {repeated[:50]!r} is listed twice")
    return cells


def _name(varied: Mapping[str, Cell]) -> str:
    return ", ".join(f"{path} = {cell}" for path, cell in varied.items())


def _arm(
    file: StudyFile,
    settings: dict[str, Any],
    digest: Digest,
    procedure: Procedure = "session",
    test_seconds: float | None = None,
) -> Arm:
    with plugins.modules_used() as modules:
        full = Settings.parse(settings | {"seed": 0})
    if full.on_device:
        raise DishloopError("culture: a study runs simulated cultures, not a device")
    if full.game == "remote":
        raise DishloopError("game: a study plays its task, not a remote game")
    if full.start_from:
        raise DishloopError("start_from: a study grows a fresh culture for each session")
    identity = [__version__, procedure, test_seconds, full.model_dump(mode="json")]
    key = hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:20]
    hashed, tested = digest(frozenset(modules)), _tested(file, TASKS.class_of(full.task))
    return Arm(f"{key}-{hashed}", settings, full.seconds, procedure, test_seconds, hashed, tested)


def _tested(file: StudyFile, task: Any) -> Tested:
    usual = Tested(
        getattr(task, "score", None) or "hit_rate", getattr(task, "lower_is_better", False)
    )
    tested = usual if file.score in (None, usual.name) else Tested(file.score or "")
    if tested.name in RallyMetrics.model_fields and tested.name != "hit_rate":
        raise DishloopError(f"score: {tested.name} depends on a period's length, so test hit_rate")
    lower = file.lower_is_better
    return tested if lower is None else tested._replace(lower_is_better=lower)


def _controls(file: StudyFile, settings: dict[str, Any], digest: Digest) -> dict[str, Arm]:
    # Without what only describes a session, groups with one protocol share their controls.
    protocol = {key: value for key, value in settings.items() if key not in ("label", "notes")}
    controls: dict[str, Arm] = {}
    if file.controls:
        controls |= {kind: _arm(file, protocol | {"culture": kind}, digest) for kind in BASELINES}
    if file.yoked:
        controls["trained"] = _arm(file, protocol, digest, "trained", file.yoked.test_seconds)
        controls["yoked"] = _arm(file, protocol, digest, "yoked", file.yoked.test_seconds)
    return controls
