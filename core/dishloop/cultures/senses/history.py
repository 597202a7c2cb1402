"""A culture's recent pulses, as arrays, with what was not the game's taken out."""

from collections.abc import Generator
from functools import cache, cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from dishloop.cultures.firing import Whole
from dishloop.cultures.senses.description import LONG_AGO_MS, Floats, Group, rate_hz
from dishloop.cultures.senses.feedback import QUICK_MS, QUICK_VOLLEYS
from dishloop.cultures.senses.reader import NOISE, VOLLEY_MS
from dishloop.messages import Pulses

type Flags = NDArray[np.bool_]
type Work[Found] = Generator[None, None, Found]
"""Work on a history, in short steps, so that no window has to wait for all of it."""

MOST_PULSES = 8000
TICK_MS, MOST_TICKS = 100, 900
# A tick is scored only if the game had been pulsing for this long, so that rates can be read.
LEAD_MS = 300
# A gap of this many times the upper quartile of gaps is a pause, or noise that went unnoticed.
PAUSE_GAPS = 4
# Slow bursts would not make this share of all volleys.
MOSTLY_FULL = 0.3
# A volley is dense if its neighbours on each side span under this many times the median.
NEIGHBOURS, DENSE = 3, 2


class Log:
    """The latest windows that had pulses, in flat lists, which the garbage collector leaves be."""

    FIELDS = 5

    def __init__(self) -> None:
        self.windows: list[float] = []
        self.channels: list[int] = []
        self.at_ms: list[float] = []

    def add(self, start_ms: float, pulses: Pulses, state: int, doubted: bool, move: int) -> None:
        self.windows += (start_ms, len(pulses.channel), state, doubted, move)
        self.channels += pulses.channel
        self.at_ms += pulses.at_ms
        if len(self.channels) > MOST_PULSES:
            self._drop(len(self.windows) // self.FIELDS // 4)

    def _drop(self, windows: int) -> None:
        end = windows * self.FIELDS
        pulses = int(sum(self.windows[1 : end : self.FIELDS]))
        del self.windows[:end], self.channels[:pulses], self.at_ms[:pulses]


class History:
    def __init__(self, log: Log, burst_size: int, silence_ms: float) -> None:
        self.starts_ms, *whole = np.array(log.windows).reshape(-1, log.FIELDS).T
        sizes, self.states, doubted, self.moves = np.array(whole, np.int64)
        self.trusted = (self.states > NOISE) & (doubted == 0)
        """For each window: whether it showed a state of the game, beyond doubt."""
        self.channels = np.array(log.channels)
        self.times_ms = np.repeat(self.starts_ms, sizes) + log.at_ms
        self.volleys = np.cumsum(np.diff(self.times_ms, prepend=-np.inf) > VOLLEY_MS) - 1
        """Each pulse's volley."""
        widths = np.bincount(self.volleys)
        self._volleys_ms = self.times_ms[widths.cumsum() - widths]
        self.game = ~np.repeat(self._noise(doubted > 0, silence_ms), sizes)
        """Which pulses were the game's."""
        full = widths >= burst_size
        quick = np.zeros(len(full), bool)
        if full.any():
            runs = _run_lengths(np.diff(self._volleys_ms[full]) <= QUICK_MS)
            quick[full] = runs >= QUICK_VOLLEYS
        lone = full & (_run_lengths(full[1:] & full[:-1]) == 1) & ~quick
        # A game that fills a volley by chance half fills many more.
        by_chance = 3 <= lone.sum() < (~full & (2 * widths >= burst_size)).sum()
        self.game_fills_volleys = bool(by_chance or (full & ~quick).mean() > MOSTLY_FULL)
        """Whether all electrodes pulse at once outside bursts too."""
        self._bursts = quick if self.game_fills_volleys else full
        self.game &= ~self._bursts[self.volleys]
        self._counts, self._rate_hz = cache(self._count), cache(self._measure_rate)

    def _noise(self, doubted: Flags, silence_ms: float) -> Flags:
        """Flag the windows of noise, and those of a doubt that ended in noise or silence."""
        last_before_silence = np.diff(self.starts_ms, append=np.inf) >= silence_ms
        ends = np.flatnonzero(~doubted | last_before_silence)
        end_of_doubt = ends[ends.searchsorted(np.arange(len(doubted)))]
        flags: Flags = ((self.states == NOISE) | doubted)[end_of_doubt]
        return flags

    def take_back_dense_noise(self) -> None:
        """Count as the game's the narrow volleys that come as densely as most do.

        Under a description that does not fit, much of a game passes for noise.
        """
        padded_ms = np.pad(self._volleys_ms, NEIGHBOURS, "edge")
        spans_ms = padded_ms[2 * NEIGHBOURS :] - padded_ms[: -2 * NEIGHBOURS]
        widths = np.pad(np.bincount(self.volleys), NEIGHBOURS)
        narrow = sliding_window_view(widths, 2 * NEIGHBOURS + 1).max(axis=1) <= 2
        dense = narrow & (spans_ms < DENSE * np.median(spans_ms))
        self.game |= (dense & ~self._bursts)[self.volleys]

    def game_volleys(self) -> Flags:
        return np.bincount(self.volleys, self.game) > 0

    def regular_share(self) -> float:
        """Give the share of the game's gaps that are within a tenth of the one before."""
        gaps_ms = np.diff(self._volleys_ms)
        game = sliding_window_view(self.game_volleys(), 3).all(axis=1)
        return float((abs(np.diff(gaps_ms)) < gaps_ms[1:] / 10)[game].sum() / max(game.sum(), 1))

    @cached_property
    def patterns(self) -> Whole:
        """Give each volley a number that it shares with the volleys on the same electrodes."""
        marks = np.random.default_rng(0).integers(2**40, size=self.channels.max() + 1)
        return np.unique(np.bincount(self.volleys, marks[self.channels]), return_inverse=True)[1]

    @cached_property
    def ticks_ms(self) -> Floats:
        """Evenly spaced times, well inside the stretches in which the game was pulsing."""
        gaps_ms = np.diff(self._volleys_ms)
        game = self.game_volleys()
        steady = game[1:] & game[:-1]
        if not steady.any():
            return np.empty(0)
        steady &= gaps_ms < PAUSE_GAPS * np.quantile(gaps_ms[steady], 0.75)
        edges = np.flatnonzero(np.diff(steady, prepend=False, append=False))
        stretches = self._volleys_ms[edges].reshape(-1, 2)
        ticks = [np.arange(start + LEAD_MS, end - TICK_MS, TICK_MS) for start, end in stretches]
        return np.concatenate(ticks)[-MOST_TICKS:]

    def counts(self, electrodes: Group) -> Floats:
        """Count each electrode's pulses in the tick that follows each of `ticks_ms`."""
        return np.array([self._counts(electrode) for electrode in electrodes], np.float64).T

    def rates_hz(self, electrodes: Group, span_ms: float) -> Floats:
        """Give each electrode's rate at each of `ticks_ms`."""
        return np.array([self._rate_hz(electrode, span_ms) for electrode in electrodes]).T

    def last_pulse(self, electrodes: Group, times_ms: Floats) -> Whole:
        """Give the place of the game's last pulse on these electrodes, before each time."""
        places = np.flatnonzero(self.game & np.isin(self.channels, electrodes))
        last: Whole = np.append(0, places)[self.times_ms[places].searchsorted(times_ms)]
        return last

    def _train_ms(self, electrode: int) -> Floats:
        return np.union1d(LONG_AGO_MS, self.times_ms[self.game & (self.channels == electrode)])

    def _count(self, electrode: int) -> Whole:
        train_ms, ticks_ms = self._train_ms(electrode), self.ticks_ms
        return train_ms.searchsorted(ticks_ms + TICK_MS) - train_ms.searchsorted(ticks_ms)

    def _measure_rate(self, electrode: int, span_ms: float) -> Floats:
        train_ms = self._train_ms(electrode).tolist()
        return np.array([rate_hz(train_ms, now_ms, span_ms) for now_ms in self.ticks_ms.tolist()])


def _run_lengths(joined: Flags) -> Whole:
    """Give the length of each item's run, from whether each item is joined to the next."""
    runs = np.append(0, np.cumsum(~joined))
    return np.bincount(runs).take(runs)
