import pytest

import dishloop
from dishloop import Loop, Pulses, Recording, Spikes
from dishloop.mea.codes import CodeSettings, PlaceRateCode
from dishloop.mea.decoding import DecoderSettings, MotorDecoder
from dishloop.messages import NO_PULSES, NO_SPIKES
from dishloop.session.metrics import Scoreboard
from dishloop.worlds.pong import make_pong


class Pushing:
    """Fires one channel in the middle of every window."""

    def __init__(self, channel):
        self.spikes = Spikes([channel], [5.0])

    def step(self, pulses):
        return self.spikes


def frames(windows, culture=None, **settings):
    loop, seen = Loop({"culture": "parked", "seed": 2} | settings, culture), []
    loop.play(make_pong(loop.settings), windows, seen.append)
    return seen


def test_returns_come_every_590_windows_and_a_miss_brings_a_new_serve():
    bouncing = [frame.window for frame in frames(3000, condition="no-feedback") if frame.events]
    assert bouncing == [442, 1032, 1622, 2212, 2802]
    seen = frames(6000)
    miss = next(frame.window for frame in seen if "miss" in frame.events)
    assert seen[miss + 799].scene is None
    assert seen[miss + 800].scene["ball"] == pytest.approx([0.5, 0.5], abs=0.01)


@pytest.mark.parametrize(
    ("side", "swap", "end"), [(0, False, 125), (1, False, 475), (0, True, 475)]
)
def test_each_motor_region_moves_the_paddle_its_way(side, swap, end):
    channel = dishloop.Settings.parse({"culture": "parked"}).array.motor[side][0]
    seen = frames(100, Pushing(channel), phases=[{"seconds": 9, "swap_motor": swap}])
    assert seen[-1].scene["paddle"] * 600 == pytest.approx(end)


def test_a_pixel_is_sensory_of_column_times_rows_plus_row():
    array = {"sensory": list(range(29, -1, -1))}
    (first,) = frames(1, preset="paper-easy", array=array)
    assert sorted(first.delivered.channel) == [29 - (1 * 6 + 1), 29]


@pytest.mark.parametrize(
    ("offset", "nearness", "place", "rate_hz"),
    [(-0.9, 0, 0, 4), (0.01, 0.5, 4, 22), (0.49, 1, 7, 40)],
)
@pytest.mark.parametrize("window_ms", [10, 250])
def test_the_place_and_rate_code(offset, nearness, place, rate_hz, window_ms):
    code = PlaceRateCode(CodeSettings(), range(8), window_ms)
    windows = [code.encode(offset, nearness) for _ in range(10_000 // window_ms)]
    assert [channel for each in windows for channel in each.channel] == [place] * rate_hz * 10
    assert all(0 <= at_ms < window_ms for each in windows for at_ms in each.at_ms)


def decoding(**settings):
    decoder = MotorDecoder(DecoderSettings(**settings), [[0], [1]], 10)
    return lambda spikes, pulses=NO_PULSES: decoder.decode(
        Recording(0, spikes, pulses, None, False)
    )


def test_artefacts_are_blanked_even_across_a_windows_end():
    decode = decoding()
    assert decode(Spikes([0, 0], [3.0, 9.5]), Pulses([5, 5], [9.5, 2.0])) == 0
    assert decode(Spikes([1], [1.0])) == 0
    assert decode(Spikes([1], [1.0])) == 1
    assert decode(Spikes([0], [1.0]), Pulses([5], [2.0])) == -1


def test_gains_even_out_a_region_that_fires_more():
    normalised, raw = decoding(), decoding(normalise=False)
    for decode in (normalised, raw):
        for _ in range(20_000):
            decode(Spikes([0] * 4 + [1], [5.0] * 5))
    unusual = Spikes([0] * 3 + [1] * 2, [5.0] * 5)
    assert (normalised(unusual), raw(unusual)) == (1, -1)


def test_a_delay_holds_each_move_back():
    decode = decoding(delay_ms=20)
    assert [decode(each) for each in (Spikes([1], [5.0]), *[NO_SPIKES] * 3)] == [0, 0, 1, 0]


def test_metrics_count_rallies_with_the_unfinished_one():
    board = Scoreboard(total_windows=40, window_ms=10)
    assert board.metrics().all.hit_rate is None
    for window, letter in enumerate("mhhhhmhhhm" + "mhh"):
        board.add("hit" if letter == "h" else "miss", window)
    metrics = board.metrics()
    assert metrics.all.model_dump() == {
        "hits": 9,
        "misses": 4,
        "rallies": 5,
        "hit_rate": 9 / 13,
        "rally_length": 9 / 5,
        "longest_rally": 4,
        "aces": 2 / 5,
        "long_rallies": 1 / 5,
    }
    assert (metrics.early.hits, metrics.late.hits, metrics.late.rally_length) == (7, 2, 1)
    assert metrics.late.aces == 1 / 2
    crossing = Scoreboard(total_windows=4, window_ms=10)
    crossing.add("hit", 0)
    crossing.add("miss", 1)
    assert crossing.metrics().late.aces == 0
    assert (sum(board.curve().hits), sum(board.curve().misses)) == (9, 4)
