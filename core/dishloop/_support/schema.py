"""What every group of settings shares: strictness, merging and readable errors."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from dishloop.errors import DishloopError


class SettingsGroup(BaseModel):
    """A group of settings: frozen and finite, with unknown keys refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _numbers_are_not_booleans(cls, given: Any) -> Any:
        for name, field in cls.model_fields.items() if isinstance(given, Mapping) else ():
            if isinstance(given.get(name), bool) and field.annotation in (int, float):
                raise ValueError(f"{name} must be a number, not true or false")
        return given

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`, raising a one-line `DishloopError` that names each bad field."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise DishloopError("; ".join(map(describe, error.errors()[:5]))) from None


def field_path(loc: tuple[int | str, ...]) -> tuple[int | str, ...]:
    """Leave out the court's kind, which pydantic puts in a path although users don't type it."""
    return tuple(part for part in loc if part not in ("continuous", "grid") or "court" not in loc)


def describe(problem: ErrorDetails) -> str:
    """Say where a setting went wrong and how, such as `court.width: Input should be ...`."""
    field = ".".join(map(str, field_path(problem["loc"])))
    unknown = problem["type"] == "extra_forbidden"
    cause = "no such setting" if unknown else problem["msg"].removeprefix("Value error, ")
    return f"{field}: {cause}" if field else cause


def merge(base: Mapping[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    """Lay `overrides` over `base`, group by group."""
    merged = dict(base)
    for key, value in overrides.items():
        both_groups = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = merge(base[key], value) if both_groups else value
    return merged


def override(settings: Mapping[str, Any], path: str, value: Any) -> dict[str, Any]:
    """Return `settings` with the one at a dotted `path`, such as `court.width`, set to `value`."""
    if path.startswith("culture.") and isinstance(settings.get("culture"), str):
        settings = {**settings, "culture": {"kind": settings["culture"]}}
    for key in reversed(path.split(".")):
        value = {key: value}
    return merge(settings, value)
