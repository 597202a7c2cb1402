"""A driver for a rig of your own. Put your vendor's calls in place of `Amplifier`.

dishloop device check examples/own_rig.py:MyRig --stimulate
dishloop device run examples/own_rig.py:MyRig URL
"""

import random
import time

from dishloop_clients.devices import Declaration, Pulses, Rig, Setup, Spikes, Window


class Amplifier:
    """Stands in for a vendor's library: 64 electrodes, which between them fire at 200 Hz."""

    source = "simulation"  # With your own amplifier, and cells on it, the source is "tissue".

    def __init__(self, phase_us: int, negative_first: bool) -> None:
        self.waveform = (phase_us, negative_first)
        self.pulses_fired = 0
        self._random = random.Random(0)
        self._next_spike_s = self.seconds()

    @staticmethod
    def seconds() -> float:
        return time.monotonic()

    def fire(self, electrode: int, millivolts: float) -> None:
        self.pulses_fired += 1

    def take_spikes(self, until_s: float) -> list[tuple[int, float]]:
        spikes = []
        while self._next_spike_s < until_s:
            spikes.append((self._random.randrange(64), self._next_spike_s))
            self._next_spike_s += self._random.expovariate(200)
        return spikes


class MyRig(Rig):
    declaration = Declaration(
        name="my rig", channels=64, unit="mV", max_amplitude=150, source=Amplifier.source
    )

    def open(self, setup: Setup) -> None:
        waveform = setup.waveform
        self.amplifier = Amplifier(waveform.phase_us, waveform.polarity == "negative-first")

    def now_ms(self) -> float:
        return self.amplifier.seconds() * 1000

    def deliver(self, pulses: Pulses) -> None:
        for channel, amplitude in zip(pulses.channel, pulses.amplitude, strict=True):
            self.amplifier.fire(channel, amplitude)

    def spikes(self, window: Window) -> Spikes:
        found = self.amplifier.take_spikes(until_s=window.end_ms / 1000)
        return window.select((channel, time_s * 1000) for channel, time_s in found)
