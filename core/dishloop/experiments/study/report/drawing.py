"""What the report's figures share: their style, their grid of groups, and their captions."""

import io
import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from dishloop.experiments.study.samples import Group, Values
from dishloop.experiments.study.statistics import estimate

WIDTH_IN = 11
SHARES = ("aces", "long_rallies", "hit_rate")
BLUE, ORANGE, GREY, PURPLE, GREEN = "#1f63b5", "#d9822b", "#59616b", "#8e44ad", "#1a7f5a"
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
LINES = {"frozen": ("-", PURPLE), "random": ("--", GREY), "parked": (":", GREY)}


def svg(draw: Callable[..., Figure], *arguments: Any) -> bytes:
    with matplotlib.style.context(["default", STYLE]), warnings.catch_warnings():
        # Text stays text in the SVG, so it is the browser's fonts that matter.
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        file = io.BytesIO()
        draw(*arguments).savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def caption(group: Group, length: int) -> str:
    """Name a group in little room: by its values alone, if the settings' names don't fit."""
    name = group.name
    if len(name) > length and group.varied:
        name = ", ".join(map(str, group.varied.values()))
    name = "".join(letter if letter.isprintable() else " " for letter in name[: length + 1])
    return f"{group.number}. {name if len(name) <= length else name[: length - 1] + '…'}"


def new_figure(height_in: float, left_in: float) -> Figure:
    """Fix the margins in inches, which is several times quicker than an automatic layout."""
    figure = Figure(figsize=(WIDTH_IN, height_in))
    figure.subplots_adjust(
        left=left_in / WIDTH_IN, right=0.98, top=1 - 0.7 / height_in, bottom=0.5 / height_in
    )
    return figure


def panels(groups: Sequence[Group], draw: Callable[[Axes, Group], None]) -> Figure:
    """Draw a panel for each group, under one legend. Those of one measure share their scale."""
    columns = 2 if len(groups) == 4 else min(len(groups), 3)
    rows = math.ceil(len(groups) / columns)
    figure = new_figure(2.6 * rows + 0.6, left_in=0.7)
    grid = figure.add_gridspec(rows, columns, hspace=0.45, wspace=0.25)
    firsts: dict[str, Axes] = {}
    legend: dict[str, Any] = {}
    for place, group in enumerate(groups):
        draw(axes := figure.add_subplot(grid[place]), group)
        axes.set_title(caption(group, 120 // columns), loc="left", y=1)
        if (first := firsts.setdefault(axes.get_ylabel(), axes)) is not axes:
            axes.sharey(first)
        legend |= {
            label: line for line, label in zip(*axes.get_legend_handles_labels(), strict=True)
        }
    for first in firsts.values():
        first.autoscale_view(scalex=False)
    figure.legend(legend.values(), legend, loc="upper center", ncols=len(legend))
    return figure


def score_axis(axes: Axes, group: Group) -> None:
    axes.set_ylabel(group.tested.words.capitalize())
    if group.tested.name in SHARES:
        axes.set(ylim=(0, 1.03), yticks=[0, 0.5, 1])


def line_of(control: str) -> dict[str, Any]:
    dashes, colour = LINES.get(control, ("-.", GREEN))
    return {"linestyle": dashes, "color": colour, "linewidth": 1.2, "label": control}


def means(group: Group, points: Iterable[Values]) -> Any:
    """Return the mean over cultures at each point, and the two ends of its interval."""
    points = list(points)
    found = np.array([(e.mean, e.low, e.high) for e in map(estimate, points)], dtype=float)
    # With few cultures, an interval can reach values that the score cannot take.
    least = -np.inf if any((point < 0).any() for point in points) else 0
    return np.clip(found.T, least, 1 if group.tested.name in SHARES else np.inf)
