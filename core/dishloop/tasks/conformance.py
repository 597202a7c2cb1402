"""The check that a task keeps to the protocol. `dishloop tasks check` runs it."""

import sys
import time
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

import msgspec
import numpy as np

from dishloop import plugins
from dishloop._support.findings import Finding, attempt
from dishloop.errors import DishloopError
from dishloop.mea.array import Array
from dishloop.mea.decoding import DecoderSettings
from dishloop.mea.feedback import Condition, Feedback, FeedbackSettings
from dishloop.mea.layout import Layout
from dishloop.mea.pulses import check_columns, in_order
from dishloop.mea.safety import Guard, Limits, Waveform
from dishloop.messages import NO_PULSES, NO_SPIKES, Recording, Spikes, Stimulate
from dishloop.session.phases import PhaseCursor, Span
from dishloop.session.scores import ScoreSummaries
from dishloop.tasks.building import TASKS, build, needs_of, settings_for

WINDOWS, WINDOW_MS, AMPLITUDE = 6000, 10.0, 75.0
BRIEF_FEEDBACK = FeedbackSettings(noise_ms=300, rest_ms=200)
MOTOR_HZ, OTHER_HZ = 30, 1


def check_task(task: str | type, settings: Mapping[str, Any] | None = None) -> list[Finding]:
    """Try a task, given by name or as a class, and return a finding for each check."""
    return list(_Trial(task, settings or {}).findings())


class _Trial:
    def __init__(self, task: str | type, given: Mapping[str, Any]) -> None:
        self._class = TASKS.find(task) if isinstance(task, str) else task
        self._given = given

    def findings(self) -> Iterator[Finding]:
        yield (first := attempt("settings and needs", self._check_settings))
        if not first.passed:
            return
        yield attempt("messages with random spikes", self._check_messages, {})
        yield attempt("messages with no spikes", self._check_messages, {"silent": True})
        yield attempt("messages on a shuffled array", self._check_messages, {"shuffled": True})
        for condition in ("silent", "rest"):
            how = {"condition": condition, "feedback_settings": FeedbackSettings()}
            yield attempt(f"messages under {condition}, with long holds", self._check_messages, how)
        yield attempt("one seed, one result", self._check_seed)
        yield attempt("real time", self._check_speed)
        if self._needs.feedback == "own":
            yield attempt("its own feedback", self._check_feedback)

    def _check_settings(self) -> str:
        count = plugins.check_settings(self._class, self._given)
        self._settings = settings_for(self._class, self._given, {})
        self._needs = needs_of(self._class, self._settings)
        self._given_by = "game" if self._needs.feedback in ("own", "none") else "dish"
        self._array = array = Array.parse({"channels": 1024} | self._needs.array_defaults())
        self._needs.check("it", array, Guard(array, Limits(), Waveform()), self._given_by)
        return f"{count} settings, {len(array.sensory)} electrodes, {len(array.motor)} regions"

    def _check_messages(self, how: Mapping[str, Any]) -> str:
        messages = self._play(**how)
        pulses = sum(len(message.pulses.channel) for message in messages)
        events = sum(message.event is not None for message in messages)
        names = sorted({name for message in messages for name in message.scores or ()})
        # A score may take longer to come than this check plays, so only a near miss is a fault.
        score = getattr(self._class, "score", None) or ""
        if score not in names and (near := get_close_matches(score, names, cutoff=0.8)):
            raise DishloopError(f"`score` is {score!r}, but its messages have {near[0]!r}")
        return f"{pulses:,} pulses, {events} events, scores: {', '.join(names) or 'none'}"

    def _check_seed(self) -> str:
        if self._play() != self._play():
            raise DishloopError("two runs differ: draw only from `rng`, and share no state")
        return "two runs agree"

    def _check_speed(self) -> str:
        start_s = time.process_time()
        self._play(silent=True)
        window_ms = (time.process_time() - start_s) * 1000 / WINDOWS
        if window_ms > WINDOW_MS:
            raise DishloopError(f"a {WINDOW_MS:g} ms window takes {window_ms:.0f} ms")
        return f"a {WINDOW_MS:g} ms window takes {window_ms:.3f} ms, with this check"

    def _check_feedback(self) -> str:
        given = self._play()
        if not any(message.event for message in given):
            return "not tried, as no hit or miss came"
        if given == self._play(condition="no-feedback"):
            raise DishloopError(
                "it is the same under no-feedback, which is then no control: give it only if "
                '`layout.condition` is "stimulus"'
            )
        return "it stops under no-feedback"

    def _play(
        self,
        silent: bool = False,
        shuffled: bool = False,
        condition: Condition = "stimulus",
        feedback_settings: FeedbackSettings = BRIEF_FEEDBACK,
    ) -> list[Stimulate]:
        """Hold the task's messages to the dish's rules, and answer them with made-up spikes."""
        rng = np.random.default_rng(0)
        array = _shuffled(self._array, rng) if shuffled else self._array
        layout = partial(Layout, array, WINDOW_MS, AMPLITUDE, DecoderSettings())
        cursor = PhaseCursor([Span(0, sys.maxsize, condition, False, 0)])
        task = build(self._class, lambda _: self._settings, cursor, layout, rng.spawn(1)[0])
        guard, scores = Guard(array, Limits(), Waveform()), ScoreSummaries(WINDOWS)
        chosen = feedback_settings.model_copy(update={"given_by": self._given_by})
        feedback, messages = Feedback(chosen, array.sensory, WINDOW_MS, rng), []
        for window, spikes in enumerate(_spikes(array, silent, rng)):
            messages.append(message := task.stimulate(window))
            if message.window != window:
                raise DishloopError(f"its message for window {window} says {message.window}")
            check_columns("pulses", message.pulses, array.channels, WINDOW_MS)
            guard.require(pulses := in_order(message.pulses, AMPLITUDE), window * WINDOW_MS)
            scores.check(message.scores or {})
            scores.add(message.scores or {}, window)
            if message.event:
                feedback.check_event(window)
                feedback.start(message.event, condition, window)
            if (busy := window < feedback.until) or condition == "rest":
                pulses = feedback.pulses.get(window, NO_PULSES)
            kind, hold = feedback.kind(window) if busy else None, window + 1 < feedback.hold_until
            before = msgspec.json.encode(recording := Recording(window, spikes, pulses, kind, hold))
            task.observe(recording)
            if msgspec.json.encode(recording) != before:
                raise DishloopError("`observe` changes its recording, which is also stored")
        return messages


def _shuffled(array: Array, rng: np.random.Generator) -> Array:
    moved = rng.permutation(array.channels)
    roles = {key: moved[getattr(array, key)].tolist() for key in ("sensory", "stimulable")}
    motor = [moved[region].tolist() for region in array.motor]
    return Array.parse({"channels": array.channels, "motor": motor, **roles})


def _spikes(array: Array, silent: bool, rng: np.random.Generator) -> Iterator[Spikes]:
    """Give each window's spikes. The first electrode of each motor region is the busiest."""
    rates_hz = np.full(array.channels, float(OTHER_HZ))
    rates_hz[[region[0] for region in array.motor]] = MOTOR_HZ
    for _ in range(WINDOWS):
        if silent:
            yield NO_SPIKES
        else:
            channels = np.flatnonzero(rng.random(array.channels) < rates_hz * WINDOW_MS / 1000)
            yield Spikes(channels.tolist(), np.sort(rng.random(len(channels)) * WINDOW_MS).tolist())
