"""From pulses to states. Amplitudes are never read, and neither is the electrodes' order."""

import math
from bisect import bisect
from collections.abc import Sequence

import numpy as np
from pydantic import Field

from dishloop.cultures.base import Arrays, Electrodes, PlasticSettings, checked
from dishloop.cultures.surprise import PACE_EDGES_MS, RATIO_EDGES, Expectations, Step
from dishloop.messages import Pulses

SILENCE, BURST, NOISE = range(3)
GIVEN_STATES = ("silence", "burst", "noise")

Pattern = tuple[int, ...]

# Pulses this close together are one volley.
VOLLEY_MS = 1.0
# A rig may deliver a part of a burst's volley this late.
ECHO_MS = 8.0
# Even what passes for noise counts a little, so that a strange game becomes familiar in the end.
NOISE_WEIGHT = 0.02
LONGEST_DOUBT = 40
# Doubt that ends in silence passes for noise on this share of the usual evidence, from this many
# volleys.
BEFORE_SILENCE, SHORTEST_NOISE = 0.2, 4
REMEMBERED_PATTERNS = 4096


class SenseSettings(PlasticSettings):
    """What a culture assumes of its pulses."""

    burst_share: float = Field(0.9, gt=0, le=1)
    """A volley on this share of the sensory electrodes, or more, is a burst."""
    noise_nats: float = Field(9, gt=0, le=100)
    """Pulses are noise once they are this much likelier at random than by what it expects."""
    silence_ms: float = Field(2000, gt=0, le=600_000)
    """This long without a pulse is silence."""
    max_states: int = Field(128, ge=1, le=256)
    """How many patterns of electrodes it can tell apart. Further ones join the nearest."""


