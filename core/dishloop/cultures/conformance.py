"""The check that a culture keeps to the protocol. `dishloop cultures check` runs it."""

import json
import time
import traceback
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from dishloop._support.findings import Finding
from dishloop.config import Settings
from dishloop.cultures import registry, saving
from dishloop.cultures.base import Arrays, Culture, CultureSettings, Electrodes, Savable, Thinking
from dishloop.errors import DishloopError
from dishloop.loop import Loop
from dishloop.mea.pulses import check_columns
from dishloop.messages import Frame, Pulses, Spikes
from dishloop.worlds.pong import make_pong

WINDOWS = 1500
# The ball is fast and the paddle is often beaten, so a short session has bursts, noise and rest.
BRISK = {
    "court": {"ball_px_per_s": 1500},
    "feedback": {"noise_ms": 1000, "noise_rate_hz": 20, "rest_ms": 500},
}
DISHES: dict[str, dict[str, Any]] = {
    "the default array": BRISK,
    "an array with excluded channels": BRISK | {"rig": "cl1"},
    "1,024 channels": BRISK | {"rig": "maxone"},
    "no pulses": BRISK | {"condition": "rest"},
    "250 ms windows": {"preset": "paper-hard", "seconds": 60},
}


def check_culture(culture: str | type, settings: Mapping[str, Any] | None = None) -> list[Finding]:
    """Try a culture, given by name or as a class, and return a finding for each check."""
    return list(_Trial(culture, settings or {}).findings())


class _Trial:
    def __init__(self, culture: str | type, settings: Mapping[str, Any]) -> None:
        self._class = registry.find(culture) if isinstance(culture, str) else culture
        self._settings_class = getattr(self._class, "Settings", CultureSettings)
        self._given = settings

    def findings(self) -> Iterator[Finding]:
        yield (first := _attempt("settings", self._check_settings))
        if not first.passed:
            return
        for name, dish in DISHES.items():
            yield _attempt(f"spikes with {name}", self._check_spikes, dish)
        yield _attempt("one seed, one result", self._check_seed)
        yield _attempt("real time", self._check_speed)
        if issubclass(self._class, Thinking):
            yield _attempt("mind", self._check_mind)
        if issubclass(self._class, Savable):
            yield _attempt("save and restore", self._check_saving)

    def _grow(self, dish: Mapping[str, Any]) -> tuple[Culture, Settings]:
        settings = Settings.parse({**dish, "culture": "parked", "seed": 0})
        electrodes = Electrodes.of(settings.array, settings.window_ms)
        own = self._settings_class.parse(self._given)
        return self._class(own, electrodes, settings.rng("culture")), settings

    def _check_settings(self) -> str:
        if not issubclass(self._settings_class, CultureSettings):
            raise DishloopError("Settings must be a subclass of CultureSettings")
        # Settings reach a server, a worker or a recording as JSON.
        filled = self._settings_class.parse(self._given).model_dump(mode="json")
        if "kind" in filled:
            raise DishloopError("no setting may be called `kind`, which holds the culture's name")
        if self._settings_class.parse(filled).model_dump(mode="json") != filled:
            raise DishloopError("the settings change when they are written as JSON and read back")
        self._settings_class.model_json_schema()
        return f"{len(filled)} in all"

    def _check_spikes(self, dish: Mapping[str, Any]) -> str:
        count = sum(len(frame.spikes.channel) for frame in _play(*self._grow(dish)))
        return f"{count:,} spikes"

    def _check_seed(self) -> str:
        # Both are grown first, so that state shared between instances shows too.
        first, second = self._grow(BRISK), self._grow(BRISK)
        if _play(*first) != _play(*second):
            raise DishloopError("two runs differ: draw only from `rng`, and share no state")
        return "two runs agree"

    def _check_speed(self) -> str:
        culture, settings = self._grow(BRISK)
        start_s = time.process_time()
        _play(culture, settings)
        window_ms = (time.process_time() - start_s) * 1000 / WINDOWS
        if window_ms > settings.window_ms:
            raise DishloopError(f"a {settings.window_ms:g} ms window takes {window_ms:.0f} ms")
        return f"a {settings.window_ms:g} ms window takes {window_ms:.3f} ms, with this check"

    def _check_mind(self) -> str:
        if _play(*self._grow(BRISK), _read_mind) != _play(*self._grow(BRISK)):
            raise DishloopError("calling `mind` or `learned` changes the spikes")
        return "plain JSON, and reading it changes nothing"

    def _check_saving(self) -> str:
        (taught, settings), (fresh, _) = self._grow(BRISK), self._grow(BRISK)
        _play(taught, settings)
        saved = saving.dump(taught, "checked")
        saving.load(fresh, "checked", saved)
        before, after = (saving.unpack(file)[1] for file in (saved, saving.dump(fresh, "checked")))
        for name, array in before.items():
            if not _alike(array, after.get(name)):
                raise DishloopError(f"{name} differs after `restore`")
            if array.dtype.kind == "f" and array.size:
                self._check_refusal(before | {name: np.full_like(array, np.nan)}, f"NaN in {name}")
            self._check_refusal(before | {name: np.zeros((2,) * 5)}, f"a misshapen {name}")
        _play(fresh, settings)
        return f"{len(saved):,} bytes"

    def _check_refusal(self, arrays: Arrays, fault: str) -> None:
        culture: Any = self._grow(BRISK)[0]
        try:
            culture.restore(arrays)
        except ValueError:
            return
        raise DishloopError(f"`restore` accepts {fault}, where it should raise a ValueError")


