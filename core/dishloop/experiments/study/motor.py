"""How the motor regions fire after pulses, by which a report tells one confound from another."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from dishloop.messages import Pulses, Spikes

SAMPLE_MS = 20_000
# Few synaptic responses come this soon after blanking ends, and what is left of an artefact does.
PROMPT_MS = 2


class MotorFiring(NamedTuple):
    """The motor spikes that a decoder would count, in a sample of a session."""

    rate_hz: float
    prompt: float
    """The share of them that came just after blanking."""
    steering: float
    """How much their region depends on the electrode last pulsed: (χ² − its mean) / spikes."""


def samples(stretches: Sequence[tuple[int, int]], window_ms: float) -> list[tuple[int, int]]:
    """Choose a few windows from the start of the first stretch, and from the end of the last."""
    (start, first_stop), (last_start, stop) = stretches[0], stretches[-1]
    size = min(round(SAMPLE_MS / window_ms), (first_stop - start) // 8, (stop - last_start) // 8)
    return [(start, start + size), (stop - size, stop)] if size else []


def measure(windows: Iterable[tuple[Pulses, Spikes]], settings: Mapping[str, Any]) -> MotorFiring:
    """Measure consecutive windows. The sample must not be empty."""
    motor, blank_ms = settings["array"]["motor"], settings["decoder"]["blank_ms"]
    regions = {channel: number for number, region in enumerate(motor) for channel in region}
    counts: Counter[tuple[int, int]] = Counter()
    times_ms, sites, start_ms, prompt = [-math.inf], [-1], 0.0, 0
    for pulses, spikes in windows:
        if pulses.channel:
            for at_ms, channel in sorted(zip(pulses.at_ms, pulses.channel, strict=True)):
                times_ms.append(start_ms + at_ms)
                sites.append(channel)
        for place, channel in enumerate(spikes.channel):
            if channel in regions:
                last = bisect_right(times_ms, time_ms := start_ms + spikes.at_ms[place]) - 1
                if (latency_ms := time_ms - times_ms[last]) >= blank_ms:
                    counts[sites[last], regions[channel]] += 1
                    prompt += latency_ms <= max(blank_ms, PROMPT_MS) + PROMPT_MS
        start_ms += settings["window_ms"]
    spikes_in_all = counts.total()
    shares = (count / max(spikes_in_all, 1) for count in (prompt, _excess_chi_square(counts)))
    return MotorFiring(spikes_in_all * 1000 / start_ms, *shares)


def _excess_chi_square(counts: Counter[tuple[int, int]]) -> float:
    rows, columns = Counter[int](), Counter[int]()
    for (row, column), count in counts.items():
        rows[row] += count
        columns[column] += count
    terms = (count**2 / (rows[row] * columns[column]) for (row, column), count in counts.items())
    return counts.total() * (sum(terms) - 1) - (len(rows) - 1) * (len(columns) - 1) if counts else 0
