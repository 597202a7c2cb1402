"""Games whose variables come in any code, on shuffled electrodes and motor regions."""

import math
import random

import numpy as np

from dishloop import Loop, Pulses, Stimulate
from dishloop.messages import NO_PULSES

STEPS = 960


def place(electrodes, hz=20):
    """One train, on the electrode that the value picks."""
    return electrodes, lambda value: [(min(int((value + 1) / 2 * electrodes), electrodes - 1), hz)]


def rate(*ends_hz):
    """A train on each electrode, whose rate runs from the first of its ends to the second."""
    return len(ends_hz), lambda value: [
        (n, low + (high - low) * (value + 1) / 2) for n, (low, high) in enumerate(ends_hz)
    ]


def tuned(electrodes, hz=30, width=1):
    """A train on each electrode, with overlapping tuning curves."""

    def trains(value):
        at = (value + 1) / 2 * electrodes - 0.5
        return [(n, hz * math.exp(-(((n - at) / width) ** 2) / 2)) for n in range(electrodes)]

    return electrodes, trains


class Shown:
    """One variable's trains of pulses."""

    def __init__(self, trains, electrodes, draw, window_ms, poisson, in_step):
        self.electrodes, self.window_ms = electrodes, window_ms
        self.draw = poisson and draw
        self.due = [0 if in_step else draw.random() for _ in trains(0)]
        # Worked out once, in steps far finer than any culture reads.
        self.cycles = [
            [(train, n, hz * window_ms / 1000) for train, (n, hz) in enumerate(trains(value))]
            for value in np.linspace(-1, 1, STEPS + 1).tolist()
        ]

    def add_pulses(self, value, pulses):
        step = 0 if value < -1 else STEPS if value > 1 else int((value + 1) * STEPS / 2)
        due = self.due
        for train, n, cycles in self.cycles[step]:
            if self.draw:
                if self.draw.random() < cycles:
                    pulses.append((due[train] * self.window_ms, self.electrodes[n]))
                continue
            due[train] -= cycles
            if due[train] < -1e-9:
                at_ms = max(due[train] + cycles, 0) / cycles * self.window_ms
                pulses.append((at_ms, self.electrodes[n]))
                due[train] += 1


class Coded:
    """Shows each of `values`, from −1 to 1 or None, in a code. Electrodes left over may tick."""

    regions = 2

    def __init__(self, settings, codes, ticks_hz=(), poisson=False, in_step=False, **rules):
        vars(self).update(rules)
        self.random, self.window_s = random.Random(settings.seed), settings.window_ms / 1000
        sensory = self.random.sample(settings.array.sensory, len(settings.array.sensory))
        motor = self.random.sample(settings.array.motor, self.regions)
        self.region_of = {channel: n for n, region in enumerate(motor) for channel in region}
        timing = (self.random, settings.window_ms, poisson, in_step)
        self.shown = [
            Shown(trains, [sensory.pop() for _ in range(electrodes)], *timing)
            for electrodes, trains in [*codes, *(rate((hz, hz)) for hz in ticks_hz)]
        ]
        self.ticking = [0] * len(ticks_hz)
        self.choice, self.move, self.held, self.age_s = None, 0, False, 0
        self.serve()

    def stimulate(self, window):
        if self.held:
            return Stimulate(window, NO_PULSES)
        self.age_s += self.window_s
        event, pulses = self.advance(), []
        for n, value in enumerate(self.values() + self.ticking):
            if value is not None:
                self.shown[n].add_pulses(value, pulses)
        if event:
            self.age_s = 0
            self.serve()
        if not pulses:
            return Stimulate(window, NO_PULSES, event)
        pulses.sort()
        return Stimulate(window, Pulses([c for _, c in pulses], [t for t, _ in pulses]), event)

    def observe(self, recording):
        counts = [0] * self.regions
        for channel in recording.spikes.channel:
            if channel in self.region_of:
                counts[self.region_of[channel]] += 1
        most = max(counts)
        self.choice = counts.index(most) if counts.count(most) == 1 else None
        self.move, self.held = 0 if self.choice is None else 2 * self.choice - 1, recording.hold


