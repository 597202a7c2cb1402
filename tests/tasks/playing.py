"""What the tests of tasks share."""

from dishloop import Loop, Settings, Spikes
from dishloop.messages import NO_SPIKES


def play(settings, culture=None, **more):
    """Return a session's frames and its document."""
    loop, frames = (
        Loop(Settings.parse({"culture": "parked", "seed": 1} | settings | more), culture),
        [],
    )
    loop.play(loop.settings.make_task(), on_frame=frames.append)
    return frames, loop.document()


def pulses_of(frames, window_ms=10):
    """List each delivered pulse as (time in ms, channel, amplitude)."""
    return [
        (frame.window * window_ms + at_ms, channel, amplitude)
        for frame in frames
        for channel, at_ms, amplitude in zip(
            frame.delivered.channel, frame.delivered.at_ms, frame.delivered.amplitude, strict=True
        )
    ]


def values_of(frames, name):
    return [scores[name] for frame in frames for scores in frame.scores if name in scores]


class Firing:
    """Fires one channel in the middle of every window."""

    def __init__(self, channel):
        self.spikes = Spikes([channel], [5.0])

    def step(self, pulses):
        return self.spikes


class Answering:
    """Answers pulses after a delay. `channels(count, channel, amplitude)` says on which."""

    def __init__(self, delay_ms, channels):
        self.delay_ms, self.channels = delay_ms, channels
        self.window = self.count = 0
        self.due = {}

    def step(self, pulses):
        for channel, at_ms, size in zip(
            pulses.channel, pulses.at_ms, pulses.amplitude, strict=True
        ):
            self.count += 1
            later, at_ms = divmod(at_ms + self.delay_ms, 10)
            fired = self.channels(self.count, channel, size)
            self.due[self.window + later] = Spikes(fired, [at_ms] * len(fired))
        self.window += 1
        return self.due.pop(self.window - 1, NO_SPIKES)
