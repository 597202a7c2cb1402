"""Telling bursts and noise from a game's pulses, by their pattern alone."""

import math
from typing import Any, Self

from pydantic import Field

from dishloop.cultures.base import Arrays, Electrodes, PlasticSettings
from dishloop.cultures.senses.description import Description
from dishloop.cultures.senses.patterns import PatternReader
from dishloop.cultures.senses.reader import BURST, NOISE, SILENCE, VOLLEY_MS, Pattern, Reader
from dishloop.cultures.senses.variables import VariableReader
from dishloop.messages import Pulses

# A rig may deliver a part of a burst's volley this late.
ECHO_MS = 8.0
# Even what passes for noise counts a little, so that a strange game becomes familiar in the end.
NOISE_WEIGHT = 0.02
LONGEST_DOUBT = 40
# Doubt that ends in silence passes for noise on this share of the usual evidence, from this many
# volleys.
BEFORE_SILENCE, SHORTEST_NOISE = 0.2, 4
# Where the game too pulses all electrodes at once, a burst has two volleys in quick turn. It has
# this many if the game or noise could give two.
QUICK_MS, QUICK_VOLLEYS = 13, 4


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

    def burst_size(self, electrodes: Electrodes) -> int:
        return math.ceil(self.burst_share * len(electrodes.sensory))


class Senses:
    """Reads states by a description of the code, and tells bursts and noise from them.

    Noise is found by a cumulative-sum test, so it is known only some pulses after it began. Until
    the test ends one way or the other, `doubted` holds the steps in question.
    """

    def __init__(
        self,
        settings: SenseSettings,
        electrodes: Electrodes,
        description: Description = Description(),  # noqa: B008
    ) -> None:
        self.description, self._electrodes = description, electrodes
        self.reader: Reader = (
            PatternReader(electrodes, settings.max_states, settings.plastic)
            if description.simplest
            else VariableReader(description, electrodes, settings.max_states, settings.plastic)
        )
        self.state = SILENCE
        self.trusted = SILENCE
        """The last state that was not in doubt, leaving out the burst or noise under way."""
        self.doubted: list[Any] = []
        self._burst_size, self._burst_volleys = settings.burst_size(electrodes), QUICK_VOLLEYS
        if not description.fills_volleys:
            self._burst_size, self._burst_volleys = max(2, self._burst_size), 1
        elif description.regular and self._burst_size > 1:
            self._burst_volleys = 2
        self._proof = math.exp(settings.noise_nats)
        self._odds = 1.0
        self._noisy = False
        self._last, self._last_ms = SILENCE, -math.inf
        self._last_pattern: Pattern = ()
        self._quick_volleys, self._full_ms = 0, -math.inf

    @classmethod
    def restored(cls, settings: SenseSettings, electrodes: Electrodes, arrays: Arrays) -> Self:
        senses = cls(settings, electrodes, Description.restored(arrays, electrodes))
        senses.reader.restore(arrays)
        return senses

    def feel(self, pulses: Pulses, start_ms: float) -> None:
        """Take a window's pulses, which are in time order."""
        channel, at_ms = pulses.channel, pulses.at_ms
        if len(channel) == 1:
            self._take((channel[0],), start_ms + at_ms[0])
            return
        first = 0
        for end in range(1, len(channel) + 1):
            if end == len(channel) or at_ms[end] - at_ms[end - 1] > VOLLEY_MS:
                lone = end - first == 1
                pattern = (channel[first],) if lone else tuple(sorted(set(channel[first:end])))
                self._take(pattern, start_ms + at_ms[first])
                first = end

    def fall_silent(self) -> bool:
        """Enter silence. Return whether the doubtful pulses that led to it now count as noise."""
        was_noise = len(self.doubted) >= SHORTEST_NOISE and self._odds > self._proof**BEFORE_SILENCE
        self._settle(NOISE_WEIGHT if was_noise else 1.0)
        self._noisy = False
        self.reader.interrupt()
        self.state = self.trusted = self._last = SILENCE
        return was_noise

    def save(self) -> Arrays:
        return self.description.save(self._electrodes) | self.reader.save()

    def _take(self, pattern: Pattern, time_ms: float) -> None:
        before, interval_ms, reader = self._last, time_ms - self._last_ms, self.reader
        if before == BURST and interval_ms < ECHO_MS:
            return
        state = reader.known.get(pattern) or self._recognise(pattern, time_ms)
        if state is None:
            return
        self._last, self._last_ms, self._last_pattern = state, time_ms, pattern
        if state <= NOISE:
            self._take_feedback(before, state)
            return
        odds, step = reader.weigh(before, state, interval_ms)
        odds *= self._odds
        if step is None:
            if not self._noisy:
                self.state = self.trusted = state
        elif odds <= 1 or len(self.doubted) >= LONGEST_DOUBT:
            if self.doubted:
                self._settle(1.0)
            reader.learn(step, 1.0)
            self.state = self.trusted = state
            self._odds, self._noisy = 1.0, False
        elif self._noisy or odds >= self._proof:
            self.doubted.append(step)
            self._settle(NOISE_WEIGHT)
            self.state, self._odds, self._noisy = NOISE, min(odds, self._proof), True
        else:
            self.doubted.append(step)
            self.state, self._odds = state, odds

    def _take_feedback(self, before: int, state: int) -> None:
        if self._noisy and (state == NOISE or before != BURST):
            return  # Noise may touch every electrode once, by chance.
        if state == BURST and self.doubted:
            self.trusted = self.state
        self._settle(1.0)
        self.reader.interrupt()
        self.state, self._noisy = state, False

    def _settle(self, weight: float) -> None:
        for step in self.doubted:
            self.reader.learn(step, weight)
        self.doubted.clear()
        self._odds = 1.0

    def _recognise(self, pattern: Pattern, time_ms: float) -> int | None:
        """Find the state of a volley that does not settle it alone, or None to pass it over."""
        if 2 * len(pattern) > self._burst_size and self._fills(pattern):
            quick = time_ms - self._full_ms <= QUICK_MS
            self._quick_volleys, self._full_ms = quick * self._quick_volleys + 1, time_ms
            if self._quick_volleys >= self._burst_volleys:
                return BURST
            if quick:
                return None
        return self.reader.read(pattern, time_ms, self._last, self._noisy)

    def _fills(self, pattern: Pattern) -> bool:
        # An electrode that the game has just pulsed may have to sit out a burst's first volley.
        last = self._last_pattern if self._last > NOISE else ()
        excused = len(last) if len(last) < len(pattern) and set(last).isdisjoint(pattern) else 0
        if self._last == BURST:
            excused = len(pattern) - 1  # Most of the electrodes are enough to keep a burst going.
        return len(pattern) + excused >= self._burst_size
