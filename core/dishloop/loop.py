"""The one loop. A run in process, a study, a served session and the mock all step through it.

It reads no clock and no socket: its caller says when a window closes.
"""

import atexit
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from msgspec.structs import asdict

from dishloop._support import signals
from dishloop.config import Settings
from dishloop.cultures import saving
from dishloop.cultures.base import Culture, Electrodes, Excitable
from dishloop.cultures.registry import CULTURES
from dishloop.cultures.stepping import Telemetry
from dishloop.dish import Dish
from dishloop.errors import DishloopError, Refusal
from dishloop.messages import NO_PULSES, Frame, Game, Pulses, Recording, Spikes, Stimulate
from dishloop.session.document import ENDED, Document, OpenWindow, State, new_id, now
from dishloop.storage.taping import Tape
from dishloop.tasks.checking import as_sent
from dishloop.tissue import settings as tissues
from dishloop.tissue.active import ActiveTissue
from dishloop.tissue.quiet import Tissue
from dishloop.tissue.recorded import RecordedTissue
from dishloop.tissue.settings import Active


def make_tissue(
    settings: Settings, saved: bytes | None = None, culture: Culture | None = None
) -> Tissue:
    """Build a session's tissue with its culture in it, fresh or from a saved culture's contents."""
    electrodes = Electrodes.of(settings.array, settings.window_ms)
    if culture is None:
        if settings.start_from and saved is None:
            raise DishloopError("start_from names a culture on a server; here, pass the saved file")
        culture = CULTURES.build(settings.culture, electrodes, settings.rng("culture"))
    chosen = tissues.parse(settings.tissue or {"kind": "quiet"}, settings.culture)
    parts = (electrodes, settings.array.unit, settings.rng("tissue"), culture)
    if not isinstance(chosen, Active):
        tissue = Tissue(chosen, *parts)
    else:
        tissue = (RecordedTissue if isinstance(culture, Excitable) else ActiveTissue)(
            chosen, *parts
        )
    if saved is not None:
        saving.load(culture, settings.culture["kind"], saved, tissue)
    return tissue