class _Inspected:
    """Passes a culture's spikes on, once they have been checked."""

    def __init__(
        self, culture: Culture, settings: Settings, after_step: Callable[[Any], None] | None
    ) -> None:
        self._culture, self._settings, self._after_step = culture, settings, after_step
        self._previous: tuple[Spikes, bytes] | None = None

    def step(self, pulses: Pulses) -> Spikes:
        array, spikes = self._settings.array, self._culture.step(pulses)
        if not isinstance(spikes, Spikes):
            raise DishloopError(f"`step` must return Spikes, not {type(spikes).__name__}")
        for name, column, kinds in (
            ("channel", spikes.channel, (int,)),
            ("at_ms", spikes.at_ms, (int, float)),
        ):
            if type(column) not in (list, tuple) or any(type(x) not in kinds for x in column):
                raise DishloopError(
                    f"spikes.{name} must be a list of plain {kinds[-1].__name__}s: "
                    "call `tolist()` on a NumPy array"
                )
        check_columns("spikes", spikes, array.channels, self._settings.window_ms)
        if dead := set(spikes.channel).intersection(array.excluded):
            raise DishloopError(f"channel {min(dead)} fired, but it is excluded")
        if self._previous and msgspec.json.encode(self._previous[0]) != self._previous[1]:
            raise DishloopError("a window's lists were changed after `step` had returned them")
        self._previous = spikes, msgspec.json.encode(spikes)
        if self._after_step:
            self._after_step(self._culture)
        return spikes


def _play(
    culture: Culture, settings: Settings, after_step: Callable[[Any], None] | None = None
) -> list[Frame]:
    frames: list[Frame] = []
    loop = Loop(settings, _Inspected(culture, settings, after_step))
    loop.play(make_pong(settings), WINDOWS, frames.append)
    return frames


def _read_mind(culture: Thinking) -> None:
    for name, told in (("mind", culture.mind()), ("learned", culture.learned())):
        if not isinstance(told, dict | None):
            raise DishloopError(f"`{name}` must return a dict or None, not {type(told).__name__}")
        try:
            msgspec.json.encode(told)
            json.dumps(told, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise DishloopError(f"`{name}` must return plain, finite JSON: {error}") from None


def _alike(array: NDArray[Any], other: NDArray[Any] | None) -> bool:
    if other is None or array.shape != other.shape:
        return False
    return np.allclose(array, other) if array.dtype.kind == "f" else np.array_equal(array, other)


def _attempt(check: str, run: Callable[..., str], *arguments: Any) -> Finding:
    try:
        return Finding(check, True, run(*arguments))
    except DishloopError as error:
        return Finding(check, False, str(error))
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return Finding(check, False, f"{error!r} at {place.filename}, line {place.lineno}")