class Catch(Coded):
    """Something falls at a random place, and the code gives its offset from a basket."""

    fall_s, speed, reach, aim = 3, 1, 0.25, 0

    def serve(self):
        self.offset = self.random.uniform(-0.9, 0.9)

    def values(self):
        return [self.offset]

    def advance(self):
        self.offset = min(max(self.offset + self.move * self.speed * self.window_s, -1), 1)
        if self.age_s >= self.fall_s:
            return "hit" if abs(self.offset - self.aim) < self.reach else "miss"
        return None


class Distracted(Catch):
    """A second code shows something that wanders, and matters to nothing."""

    other = 0

    def values(self):
        if self.random.random() < self.window_s:
            self.other = self.random.uniform(-1, 1)
        return [self.offset, self.other]


class Meet(Coded):
    """The codes give where a target is, and where the player is."""

    fall_s, speed, reach, player, targets = 3, 1, 0.3, 0, (-0.75, -0.25, 0.25, 0.75)

    def serve(self):
        draw = self.random
        self.target = draw.choice(self.targets) if self.targets else draw.uniform(-0.9, 0.9)

    def values(self):
        return [self.target, self.player]

    def advance(self):
        self.player = min(max(self.player + self.move * self.speed * self.window_s, -1), 1)
        if self.age_s >= self.fall_s:
            return "hit" if abs(self.target - self.player) < self.reach else "miss"
        return None


class Recall(Coded):
    """A cue, a delay, and a signal to answer with the cue's region. Either may be a silent one."""

    cue_s, delay_s, answer_s, cues, delay_ticks, signal = 0.5, 1, 1, 2, False, True

    def serve(self):
        self.cue, self.votes = self.random.randrange(self.cues), [0] * self.regions

    def values(self):
        if self.age_s < self.cue_s:
            return [(2 * self.cue + 1) / self.cues - 1, None, None]
        if self.age_s < self.cue_s + self.delay_s:
            return [None, 0 if self.delay_ticks else None, None]
        return [None, None, 0 if self.signal else None]

    def advance(self):
        if self.age_s > self.cue_s + self.delay_s and self.choice is not None:
            self.votes[self.choice] += 1
        if self.age_s < self.cue_s + self.delay_s + self.answer_s:
            return None
        right = self.votes.pop(self.cue % self.regions)
        return "hit" if right > max(self.votes) else "miss"


class Pole(Coded):
    """A push changes a pole's speed, and not its angle. To hold it for 3 s is a hit."""

    gravity, push, angle, speed = 1.5, 2.5, 1, 0

    def serve(self):
        if abs(self.angle) >= 1:
            self.angle, self.speed = self.random.uniform(-0.3, 0.3), 0

    def values(self):
        return [self.angle, self.speed]

    def advance(self):
        self.speed += (self.gravity * self.angle + self.push * self.move) * self.window_s
        self.angle += self.speed * self.window_s
        return "miss" if abs(self.angle) >= 1 else "hit" if self.age_s >= 3 else None


class Drift(Catch):
    """As `Catch`, in a wind that changes with each trial, and with the basket off centre."""

    fall_s, speed, reach, aim = 2.5, 1.2, 0.27, 0.15

    def serve(self):
        super().serve()
        self.wind = self.random.uniform(-0.2, 0.2)

    def advance(self):
        self.offset += self.wind * self.window_s
        return super().advance()


class Ferry(Meet):
    """As `Meet`, but quicker, and the player starts each trial anywhere."""

    fall_s, speed = 2.5, 1.4

    def serve(self):
        super().serve()
        self.player = self.random.uniform(-1, 1)


class Gusty(Pole):
    """As `Pole`, but heavier, and in gusts."""

    gravity, push = 2, 3.5

    def advance(self):
        self.speed += self.random.gauss(0, 0.3 * self.window_s**0.5)
        return super().advance()


def play(game, electrodes, codes, settings, feedback=(), **options):
    """Play a session, in which noise is no stronger than the game's pulses. Return its loop."""
    array = {"sensory_count": electrodes, "motor_count": options.get("regions", game.regions)}
    feedback = {"noise_amplitude": 75, **dict(feedback)}
    loop = Loop({"array": array, "feedback": feedback} | settings)
    loop.play(player := game(loop.settings, codes, **options))
    return loop, player
