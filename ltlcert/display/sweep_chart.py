"""The curve of a swept check: its value against one constant, with a line for each combination of the others."""

import math
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ltlcert.base.results import Verdict
from ltlcert.display.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SERIES,
    Picture,
    add_legend,
    at_both_widths,
    label_ticks,
    picture,
    plain,
)

_MOST_LINES = 40
_MOST_IN_LEGEND = 8
_MOST_DOTS = 60
# A larger value would overflow an axis.
_LARGEST = 1e100
# Positive values that differ by this factor get a logarithmic axis.
_WIDE_RATIO = 1e4
_MARKS = {"pass": (BLUE, "o"), "unknown": (GREY, "D"), "fail": (ORANGE, "X")}


class Point(NamedTuple):
    """`at` is a number, or the text of a value that is none. `value` and the bounds are NaN where there are none."""

    at: float | str
    line: str
    verdict: Verdict
    value: float
    lower: float
    upper: float


@at_both_widths
def sweep_chart(width: float, points: Sequence[Point], constant: str) -> Picture:
    by_line: dict[str, list[Point]] = {}
    is_numeric = all(isinstance(point.at, float) and abs(point.at) < _LARGEST for point in points)
    places: dict[Hashable, int] = {}
    for point in points:
        at = point.at if is_numeric else float(places.setdefault(point.at, len(places)))
        by_line.setdefault(point.line, []).append(point._replace(at=at))
    lines = {name: sorted(by_line[name], key=lambda point: point.at) for name in _sample(list(by_line), _MOST_LINES)}
    has_values = not all(math.isnan(point.value) for point in points)
    figure = Figure((width, 3.2 if has_values else 0.9 + 0.25 * len(lines)))
    axes = figure.subplots()
    if handles := (_curves if has_values else _verdicts)(axes, lines):
        add_legend(figure, handles)
    axes.set_xlabel(plain(constant))
    if all(float(point.at).is_integer() for line in lines.values() for point in line):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    if not is_numeric:
        label_ticks(axes.xaxis, [plain(str(name), 12) for name in places])
    caption = f"{len(lines)} of the {len(by_line):,} lines are drawn." * (len(lines) < len(by_line))
    return picture(figure, f"The {'value' if has_values else 'verdict'} against {constant}.", caption)


def _sample(names: list[str], most: int) -> list[str]:
    """Evenly spaced, with the first and the last."""
    return [names[round(place)] for place in np.linspace(0, len(names) - 1, min(most, len(names)))]


def _curves(axes: Axes, lines: dict[str, list[Point]]) -> dict[str, Artist]:
    """Draw the values, and return the legend."""
    ordered = matplotlib.colormaps["viridis"](np.linspace(0, 0.9, len(lines)))
    colours: Any = SERIES if len(lines) <= len(SERIES) else ordered
    named, handles, marks = _sample(list(lines), _MOST_IN_LEGEND), dict[str, Artist](), dict[str, Artist]()
    every = np.array([point.value for line in lines.values() for point in line])
    finite = every[abs(every) < _LARGEST]
    if len(finite) and 0 < _WIDE_RATIO * finite.min() <= finite.max():
        axes.set_yscale("log")
    span = np.ptp(finite) if len(finite) else 0
    for (name, line), colour in zip(lines.items(), colours, strict=False):
        at, values, lower, upper = np.array([(x.at, x.value, x.lower, x.upper) for x in line], np.float64).T
        verdicts, drawn = np.array([point.verdict for point in line]), np.where(abs(values) < _LARGEST, values, np.nan)
        (curve,) = axes.plot(at, drawn, color=colour, marker="o", markersize=4 if len(line) <= _MOST_DOTS else 1)
        handles |= {plain(name, 40): curve} if name and name in named else {}
        if (is_wide := (upper - lower > span / 500) & (upper - lower < _LARGEST)).any():
            axes.vlines(at[is_wide], lower[is_wide], upper[is_wide], color=colour, alpha=0.3, linewidth=5)
            marks["bounds"] = Patch(color=GREY, alpha=0.3)
        # Marks at the edge have no value: their height is a share of the axes.
        edge: dict[str, Any] = {"transform": axes.get_xaxis_transform(), "clip_on": False}
        for label, chosen, height, marker in (
            ("inf", values == math.inf, 1, "^"),
            ("−inf", values == -math.inf, 0, "v"),
            ("off the chart", np.isfinite(values) & np.isnan(drawn), 1, "s"),
            ("no value", np.isnan(values), 0, "d"),
        ):
            if chosen.any():
                axes.plot(at[chosen], np.full(chosen.sum(), height), marker, color=colour, **edge)
                marks[label] = Line2D([], [], linestyle="", marker=marker, color=colour if len(lines) == 1 else GREY)
        for verdict, marker in (("fail", "x"), ("unknown", "D")):
            if (chosen := (verdicts == verdict) & ~np.isnan(drawn)).any():
                style: dict[str, Any] = {"color": INK, "markerfacecolor": "none", "markersize": 7}
                (marks[verdict],) = axes.plot(at[chosen], drawn[chosen], marker, zorder=3, **style)
    axes.set_ylabel("value")
    if not len(finite):
        axes.set_yticks([])
    elif axes.get_yscale() == "linear":
        axes.ticklabel_format(axis="y", useOffset=False)
    return handles | marks


def _verdicts(axes: Axes, lines: dict[str, list[Point]]) -> dict[str, Artist]:
    """Draw a row of marks for each line, and return the legend."""
    handles: dict[str, Artist] = {}
    for verdict, (colour, marker) in _MARKS.items():
        places = [(x.at, row) for row, line in enumerate(lines.values()) for x in line if x.verdict == verdict]
        if places:
            (handles[verdict],) = axes.plot(*np.array(places).T, marker, color=colour)
    axes.set_yticks(range(len(lines)), [plain(name, 24) for name in lines])
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    return handles
