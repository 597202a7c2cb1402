"""The report's charts, as axes and SVG paths. The page's template draws them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from dishloop.recording import tables
from dishloop.recording.report.summary import LONGEST_RALLY, Summary
from dishloop.recording.tables import Table
from dishloop.session.scores import Score

WIDTH = 840
SHADES = 6
MAX_TICKS = 8


class Axis(NamedTuple):
    title: str
    low: float
    high: float
    whole: bool = False
    """Whether only whole numbers make sense as ticks."""

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> Iterator[tuple[float, str]]:
        """Give round values, each with how far along the axis it lies."""
        low, high = sorted((self.low, self.high))
        least = max((high - low) / MAX_TICKS, self.whole)
        power = 10.0 ** math.floor(math.log10(least))
        step = next(power * size for size in (1, 2, 5, 10) if power * size >= least)
        for count in range(math.ceil(low / step), math.floor(high / step + 1e-9) + 1):
            yield self.share(count * step), f"{count * step:,.10g}"


class Layer(NamedTuple):
    style: str
    path: str
    opacity: float


@dataclass
class Chart:
    x: Axis
    y: Axis
    height: int = 160
    width: int = WIDTH
    layers: list[Layer] = field(default_factory=list)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        left, top = self.x.share(x) * self.width, (1 - self.y.share(y)) * self.height
        return round(float(left), 1), round(float(top), 1)

    def _add(self, style: str, parts: Iterable[str], opacity: float = 1) -> None:
        if path := "".join(dict.fromkeys(parts)):
            self.layers.append(Layer(style, path, opacity))

    def boxes(self, style: str, boxes: Iterable[Iterable[float]], opacity: float = 1) -> None:
        """Draw boxes given as left, right, bottom and top."""
        corners = ((*self._at(x0, y0), *self._at(x1, y1)) for x0, x1, y0, y1 in boxes)
        parts = (f"M{x0:g} {y0:g}H{x1:g}V{y1:g}H{x0:g}z" for x0, y0, x1, y1 in corners)
        self._add(f"box {style}", parts, opacity)

    def strokes(self, style: str, xs: Iterable[float], ys: Iterable[float], size: float) -> None:
        """Draw an upright stroke around each point, or a dot if `size` is 0."""
        points = (self._at(x, y) for x, y in zip(xs, ys, strict=True) if not math.isnan(y))
        parts = (f"M{x:g} {y - size / 2:.1f}v{size:g}" for x, y in points)
        self._add(f"{'stroke' if size else 'dot'} {style}", parts)

    def curve(self, style: str, ys: Table, joined: bool = True, xs: Table | None = None) -> None:
        """Plot values, by default one for each equal slice of the x axis. NaNs are left out."""
        if xs is None:
            xs = self.x.high * (np.arange(len(ys)) + 0.5) / len(ys)
        if joined:
            points = [self._at(x, y) for x, y in zip(xs, ys, strict=True) if not math.isnan(y)]
            parts = (f"{'L' if n else 'M'}{x:g} {y:g}" for n, (x, y) in enumerate(points))
            self._add(f"line {style}", parts)
        self.strokes(style, xs, ys, 0)


def _time(summary: Summary) -> Axis:
    return Axis("Session time (s)", 0, summary.seconds)


def _channels(summary: Summary) -> Axis:
    return Axis("Channel", summary.channels - 0.5, -0.5, whole=True)


def _up_to(title: str, values: Table, whole: bool = False) -> Axis:
    return Axis(title, 0, 1.1 * (np.nanmax(values, initial=0) or 1), whole)


def raster(summary: Summary) -> Chart:
    """The whole session. A cell's shade grows with the root of its rate."""
    chart = Chart(_time(summary), _channels(summary), height=320)
    column_s, rows = summary.seconds / summary.columns, summary.channels_a_row
    for style, counts in (("spike", summary.spikes), ("pulse", summary.pulses)):
        rates = counts / summary.column_s
        shades = np.ceil(SHADES * np.sqrt(rates / (rates.max() or 1))).astype(int)
        cells: dict[int, list[tuple[float, ...]]] = {shade: [] for shade in range(SHADES + 1)}
        for row, line in enumerate(shades.tolist()):
            column, span = 0, (row * rows - 0.5, min((row + 1) * rows, summary.channels) - 0.5)
            for shade, run in groupby(line):
                start, column = column, column + len(list(run))
                cells[shade].append((start * column_s, column * column_s, *span))
        for shade in range(1, SHADES + 1):
            chart.boxes(style, cells[shade], round(shade / SHADES, 2))
    return chart