class Loop:
    """A session in this process: `step` it yourself, or let it `play` a game."""

    def __init__(
        self,
        settings: Settings | Mapping[str, Any],
        culture: Culture | Tissue | None = None,
        *,
        record: Path | str | None = None,
    ) -> None:
        """Pass a `culture` to use it in place of the one that the settings name, or an earlier
        loop's `tissue` to go on with the same dish.

        `record` names a new file, which is whole after the last window, or after `close`.
        """
        if not isinstance(settings, Settings):
            settings = Settings.parse({"game": "remote", **settings})
        self.tissue = (
            culture if isinstance(culture, Tissue) else make_tissue(settings, None, culture)
        )
        self.culture = self.tissue.culture
        self.settings = _as_played(settings, self.culture) if record else settings
        self.step_culture = self.tissue.step
        """Give the tissue a window's pulses, and return its spikes once they are checked."""
        self.dish = Dish(self.settings)
        self.id, self._created_at = new_id(), now()
        self.state: State = "running"
        self.reason: str | None = None
        self.on_frame: list[Callable[[Frame], object]] = []
        """Each of these is given every window's frame, in turn."""
        self._settings_json = self.settings.model_dump(mode="json")
        self._telemetry = Telemetry(self.culture, settings.window_ms)
        self._stop = self.dish.total_windows
        self._with_culture = NO_PULSES
        self._tape: Tape | None = None
        self._copies_messages = bool(record)
        if record:
            self.record(Path(record))

    def step(self, message: Stimulate) -> Recording:
        """Run one window. A `Refusal` leaves it unused."""
        pulses = self.stimulate(message)
        return self.close_window(self.step_culture(pulses), pulses)

    def play(
        self,
        game: Game,
        windows: int | None = None,
        on_frame: Callable[[Frame], object] | None = None,
    ) -> None:
        """Play `game` for some `windows`, or to the session's end."""
        start, stop = self.dish.window, self._stop
        with ExitStack() as after:
            if self._tape:
                after.enter_context(signals.held())
            if on_frame:
                self.on_frame.insert(0, on_frame)
                after.callback(self.on_frame.remove, on_frame)
            # `step`, written out: calling it would add a twentieth to the time of a window.
            stimulate, step_culture, close = self.stimulate, self.step_culture, self.close_window
            for window in range(start, stop if windows is None else min(start + windows, stop)):
                pulses = stimulate(game.stimulate(window))
                game.observe(close(step_culture(pulses), pulses))

    def stimulate(self, message: Stimulate) -> Pulses:
        """Take the game's message for the window that is due, and return the culture's pulses."""
        dish = self.dish
        if self._copies_messages:
            message = as_sent(message)
        if not message.window == dish.window < self._stop:
            due = f"{dish.window} is due, not {message.window}"
            ended = f"the session ends after {self._stop}"
            raise Refusal("wrong_window", f"window: {due if dish.window < self._stop else ended}")
        self._with_culture = pulses = dish.stimulate(message)
        return pulses

    def close_window(self, spikes: Spikes, delivered: Pulses, lost: bool = False) -> Recording:
        """End the window, hand its frame on, and return what the game gets."""
        recording = self.dish.record(spikes, delivered, lost)
        self._with_culture = NO_PULSES
        if self.on_frame:
            frame = self._telemetry.add_to(self.dish.frame(recording))
            for take in self.on_frame:
                take(frame)
        return recording

    def open_window(self) -> OpenWindow | None:
        """Describe the pulses and the events that no frame holds yet."""
        sent, events = self._unrecorded(), list(self.dish.events)
        if not (sent.channel or events):
            return None
        return OpenWindow(window=self.dish.window, events=events, **asdict(sent))

    def _unrecorded(self) -> Pulses:
        return self._with_culture

    def document(self, **fields: Any) -> Document:
        """Describe the session as it stands."""
        whole = self.state == "running" and self.dish.window == self.dish.total_windows
        return self.dish.document(
            "finished" if whole else self.state,
            id=self.id,
            reason="finished" if whole else self.reason,
            created_at=self._created_at,
            settings=self._settings_json,
            open_window=self.open_window() if self.state in ENDED else None,
            **fields,
        )

    def saved_culture(self) -> bytes:
        """Return the file that holds this dish, and what it has learned."""
        return saving.dump(self.culture, self.settings.culture["kind"], self.tissue)

    def record(self, path: Path, saved: bytes | None = None) -> None:
        """Begin a recording, before the first window. `saved` is the culture it starts from."""
        self._tape = Tape(path, self.document, self.close, saved)
        self.on_frame.append(self._tape.write)
        atexit.register(self._abandon)

    def close(self, state: State = "finished", reason: str = "stopped") -> None:
        """End the session, and wait until any recording is whole. It is safe to repeat."""
        if self.state not in ENDED:
            whole = self.dish.window == self.dish.total_windows
            self.state, self.reason = ("finished", "finished") if whole else (state, reason)
        self._stop = self.dish.window
        if tape := self._tape:
            self._tape = None
            atexit.unregister(self._abandon)
            tape.close()

    def _abandon(self) -> None:
        self.close("interrupted", "the program ended before the session did")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return self.close()
        reason = str(error) if isinstance(error, DishloopError | signals.Stopped) else repr(error)
        return self.close("failed" if isinstance(error, Exception) else "interrupted", reason)


def _as_played(settings: Settings, culture: Culture) -> Settings:
    """Make the settings say what really runs, when the caller brings the game or the culture."""
    played: dict[str, Any] = {"game": "remote", "clock": "lockstep"}
    given = type(culture)
    if given is not CULTURES.class_of(settings.culture):
        played["culture"] = {"kind": f"{given.__module__}.{given.__qualname__}"}
    return settings.model_copy(update=played)
