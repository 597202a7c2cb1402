"""The one loader of other people's code: by an entry point's name, or as `FILE.py:NAME`."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from inspect import cleandoc
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import BaseModel, BeforeValidator

from dishloop._support.schema import SettingsGroup
from dishloop.errors import DishloopError

_untrusted: ContextVar[str | None] = ContextVar("untrusted", default=None)
_used: ContextVar[set[str] | None] = ContextVar("used", default=None)


@contextmanager
def untrusted(source: str) -> Iterator[None]:
    """Read settings that came from `source`, such as "a request", and so may import nothing."""
    token = _untrusted.set(source)
    try:
        yield
    finally:
        _untrusted.reset(token)


def require_trust(what: str) -> None:
    """Refuse `what`, if the settings that ask for it are untrusted."""
    if source := _untrusted.get():
        raise DishloopError(f"{source} may not {what}")


@contextmanager
def modules_used() -> Iterator[set[str]]:
    """Gather the names of the modules that plug-ins are loaded from meanwhile."""
    modules: set[str] = set()
    token = _used.set(modules)
    try:
        yield modules
    finally:
        _used.reset(token)


def _note_use(*modules: str) -> None:
    if (used := _used.get()) is not None:
        used.update(modules)


def is_built_in(part: object) -> bool:
    return type(part).__module__.startswith("dishloop.")


def import_file_or_module(place: str) -> ModuleType:
    """Import `FILE.py`, or a module that is installed or in the working folder."""
    require_trust(f"import {place[:50]!r}, and can name only what is installed and registered")
    path = Path(place).resolve() if place.endswith(".py") else None
    if path and not path.is_file():
        raise DishloopError(f"there is no file {place}")
    # It may import the files beside it, as a script can.
    if (folder := str(path.parent if path else Path.cwd())) not in sys.path:
        sys.path.insert(0, folder)
    try:
        module = importlib.import_module(path.stem if path else place)
    except Exception as error:
        raise DishloopError(f"{place} cannot be imported: {error!r}") from error
    if path and Path(module.__file__ or "").resolve() != path:
        raise DishloopError(f"Python already has a module called {path.stem}: rename {place}")
    _note_use(module.__name__)
    return module


def load(name: str) -> Any:
    """Return the class or function that `FILE.py:NAME` or `MODULE:NAME` names."""
    place, _, attribute = name.rpartition(":")
    if not place or not attribute.isidentifier():
        raise DishloopError(f"Name it as FILE.py:CLASS or MODULE:CLASS, not {name[:50]!r}")
    if not callable(found := getattr(import_file_or_module(place), attribute, None)):
        raise DishloopError(f"{place} has no class or function called {attribute}")
    if missing := getattr(found, "__abstractmethods__", None):
        raise DishloopError(f"{attribute} must define {' and '.join(sorted(missing))}")
    return found


def settings_class(part: Any) -> type[BaseModel]:
    """Return a class's `Settings`, which it may leave out."""
    found = getattr(part, "Settings", SettingsGroup)
    if not (isinstance(found, type) and issubclass(found, BaseModel)):
        raise DishloopError(
            "Settings must be a subclass of CultureSettings, TaskSettings or pydantic's BaseModel"
        )
    if not any(map(found.model_config.get, ("populate_by_name", "validate_by_name"))):
        for name, field in found.model_fields.items():
            if field.validation_alias not in (None, name):
                raise DishloopError(f"Settings: {name} has an alias, so it could never be set")
    return found


def parse_settings(part: Any, given: Mapping[str, Any]) -> Any:
    """Validate a class's settings. An unknown key is refused, even if its model would ignore it."""
    model = settings_class(part)
    if "extra" not in model.model_config:
        SettingsGroup.model_validate({key: 0 for key in given if key not in model.model_fields})
    return model.model_validate(given)


def check_settings(part: Any, given: Mapping[str, Any]) -> int:
    """Check that settings survive as JSON, as they reach a server or a worker. Count them."""
    filled = parse_settings(part, given).model_dump(mode="json")
    if "kind" in filled:
        raise DishloopError("no setting may be called `kind`, which holds the name")
    if parse_settings(part, filled).model_dump(mode="json") != filled:
        raise DishloopError("the settings change when they are written as JSON and read back")
    settings_class(part).model_json_schema()
    return len(filled)


def about(part: Any) -> str:
    """Say what a class does, in the first paragraph of its docstring."""
    return " ".join(cleandoc(part.__doc__ or "").partition("\n\n")[0].split())


class Catalogue:
    """The classes of one sort, by name: ours, and the entry points `dishloop.<sort>s`.

    A choice of one is a name, or `{"kind": NAME, ...}` with its settings.
    """

    def __init__(self, sort: str, built_in: Mapping[str, str]) -> None:
        """`built_in` gives each name's `MODULE:CLASS`. The first is the default."""
        self.sort, self.built_in, self.default = sort, built_in, next(iter(built_in))

    @cached_property
    def _installed(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in entry_points(group=f"dishloop.{self.sort}s")}

    def names(self) -> list[str]:
        return list(dict.fromkeys([*self.built_in, *sorted(self._installed)]))

    def find(self, kind: str) -> Any:
        """Load a class by its name."""
        if kind in self.built_in:
            return EntryPoint(kind, self.built_in[kind], "").load()
        if kind in self._installed:
            try:
                found = self._installed[kind].load()
            except Exception as error:
                raise DishloopError(f"the plug-in {kind!r} failed to load: {error!r}") from error
            _note_use(self._installed[kind].module)
        elif ":" in kind:
            found = load(kind)
        else:
            known = ", ".join(self.names())
            raise DishloopError(f"there is no {self.sort} {kind[:50]!r}; choose from {known}")
        _note_use(found.__module__)
        return found

    def split(self, choice: Any) -> tuple[str, dict[str, Any]]:
        """Return a choice's name, and the settings that it gives."""
        if not isinstance(choice, str | Mapping):
            raise DishloopError('give a name, or {"kind": NAME} with its settings')
        given = {"kind": choice} if isinstance(choice, str) else dict(choice)
        return str(given.pop("kind", self.default)), given

    def class_of(self, choice: Any) -> Any:
        return self.find(self.split(choice)[0])

    def settings_of(self, choice: Any) -> Any:
        return parse_settings(self.class_of(choice), self.split(choice)[1])

    def fill_in(self, choice: Any) -> dict[str, Any]:
        """Return a choice as its `kind` with all its settings, in plain JSON."""
        return {"kind": self.split(choice)[0], **self.settings_of(choice).model_dump(mode="json")}

    def build(self, choice: Any, *arguments: Any) -> Any:
        """Call the chosen class with its settings, and then `arguments`."""
        return self.class_of(choice)(self.settings_of(choice), *arguments)

    @property
    def validator(self) -> BeforeValidator:
        """Annotates a setting that holds a choice, so that it is filled in."""
        return BeforeValidator(self.fill_in, json_schema_input_type=str | dict[str, Any])