def close_up(summary: Summary) -> Chart:
    """The session's end, with each spike and pulse at its own time."""
    frames, window_ms = list(summary.last), summary.window_ms
    start_s = frames[0].window * window_ms / 1000 if frames else 0
    chart = Chart(_time(summary)._replace(low=start_s), _channels(summary), height=320)
    size = round(max(2, 0.8 * chart.height / summary.channels), 1)
    events = tables.events(frames, window_ms)
    for event in ("hit", "miss"):
        times_s = events["time_s"][events["event"] == event]
        chart.strokes(event, times_s, [(summary.channels - 1) / 2] * len(times_s), chart.height)
    for style, make in (("spike", tables.spikes), ("pulse", tables.pulses)):
        table = make(frames, window_ms)
        chart.strokes(style, table["time_s"].tolist(), table["channel"].tolist(), size)
    return chart


def learning(summary: Summary) -> Chart:
    chart = Chart(_time(summary), Axis("Hit rate", -0.04, 1.04), height=200)
    events = summary.hits + summary.misses
    chart.curve("hit", summary.hits / np.where(events, events, np.nan))
    return chart


def score(summary: Summary, name: str, found: Score, bin_s: float) -> Chart:
    """The mean of a task's own score, in each slice of the session."""
    means = np.array(found.sums) / np.where(found.counts, found.counts, np.nan)
    low, high = min(np.nanmin(means), 0), max(np.nanmax(means), 0)
    margin = 0.05 * (high - low or 1)
    axis = Axis(name.replace("_", " ").capitalize(), low - margin, high + margin)
    chart = Chart(_time(summary), axis, height=200)
    times_s = np.minimum((np.arange(len(means)) + 0.5) * bin_s, summary.seconds)
    chart.curve("hit", means, xs=times_s)
    return chart


def rallies(summary: Summary) -> Chart:
    hits = _up_to("Hits in the rally", summary.longest_rally, whole=True)
    chart = Chart(_time(summary), hits._replace(low=-0.04 * hits.high))
    chart.curve("spike", summary.longest_rally, joined=False)
    return chart


def rally_lengths(summary: Summary) -> Chart:
    hits = Axis(
        f"Hits in the rally ({LONGEST_RALLY} or more last)", -0.6, LONGEST_RALLY + 0.6, True
    )
    chart = Chart(hits, _up_to("Rallies", summary.rally_counts, whole=True), height=120)
    counts = enumerate(summary.rally_counts)
    chart.boxes("spike", [(hits - 0.4, hits + 0.4, 0, count) for hits, count in counts if count])
    return chart


def timing(summary: Summary) -> Chart | None:
    """A session in this process keeps no wall time, and has no such chart."""
    values_ms = np.concatenate([summary.longest_window_ms, summary.latest_ms])
    if np.isnan(values_ms).all():
        return None
    chart = Chart(_time(summary), _up_to("Wall time (ms)", values_ms))
    column_s = summary.seconds / summary.columns
    lost = [
        (n * column_s, (n + 1) * column_s, 0, chart.y.high) for n in np.flatnonzero(summary.lost)
    ]
    chart.boxes("miss", lost, 0.3)
    chart.curve("spike", summary.longest_window_ms.clip(0), joined=False)
    chart.curve("pulse", summary.latest_ms.clip(0), joined=False)
    return chart
