"""Matching a device's reports to what it was sent, when it states no lag and admits no drop."""

import random
import statistics

import pytest

from dishloop.mea.deliveries import Deliveries
from dishloop.messages import NO_PULSES, Pulses

LAG_WINDOWS = 4


@pytest.mark.parametrize(("lost", "dropped"), [(0, 0), (0.1, 0), (0, 0.05)])
def test_each_pulse_is_recorded_once_and_the_delay_stays_true(lost, dropped):
    rng, delays_ms, fired, recorded, missing = random.Random(0), [], {}, [], 0
    deliveries = Deliveries(10, 25, delays_ms.append)
    for window in range(2200):
        if window < 2000 and window % 2 == 0:
            at_ms = rng.uniform(0, 9.5)
            deliveries.add(Pulses([8], [at_ms], [75]), window, spikes_ms=10 * window + at_ms - 5)
            if window and rng.random() < dropped:
                missing += 1
            else:
                fired[window + LAG_WINDOWS] = Pulses([8], [at_ms + rng.uniform(0, 0.4)], [75])
        reported = fired.get(window, NO_PULSES)
        if window > LAG_WINDOWS and rng.random() < lost:
            deliveries.lose(window)
            reported = NO_PULSES
        else:
            assert deliveries.confirm(reported, window) == []
        recorded += deliveries.with_unconfirmed(reported, window)[0].channel
    assert (len(recorded), deliveries.dropped, deliveries.remaining(2200)) == (
        len(fired),
        missing,
        [],
    )
    assert statistics.median(delays_ms) == pytest.approx(45.2, abs=0.1) and max(delays_ms) < 45.5
