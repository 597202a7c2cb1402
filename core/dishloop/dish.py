"""The dish: what stands between a game and a culture. It does no I/O and keeps no wall time."""

from collections.abc import Callable, Sequence
from typing import Any

from dishloop.config import Settings
from dishloop.mea.feedback import Feedback
from dishloop.mea.pulses import check_columns, in_order
from dishloop.messages import (
    NO_PULSES,
    Event,
    Frame,
    Json,
    Pulses,
    Recording,
    Scores,
    Spikes,
    Stimulate,
)
from dishloop.session.document import Document, State, Timing
from dishloop.session.metrics import Scoreboard
from dishloop.session.scores import ScoreSummaries


class Dish:
    """In each window: `stimulate`, give the culture what that returns, and `record` its spikes.

    `now_ms` is the time by which the rate limits count. It defaults to the window's start.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.window = 0
        """The window under way, which is also how many are done."""
        self.total_windows = settings.total_windows
        self.scoreboard = Scoreboard(self.total_windows, settings.window_ms)
        self._summaries = ScoreSummaries(self.total_windows, settings.main_score)
        self._scores: Sequence[Scores] = ()
        self._scored_in = -1
        self.events: Sequence[Event] = ()
        """The hits and misses that have come in the window under way."""
        self.on_outcome: Callable[[int, Event | None, Scores | None], object] | None = None
        """It is given the window of each message that has an event or scores, and those."""
        self.stale_pulses = self.replaced_pulses = 0
        self._window_ms = settings.window_ms
        self._channels = settings.array.channels
        self._amplitude = settings.code.amplitude
        self._cursor = settings.phase_cursor()
        self._feedback = Feedback(
            settings.feedback, settings.array.sensory, settings.window_ms, settings.rng("feedback")
        )
        # A game is refused only for what it asked. If feedback or lateness then crowds its
        # pulses, which is not its fault, the second guard withholds the ones that are too close.
        self._asked, self._delivered = settings.guard(), settings.guard()
        self._scene: Json | None = None

    def stimulate(
        self, message: Stimulate, now_ms: float | None = None, stale: bool = False
    ) -> Pulses:
        """Take a game's message, and return the pulses to send.

        Raises `Refusal`, and then has changed nothing. A `stale` message sends nothing, but its
        event counts, and `give_feedback` has what that brings.
        """
        pulses, feedback = message.pulses, self._feedback
        if has_outcome := message.event or message.scores:
            self._check_outcome(message)
        if pulses.channel or pulses.at_ms or pulses.amplitude:
            check_columns("pulses", pulses, self._channels, self._window_ms)
            pulses = in_order(pulses, self._amplitude)
            self._asked.require(pulses, message.window * self._window_ms)
        self._scene = message.scene
        if has_outcome:
            self._take_outcome(message)
        if not pulses.channel:
            due = self.window in feedback.pulses and not stale
            return self.give_feedback(now_ms) if due else NO_PULSES
        if stale:
            self.stale_pulses += len(pulses.channel)
            return NO_PULSES
        if self.window < feedback.until or self._cursor.condition == "rest":
            self.replaced_pulses += len(pulses.channel)
            return self.give_feedback(now_ms)
        return self._send(pulses, now_ms)

    def _check_outcome(self, message: Stimulate) -> None:
        if message.event:
            self._feedback.check_event(message.window)
        if message.scores:
            self._summaries.check(message.scores)

    def _take_outcome(self, message: Stimulate) -> None:
        if self.on_outcome:
            self.on_outcome(self.window, message.event, message.scores)
        if scores := message.scores:
            earlier = self._scores if self._scored_in == self.window else ()
            self._scores, self._scored_in = (*earlier, scores), self.window
            self._summaries.add(scores, self.window)
        if event := message.event:
            self.events = (*self.events, event)
            self.scoreboard.add(event, self.window)
            # A late event, sent before the game heard of a hold, counts but leaves the noise alone.
            if self.window >= self._feedback.hold_until:
                self._feedback.start(event, self._cursor.condition, self.window)

    def give_feedback(self, now_ms: float | None = None, stale: bool = False) -> Pulses:
        """Return this window's feedback, if not yet sent. In real time it waits for no game."""
        if (pulses := self._feedback.pulses.pop(self.window, None)) is None:
            return NO_PULSES
        if stale:
            self.stale_pulses += len(pulses.channel)
            return NO_PULSES
        return self._send(pulses, now_ms)

    @property
    def in_feedback(self) -> bool:
        return self.window < self._feedback.until

    def _send(self, pulses: Pulses, now_ms: float | None) -> Pulses:
        """The one way out of the dish."""
        start_ms = self.window * self._window_ms if now_ms is None else now_ms
        return self._delivered.thin(pulses, start_ms)

    def record(self, spikes: Spikes, delivered: Pulses, lost: bool = False) -> Recording:
        """Close the window."""
        window, feedback = self.window, self._feedback
        self.window = following = window + 1
        kind = feedback.kind(window) if window < feedback.until else None
        hold = following < feedback.hold_until
        if following >= self._cursor.next_change:
            self._cursor.enter(following)
            # A task that a phase restarts knows nothing of the pulses just before.
            self._asked = self.settings.guard()
            if self._cursor.condition == "rest":
                feedback.mute()
        self._closed_events, self._closed_scene = self.events, self._scene
        self.events, self._scene = (), None
        return Recording(window, spikes, delivered, kind, hold, lost)

    def frame(self, recording: Recording) -> Frame:
        """Add the game's side to the recording that was just made."""
        return Frame(
            recording.window,
            recording.spikes,
            recording.delivered,
            recording.feedback,
            recording.hold,
            recording.lost,
            self._closed_events,
            self._closed_scene,
            scores=self._scores if self._scored_in == recording.window else (),
        )

    def document(
        self,
        state: State,
        timing: Timing | None = None,
        settings: Json | None = None,
        **fields: Any,
    ) -> Document:
        timing = timing or Timing()
        timing.stale_pulses, timing.replaced_pulses = self.stale_pulses, self.replaced_pulses
        timing.withheld_pulses = self._delivered.withheld
        return Document(
            state=state,
            windows=self.window,
            total_windows=self.total_windows,
            metrics=self.scoreboard.metrics(),
            curve=self.scoreboard.curve(),
            scores=self._summaries.scores(),
            timing=timing,
            settings=settings or self.settings.model_dump(mode="json"),
            **fields,
        )
