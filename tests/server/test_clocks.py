"""The clocks alone. Every time is one that the test gives."""

import pytest

from dishloop.errors import Refusal
from dishloop_server.clocks import DeviceClock, LockstepClock, WallClock


def test_in_lockstep_only_hardware_waits_for_real_time():
    clock = LockstepClock(0.01)
    clock.open(5, on_hardware=False)
    assert clock.next_at < 5
    clock.open(6, on_hardware=True)
    assert (clock.next_at, clock.open_for_s(6.5)) == (6.01, 0.5)


@pytest.mark.parametrize(("stall_s", "windows"), [(0.505, 50), (30, 101)])
def test_the_wall_clock_catches_up_on_a_second_at_most(stall_s, windows):
    clock, closed = WallClock(0.01), 0
    clock.start(100)
    assert clock.overdue_s(100.004, speed=1) < 0 < clock.overdue_s(100.004, speed=5)
    while clock.overdue_s(100 + stall_s, 1) > -1e-9:
        clock.close(100 + stall_s, 1)
        closed += 1
    assert closed == windows


def lateness_ms(arrivals_s, lag_ms=0, clock=None):
    """Report a window at each time, and say how late the clock finds each one."""
    if clock is None:
        clock = DeviceClock(0.01, 0.025)
        clock.join(0, declared_at=0)
    found = []
    for now in arrivals_s:
        clock.check(clock.window, now)
        clock.close(clock.window, now, lag_ms)
        found.append(clock.moment(now).into_ms)
    return found


def on_time(first, stop, pace=1):
    return [(window + 1) * 0.01 * pace for window in range(first, stop)]


@pytest.mark.parametrize("each_s", [0, 0.002, 0.0095])
def test_every_report_of_a_backlog_is_as_late_as_it_is_however_slowly_it_is_read(each_s):
    arrivals = [max(due, 11 + n * each_s) for n, due in enumerate(on_time(100, 1500))]
    found = lateness_ms([*on_time(0, 100), *arrivals])
    expected = [1000 * (now - due) for now, due in zip(arrivals, on_time(100, 1500), strict=True)]
    assert found[:100] == pytest.approx([0] * 100, abs=1e-6)
    assert found[100:] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("pace", [0.95, 1.001, 1.05])
def test_a_device_whose_clock_drifts_is_never_stale(pace):
    assert max(lateness_ms(on_time(0, 20_000, pace))) < 25


def test_a_device_that_stays_behind_is_soon_on_time_again():
    found = lateness_ms([*on_time(0, 50), *(now + 2 for now in on_time(50, 150))])
    assert found[50] == pytest.approx(2000) and max(found[75:]) < 1e-6


@pytest.mark.parametrize("stated_ms", [50, None])
def test_a_rigs_own_lag_is_not_lateness(stated_ms):
    assert max(lateness_ms([now + 0.05 for now in on_time(0, 100)], stated_ms)) < 1e-6


def test_a_first_report_that_waited_out_a_stall_is_late():
    clock = DeviceClock(0.01, 0.025)
    clock.join(0, declared_at=0)
    clock.stalled()
    assert lateness_ms([2, 2], None, clock) == pytest.approx([1990, 1980])


def test_a_window_must_have_had_time_to_end():
    clock = DeviceClock(0.01, 0.025)
    clock.join(70, declared_at=1)
    for window, cause in ((69, "repeat none"), (970, "ends in 9.00 s"), (110, "wall clock")):
        with pytest.raises(Refusal, match=cause):
            clock.check(window, now=1.01)
    clock.check(970, now=10.01)
    assert (clock.close(970, 10.01, 0), clock.window) == (900, 971)


def test_a_driver_that_says_it_falls_behind_is_not_taken_for_a_slow_clock():
    clock = DeviceClock(0.01, 0.025)
    for window in range(1000):
        clock.close(window, now := (window + 1) * 0.0104, 0, waited_ms=(window + 1) * 0.4)
    assert clock.moment(now).into_ms == pytest.approx(400)


def test_a_count_that_has_really_jumped_is_believed_in_a_pause():
    clock = DeviceClock(0.01, 0.025)
    for window, paused in ((900, False), (901, False), (950, True)):
        with pytest.raises(Refusal):
            clock.check(window, 0.01, paused)
    clock.check(951, 0.01, paused=True)