class Senses:
    """Gives each pattern of electrodes a state, and tells bursts and noise from the rest.

    Noise is found by a cumulative-sum test, so it is known only some pulses after it began. Until
    the test ends one way or the other, `doubted` holds the steps in question.
    """

    def __init__(self, settings: SenseSettings, electrodes: Electrodes) -> None:
        sites = len(electrodes.sensory)
        self.state = SILENCE
        self.trusted = SILENCE
        """The last state that was not in doubt, leaving out the burst or noise under way."""
        self.doubted: list[Step] = []
        self.count = len(GIVEN_STATES)
        """How many states there are so far. They are numbered as they were met."""
        self.order = list(range(self.count))
        """For display: the states sorted by their electrodes' numbers."""
        self.labels = list(GIVEN_STATES)
        """The name of each state in `order`."""
        self._patterns: list[Pattern] = []
        self.expectations = Expectations(sites, settings.plastic)
        for _ in GIVEN_STATES:
            self.expectations.add_state()
        self._states: dict[Pattern, int] = {}
        self._met: set[Pattern] = set()
        self._positions_um = electrodes.positions_um
        self._max_states = settings.max_states
        self._burst_size = max(2, math.ceil(settings.burst_share * sites))
        self._wide = max(4, sites / 4)
        self._proof = math.exp(settings.noise_nats)
        self._odds = 1.0
        self._noisy = False
        self._last, self._last_ms, self._interval_ms = SILENCE, -math.inf, math.inf

    def feel(self, pulses: Pulses, start_ms: float) -> None:
        """Take a window's pulses, which are in time order."""
        channel, at_ms = pulses.channel, pulses.at_ms
        if len(channel) == 1:
            self._take((channel[0],), start_ms + at_ms[0])
            return
        first = 0
        for end in range(1, len(channel) + 1):
            if end == len(channel) or at_ms[end] - at_ms[end - 1] > VOLLEY_MS:
                self._take(tuple(sorted(set(channel[first:end]))), start_ms + at_ms[first])
                first = end

    def fall_silent(self) -> bool:
        """Enter silence. Return whether the doubtful pulses that led to it now count as noise."""
        was_noise = len(self.doubted) >= SHORTEST_NOISE and self._odds > self._proof**BEFORE_SILENCE
        self._settle(NOISE_WEIGHT if was_noise else 1.0)
        self._noisy = False
        self.state = self.trusted = self._last = SILENCE
        return was_noise

    def save(self) -> Arrays:
        patterns = np.zeros((len(self._patterns), len(self._positions_um)), bool)
        for row, pattern in zip(patterns, self._patterns, strict=True):
            row[list(pattern)] = True
        return {"patterns": patterns} | self.expectations.save()

    def restore(self, arrays: Arrays) -> None:
        """Give senses that have felt nothing yet what `save` gave."""
        shape = (min(len(arrays["patterns"]), self._max_states), len(self._positions_um))
        for row in checked(arrays, "patterns", shape, high=1):
            if not row.any():
                raise ValueError("each of patterns needs an electrode")
            self._name(tuple(np.flatnonzero(row).tolist()))
        self.expectations.restore(arrays)

    def _name(self, pattern: Pattern) -> int:
        """Give a pattern a state of its own."""
        self._states[pattern] = state = self.count
        self.count += 1
        place = len(GIVEN_STATES) + sum(known < pattern for known in self._patterns)
        label = "+".join(map(str, pattern)) if len(pattern) < 4 else f"{pattern[0]}… #{state}"
        # New lists, because telemetry that was handed out holds the old ones.
        self.order = [*self.order[:place], state, *self.order[place:]]
        self.labels = [*self.labels[:place], label, *self.labels[place:]]
        self._patterns.append(pattern)
        self.expectations.add_state()
        return state

    def _take(self, pattern: Pattern, time_ms: float) -> None:
        before, interval_ms = self._last, time_ms - self._last_ms
        if before == BURST and interval_ms < ECHO_MS:
            return
        state = self._states.get(pattern) or self._recognise(pattern)
        self._last, self._last_ms = state, time_ms
        if state <= NOISE:
            self._take_feedback(before, state)
            return
        if before <= NOISE or interval_ms <= 0:
            self._interval_ms = 0.0
            if not self._noisy:
                self.state = self.trusted = state
            return
        ratio = bisect(RATIO_EDGES, interval_ms / (self._interval_ms or interval_ms))
        pace = bisect(PACE_EDGES_MS, interval_ms)
        self._interval_ms = interval_ms
        odds = self._odds * self.expectations.odds_of_noise(before, state, ratio, pace)
        if odds <= 1 or len(self.doubted) >= LONGEST_DOUBT:
            if self.doubted:
                self._settle(1.0)
            self.expectations.count(before, state, ratio, pace)
            self.state = self.trusted = state
            self._odds, self._noisy = 1.0, False
        elif self._noisy or odds >= self._proof:
            self.doubted.append((before, state, ratio, pace))
            self._settle(NOISE_WEIGHT)
            self.state, self._odds, self._noisy = NOISE, min(odds, self._proof), True
        else:
            self.doubted.append((before, state, ratio, pace))
            self.state, self._odds = state, odds

    def _take_feedback(self, before: int, state: int) -> None:
        if self._noisy and (state == NOISE or before != BURST):
            return  # Noise may touch every electrode once, by chance.
        if state == BURST and self.doubted:
            self.trusted = self.state
        self._settle(1.0)
        self.state, self._noisy = state, False

    def _settle(self, weight: float) -> None:
        for step in self.doubted:
            self.expectations.count(*step, weight)
        self.doubted.clear()
        self._odds = 1.0

    def _recognise(self, pattern: Pattern) -> int:
        """Find the state of a pattern that has none yet."""
        # An electrode that the game has just pulsed may have to sit out a burst's first volley.
        last = self._patterns[self._last - len(GIVEN_STATES)] if self._last > NOISE else ()
        excused = len(last) if len(last) < len(pattern) and set(last).isdisjoint(pattern) else 0
        if self._last == BURST:
            excused = len(pattern) - 1  # Most of the electrodes are enough to keep a burst going.
        if len(pattern) + excused >= self._burst_size:
            return BURST
        if len(pattern) >= self._wide and pattern not in self._met:
            # Random volleys this wide hardly ever repeat, and a game's do.
            if len(self._met) >= REMEMBERED_PATTERNS:
                self._met.clear()
            self._met.add(pattern)
            return NOISE
        if self._noisy and len(pattern) > 1:
            return NOISE
        if len(self._patterns) < self._max_states:
            return self._name(pattern)
        centre = self._centre(pattern)
        state = self._states[min(self._patterns, key=lambda p: math.dist(self._centre(p), centre))]
        if len(self._states) < REMEMBERED_PATTERNS:
            self._states[pattern] = state
        return state

    def _centre(self, pattern: Pattern) -> Sequence[float]:
        places = [self._positions_um[channel] for channel in pattern]
        return [sum(axis) / len(places) for axis in zip(*places, strict=True)]
