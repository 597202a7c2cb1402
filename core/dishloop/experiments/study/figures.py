"""The report's figures, as SVG."""

import io
import math
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from dishloop.experiments.study.plan import BASELINES, Group
from dishloop.experiments.study.samples import Sample, known
from dishloop.experiments.study.sessions import CURVE_POINTS
from dishloop.experiments.study.statistics import estimate

WIDTH_IN = 11
SHARES = ("aces", "long_rallies", "hit_rate")
BLUE, ORANGE, GREY = "#1f63b5", "#d9822b", "#59616b"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "dishloop",
    "text.parse_math": False,
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}


def draw(
    groups: Sequence[Group], samples: Mapping[str, Sample], scores: Mapping[str, str]
) -> dict[str, bytes]:
    """Draw the learning curves, and the early-against-late plots of `scores`."""
    with _styled():
        return {
            "curves": _svg(_learning_curves(groups, samples)),
            "periods": _svg(_early_against_late(groups, samples, scores)),
        }


@contextmanager
def _styled() -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so it is the browser's fonts that matter.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def _svg(figure: Figure) -> bytes:
    file = io.BytesIO()
    figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _caption(group: Group, length: int) -> str:
    """Name a group in little room: by its values alone, if the settings' names don't fit."""
    name = group.name
    if len(name) > length and group.varied:
        name = ", ".join(map(str, group.varied.values()))
    name = "".join(letter if letter.isprintable() else " " for letter in name[: length + 1])
    return f"{group.number}. {name if len(name) <= length else name[: length - 1] + '…'}"


def _control_caption(kind: str, numbers: Sequence[int], groups: int) -> str:
    if len(numbers) == groups:
        return kind
    return f"{kind}, for {', '.join(map(str, numbers[:5]))}{'…' if numbers[5:] else ''}"


def _figure(height_in: float, left_in: float) -> Figure:
    """Fix the margins in inches, which is several times quicker than an automatic layout."""
    figure = Figure(figsize=(WIDTH_IN, height_in))
    figure.subplots_adjust(
        left=left_in / WIDTH_IN, right=0.98, top=1 - 0.7 / height_in, bottom=0.5 / height_in
    )
    return figure


def _learning_curves(groups: Sequence[Group], samples: Mapping[str, Sample]) -> Figure:
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure = _figure(2.6 * rows + 0.6, left_in=0.7)
    grid = figure.add_gridspec(rows, columns, hspace=0.45, wspace=0.25)
    firsts: dict[str, Axes] = {}
    for place, group in enumerate(groups):
        axes = figure.add_subplot(grid[place])
        unit, length = ("Minutes", 60) if group.arm.seconds >= 180 else ("Seconds", 1)
        end = group.arm.seconds / length
        times = (np.arange(CURVE_POINTS) + 0.5) * end / CURVE_POINTS
        axes.axvspan(0, end / 4, color="#f1f2f4", label="early period")
        is_share = (tested := group.arm.tested).name in SHARES
        mean, low, high = _curve(samples[group.arm.key])
        # With few seeds, an interval can reach values that the score cannot take.
        least = -np.inf if (samples[group.arm.key].curves < 0).any() else 0
        low, high = np.clip([low, high], least, 1 if is_share else np.inf)
        axes.fill_between(times, low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(times, mean, ".-", color=BLUE, label="culture, with 95% interval", zorder=3)
        for kind, dashes in zip(BASELINES, ("--", ":"), strict=True):
            if arm := group.controls.get(kind):
                axes.plot(times, _curve(samples[arm.key])[0], dashes, color=GREY, label=kind)
        axes.set(xlim=(0, end), xlabel=unit, ylabel=tested.words.capitalize())
        if is_share:
            axes.set(ylim=(0, 1.03), yticks=[0, 0.5, 1])
        elif first := firsts.get(tested.name):
            axes.sharey(first)
        else:
            firsts[tested.name] = axes
        axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        axes.set_title(_caption(group, 120 // columns), loc="left", y=1)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="upper center", ncols=4)
    return figure


def _curve(sample: Sample) -> Any:
    """Return the mean over sessions at each point, and the two ends of its interval."""
    points = map(estimate, sample.curves.T)
    return np.array([(point.mean, point.low, point.high) for point in points], dtype=float).T


def _early_against_late(
    groups: Sequence[Group], samples: Mapping[str, Sample], scores: Mapping[str, str]
) -> Figure:
    # A control that several groups share is drawn once, below the last of them.
    rows: dict[tuple[str, str], str] = {}
    served: dict[str, list[int]] = defaultdict(list)
    for group in groups:
        rows[str(group.number), group.arm.key] = _caption(group, 30)
        for kind in BASELINES:
            if arm := group.controls.get(kind):
                rows.pop((kind, arm.key), None)
                served[arm.key].append(group.number)
                rows[kind, arm.key] = _control_caption(kind, served[arm.key], len(groups))
    figure = _figure(0.34 * len(rows) + 1.3, left_in=2.6)
    panels = figure.subplots(1, len(scores), gridspec_kw={"wspace": 0.2})
    for axes, (score, title) in zip(panels, scores.items(), strict=True):
        for period, colour, shift in (("early", ORANGE, -0.18), ("late", BLUE, 0.18)):
            columns = [known(samples[key][f"{period}_{score}"]) for _, key in rows]
            _boxes(axes, columns, shift, colour, period)
        axes.set(ylim=(len(rows) - 0.4, -0.6), yticks=[])
        axes.set_title(title, y=1)
        if score in SHARES:
            axes.set(xlim=(-0.04, 1.04), xticks=[0, 0.5, 1])
            axes.xaxis.set_major_formatter(PercentFormatter(1))
        elif score != "rally_length":
            axes.xaxis.set_major_locator(MaxNLocator(4))
        elif axes.get_xlim()[1] > 10:
            axes.set_xscale("symlog", linthresh=1)
            axes.set_xlim(left=0)
            axes.xaxis.set_major_formatter("{x:g}")
        else:
            axes.set_xlim(left=0)
    panels[0].set_yticks(range(len(rows)), list(rows.values()))
    for label, (kind, _) in zip(panels[0].get_yticklabels(), rows, strict=True):
        label.update(
            {"color": GREY, "style": "italic"} if kind in BASELINES else {"weight": "bold"}
        )
    figure.legend(*panels[0].get_legend_handles_labels(), loc="upper center", ncols=2)
    return figure


def _boxes(axes: Axes, columns: Sequence[Any], shift: float, colour: str, label: str) -> None:
    """Draw each column's 5th to 95th percentiles, its quartiles and its mean."""
    places = [place + shift for place, values in enumerate(columns) if len(values)]
    filled = [values for values in columns if len(values)]
    ends = np.array([np.percentile(values, [5, 25, 75, 95]) for values in filled]).reshape(-1, 4)
    axes.hlines(places, ends[:, 0], ends[:, 3], colour, linewidth=1)
    axes.hlines(places, ends[:, 1], ends[:, 2], colour, linewidth=6, label=label)
    means = [values.mean() for values in filled]
    axes.plot(means, places, "o", color=colour, markerfacecolor="white", markersize=4.5)
