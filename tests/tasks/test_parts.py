"""Codes and decoders."""

import math
from collections import Counter

import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dishloop import DishloopError, Pulses, Recording, Settings, Spikes
from dishloop.mea.codes import CODES, Code
from dishloop.mea.decoders import DECODERS
from dishloop.mea.decoding import DecoderSettings, MotorDecoder
from tests.tasks.playing import play, pulses_of

quick = settings(derandomize=True, deadline=None, max_examples=40)


@pytest.mark.parametrize(
    ("code", "value", "shares"),
    [
        ("place", -0.3, [0, 1, 0, 0]),
        ("place", 7, [0, 0, 0, 1]),
        ("rate", 0.5, [0.25, 0.25, 0.75, 0.75]),
        ("rate", -9, [1, 1, 0, 0]),
        ("population", -0.25, [math.exp(-0.5), 1, math.exp(-0.5), math.exp(-2)]),
    ],
)
def test_each_code_gives_its_rates(code, value, shares):
    encode = CODES.build(code, [9, 3, 7, 5], 10).encode
    counts = Counter(channel for _ in range(1000) for channel in encode(value, 0.4).channel)
    assert [counts[channel] for channel in (9, 3, 7, 5)] == pytest.approx(
        [400 * share for share in shares], abs=1
    )


@quick
@given(
    st.sampled_from(list(CODES.built_in)),
    st.lists(st.floats(-2, 2), min_size=1, max_size=60),
    st.floats(1, 200),
    st.sampled_from([1, 10, 250]),
)
def test_no_electrode_ever_passes_the_top_rate(code, values, rate_hz, window_ms):
    encode, last_ms = CODES.build(code, range(5), window_ms).encode, {}
    for window, value in enumerate(values):
        pulses = encode(value, rate_hz * window_ms / 1000)
        for channel, at_ms in zip(pulses.channel, pulses.at_ms, strict=True):
            time_ms = window * window_ms + at_ms
            assert 0 <= at_ms < window_ms
            assert time_ms - last_ms.get(channel, -math.inf) >= 1000 / rate_hz - 1e-6
            last_ms[channel] = time_ms


def plain_moves(recordings, gain_time_s, delay):
    """DishBrain's decoder, on regions [0] and [1], with 2 ms of blanking."""
    means, pace, moves, pulses_ms = np.full(2, 0.2), 1 - math.exp(-0.01 / gain_time_s), [], []
    for each in recordings:
        pulses_ms += [10 * each.window + at_ms for at_ms in each.delivered.at_ms]
        counts = np.zeros(3)
        for channel, at_ms in zip(each.spikes.channel, each.spikes.at_ms, strict=True):
            counts[channel] += not any(0 <= 10 * each.window + at_ms - t <= 2 for t in pulses_ms)
        lower, higher = counts[:2] / means
        moves.append(np.sign(higher - lower))
        means += pace * (counts[:2] - means)
    return ([0] * delay + moves)[: len(moves)]


@quick
@given(st.integers(0, 2**32), st.sampled_from([0.05, 1, 60]), st.integers(0, 3), st.booleans())
def test_the_fast_decoder_is_the_plain_one(seed, gain_time_s, delay, swapped):
    rng, recordings = np.random.default_rng(seed), []
    for window in range(150):
        count, pulses_ms = rng.poisson(2), rng.uniform(0, 10, rng.poisson(0.5)).tolist()
        spikes = Spikes(
            rng.choice([0, 0, 1, 2], count).tolist(), rng.uniform(0, 10, count).tolist()
        )
        recordings.append(
            Recording(window, spikes, Pulses([2] * len(pulses_ms), pulses_ms), None, False)
        )
    counting = DecoderSettings(gain_time_s=gain_time_s, delay_ms=10 * delay)
    decoder = MotorDecoder(counting, [[0], [1]], 10)
    decoder.swapped = swapped
    moves = [decoder.decode(each) * (-1 if swapped else 1) for each in recordings]
    assert moves == plain_moves(recordings, gain_time_s, delay)


def test_the_winner_of_n_regions_and_a_tie():
    decide = DECODERS.build("winner", 4).decide
    assert [decide(counts) for counts in ([1, 0, 3, 2], [2, 2, 1, 0], [0] * 4)] == [
        (0, 0, 1, 0),
        (0, 0, 0, 0),
        (0, 0, 0, 0),
    ]


def test_a_smoothed_difference_keeps_a_fifth_of_the_past_and_saturates():
    decide = DECODERS.build({"kind": "smoothed", "full_spikes": 2}, 2).decide
    assert decide([0, 1]) == pytest.approx([0, 0.8 / 2])
    assert decide([1, 0]) == pytest.approx([(0.8 - 0.16) / 2, 0])
    assert decide([0, 90]) == [0, 1]


class Last(Code):
    def shares(self, value):
        return [channel == self.electrodes[-1] for channel in self.electrodes]


class Upward:
    def __init__(self, settings, regions):
        pass

    def decide(self, counts):
        return [0, 1]


@pytest.mark.parametrize("task", ["pong", "cartpole"])
def test_a_user_replaces_a_code_and_a_decoder_by_settings(task):
    parts = {"code": f"{__name__}:Last", "decoder": f"{__name__}:Upward"}
    frames, document = play({"task": {"kind": task, **parts}, "seconds": 1})
    sensory, scene = document.settings["array"]["sensory"], [f.scene for f in frames if f.scene][-1]
    expected = {sensory[-1]} if task == "pong" else {sensory[3], sensory[-1]}
    assert {channel for _, channel, _ in pulses_of(frames)} == expected
    assert scene["paddle"] == 475 / 600 if task == "pong" else scene["force_n"] == 10


def test_a_code_on_every_electrode_is_held_to_the_total_rate():
    slow = {"limits": {"max_total_rate_hz": 100}}
    Settings.parse(slow)
    with pytest.raises(DishloopError, match=r"code\.near_rate_hz: 320 pulses in a second"):
        Settings.parse(slow | {"task": {"code": "rate"}})


class Fixed:
    class Settings(pydantic.BaseModel):
        drives: list[float]

    def __init__(self, settings, regions):
        self.drives = np.array(settings.drives)

    def decide(self, counts):
        return self.drives


@pytest.mark.parametrize("drives", [[0, 3], [1], [0, -1]])
def test_a_users_decoder_may_give_an_array_and_only_of_drives(drives):
    def play_with(drives):
        decoder = {"kind": f"{__name__}:Fixed", "drives": drives}
        return play({"task": {"kind": "gym", "decoder": decoder}, "seconds": 1})[0]

    assert [f.scene for f in play_with([0, 1]) if f.scene][-1]["action"] == 1
    with pytest.raises(DishloopError, match="2 drives from 0 to 1"):
        play_with(drives)
