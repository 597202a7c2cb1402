"""The check that a culture keeps to the protocol. `dishloop cultures check` runs it."""

import json
import math
import time
from collections.abc import Callable, Iterator, Mapping
from itertools import cycle
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from dishloop import plugins
from dishloop._support.findings import Finding, attempt
from dishloop.cultures import saving
from dishloop.cultures.base import Arrays, Culture, Electrodes, Savable, Thinking
from dishloop.cultures.registry import CULTURES
from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.codes import CodeSettings, PlaceRateCode
from dishloop.mea.feedback import Feedback, FeedbackSettings
from dishloop.mea.pulses import check_columns, in_order
from dishloop.messages import NO_PULSES, Event, Pulses, Spikes
from dishloop.presets import RIGS

WINDOWS = 1500
# Events come often and feedback is brief, so a short session has bursts, noise and rest.
EVENTS: tuple[Event, ...] = ("hit", "miss", "hit")
BETWEEN_EVENTS_MS = 1000
FEEDBACK = FeedbackSettings(noise_ms=1000, noise_rate_hz=20, rest_ms=500)


class _Dish(NamedTuple):
    array: Mapping[str, Any] = {}
    window_ms: float = 10
    pulsed: bool = True


DISHES = {
    "the default array": _Dish(),
    "an array with excluded channels": _Dish(RIGS["cl1"]["array"]),
    "1,024 channels": _Dish(RIGS["maxone"]["array"]),
    "no pulses": _Dish(pulsed=False),
    "250 ms windows": _Dish({"sensory_count": 32}, window_ms=250),
}
USUAL = _Dish()


def check_culture(culture: str | type, settings: Mapping[str, Any] | None = None) -> list[Finding]:
    """Try a culture, given by name or as a class, and return a finding for each check."""
    return list(_Trial(culture, settings or {}).findings())


class _Trial:
    def __init__(self, culture: str | type, settings: Mapping[str, Any]) -> None:
        self._class = CULTURES.find(culture) if isinstance(culture, str) else culture
        self._given = settings

    def findings(self) -> Iterator[Finding]:
        yield (first := attempt("settings", self._check_settings))
        if not first.passed:
            return
        for name, dish in DISHES.items():
            yield attempt(f"spikes with {name}", self._check_spikes, dish)
        yield attempt("one seed, one result", self._check_seed)
        yield attempt("real time", self._check_speed)
        if issubclass(self._class, Thinking):
            yield attempt("mind", self._check_mind)
        if issubclass(self._class, Savable):
            yield attempt("save and restore", self._check_saving)

    def _grow(self, dish: _Dish) -> tuple[Culture, _Dish]:
        electrodes = Electrodes.of(Array.parse(dish.array), dish.window_ms)
        settings = plugins.parse_settings(self._class, self._given)
        return self._class(settings, electrodes, np.random.default_rng(0)), dish

    def _check_settings(self) -> str:
        return f"{plugins.check_settings(self._class, self._given)} in all"

    def _check_spikes(self, dish: _Dish) -> str:
        count = sum(len(spikes.channel) for spikes in _play(*self._grow(dish)))
        return f"{count:,} spikes"

    def _check_seed(self) -> str:
        # Both are grown first, so that state shared between instances shows too.
        first, second = self._grow(USUAL), self._grow(USUAL)
        if _play(*first) != _play(*second):
            raise DishloopError("two runs differ: draw only from `rng`, and share no state")
        return "two runs agree"

    def _check_speed(self) -> str:
        culture, dish = self._grow(USUAL)
        start_s = time.process_time()
        _play(culture, dish)
        window_ms = (time.process_time() - start_s) * 1000 / WINDOWS
        if window_ms > dish.window_ms:
            raise DishloopError(f"a {dish.window_ms:g} ms window takes {window_ms:.0f} ms")
        return f"a {dish.window_ms:g} ms window takes {window_ms:.3f} ms, with this check"

    def _check_mind(self) -> str:
        if _play(*self._grow(USUAL), _read_mind) != _play(*self._grow(USUAL)):
            raise DishloopError("calling `mind` or `learned` changes the spikes")
        return "plain JSON, and reading it changes nothing"

    def _check_saving(self) -> str:
        (taught, dish), (fresh, _) = self._grow(USUAL), self._grow(USUAL)
        _play(taught, dish)
        saved = saving.dump(taught, "checked")
        saving.load(fresh, "checked", saved)
        before, after = (saving.unpack(file)[1] for file in (saved, saving.dump(fresh, "checked")))
        for name, array in before.items():
            if not _alike(array, after.get(name)):
                raise DishloopError(f"{name} differs after `restore`")
            if array.dtype.kind == "f" and array.size:
                self._check_refusal(before | {name: np.full_like(array, np.nan)}, f"NaN in {name}")
            self._check_refusal(before | {name: np.zeros((2,) * 5)}, f"a misshapen {name}")
        _play(fresh, dish)
        return f"{len(saved):,} bytes"

    def _check_refusal(self, arrays: Arrays, fault: str) -> None:
        culture: Any = self._grow(USUAL)[0]
        try:
            culture.restore(arrays)
        except ValueError:
            return
        raise DishloopError(f"`restore` accepts {fault}, where it should raise a ValueError")


def _pulses(dish: _Dish, array: Array) -> Iterator[Pulses]:
    """Give each window's pulses: a place code that moves to and fro, and feedback now and then."""
    code = PlaceRateCode(settings := CodeSettings(), array.sensory, dish.window_ms)
    feedback = Feedback(FEEDBACK, array.sensory, dish.window_ms, np.random.default_rng(0))
    events = cycle(EVENTS)
    for window in range(round(WINDOWS * USUAL.window_ms / dish.window_ms)):
        if window == feedback.until + round(BETWEEN_EVENTS_MS / dish.window_ms):
            feedback.start(next(events), "stimulus", window)
        if window < feedback.until or not dish.pulsed:
            yield feedback.pulses.get(window, NO_PULSES) if dish.pulsed else NO_PULSES
        else:
            yield in_order(code.encode(math.sin(window / 25) / 2, 0.5), settings.amplitude)


def _play(
    culture: Culture, dish: _Dish, after_step: Callable[[Any], None] | None = None
) -> list[Spikes]:
    """Step a culture through a short session, and inspect each window's spikes."""
    array, answers, previous = Array.parse(dish.array), list[Spikes](), b""
    for pulses in _pulses(dish, array):
        _inspect(spikes := culture.step(pulses), array, dish.window_ms)
        if answers and msgspec.json.encode(answers[-1]) != previous:
            raise DishloopError("a window's lists were changed after `step` had returned them")
        answers.append(spikes)
        previous = msgspec.json.encode(spikes)
        if after_step:
            after_step(culture)
    return answers


def _inspect(spikes: object, array: Array, window_ms: float) -> None:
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
    check_columns("spikes", spikes, array.channels, window_ms)
    if dead := set(spikes.channel).intersection(array.excluded):
        raise DishloopError(f"channel {min(dead)} fired, but it is excluded")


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
