"""The charts of checks: values, curves, thresholds and changed probabilities."""

import itertools
import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ltlcert.audit.behaviour.rationalized.result import Change, changes
from ltlcert.audit.parametric.families.width import ProbeFamily, ProbeRanges
from ltlcert.audit.parametric.specific.decision import Specificity
from ltlcert.base.numbers import approximate
from ltlcert.checking.starts import FromEveryStart
from ltlcert.display.canvas import (
    BLUE,
    GREY,
    HALF,
    INK,
    ORANGE,
    PALE,
    SERIES,
    Picture,
    add_legend,
    at_both_widths,
    label_ticks,
    picture,
    plain,
)
from ltlcert.model.model import Model

_MOST_CURVES = 8
_MOST_PANELS = 6
_MOST_IN_LEGEND = 10
_MOST_CHANGES = 12
_MOST_MEMBERS = 400
# A larger value would overflow an axis.
_LARGEST = 1e100
_DASHES = ("-", "--", "-.")
_P_LABEL = "p, the probability of the transition"


@at_both_widths
def values_chart(
    width: float, results: Sequence[Any], what: str, delta: Fraction | None = None, unit: str = "probability of success"
) -> Picture | None:
    """A mark for each result, which has `goal`, `lower`, `upper`, and perhaps an `optimum` to reach within `delta`."""
    if len(results) < 2:
        return None
    shown = _with_failures(results)
    figure = Figure((width, 2.9))
    axes = figure.subplots()
    places = np.arange(len(shown))
    lower, upper = np.array([(result.lower, result.upper) for result in shown], np.float64).T
    is_drawn = (abs(lower) < _LARGEST) & (abs(upper) < _LARGEST)
    # A value that is infinite, or has none, has no bounds.
    values = [getattr(result, "value", None) for result in shown]
    is_below = (lower < 0) | [value == -math.inf for value in values]
    is_beyond = ~is_drawn & (~np.isnan(lower) | [value is not None for value in values])
    lower, upper = (np.where(is_drawn, ends, np.nan) for ends in (lower, upper))
    size = 6 if len(shown) <= 4 * width else 3
    optima = np.array([approximate(result.optimum) for result in shown if hasattr(result, "optimum")])
    if len(optima):
        axes.plot(places, optima, "o", color=GREY, markerfacecolor="none", markersize=size + 4, label="optimum")
        if delta is not None:
            required = (1 - approximate(delta)) * optima
            axes.plot(places, required, "_", color=INK, markersize=3 * size, label="(1 − δ) · optimum")
    axes.vlines(places[is_drawn], lower[is_drawn], upper[is_drawn], color=GREY)
    ranges = np.array([_range_of(result) for result in shown])
    heights = [0, *optima, *lower[is_drawn], *upper[is_drawn], *ranges[abs(ranges) < _LARGEST]]
    # The marks of what is off the chart stay clear of 0.
    room = (max(heights) - min(heights)) / 10 or 1
    bottom = min(heights) - room if min(heights) < 0 or is_below.any() else 0
    top = max(heights) + room
    if (varies := ranges[:, 0] < ranges[:, 1]).any():
        shade: dict[str, Any] = {"color": GREY, "alpha": 0.35, "linewidth": size, "zorder": 1}
        axes.vlines(places[varies], *ranges[varies].clip(bottom, top).T, label="over the initial states", **shade)
    for verdict, colour, marker in (("pass", BLUE, "o"), ("unknown", GREY, "D"), ("fail", ORANGE, "X")):
        has_verdict = np.array([result.verdict == verdict for result in shown])
        style: dict[str, Any] = {"color": colour, "markersize": size, "clip_on": False}
        if (chosen := has_verdict & is_drawn).any():
            axes.plot(places[chosen], (lower + upper)[chosen] / 2, marker, label=f"{what}: {verdict}", **style)
        for side, edge, arrow, (infinite, finite) in (
            (~is_below, top, "^", ("infinite", "off the chart")),
            (is_below, bottom, "v", ("minus infinity", "below the chart")),
        ):
            if (chosen := has_verdict & is_beyond & side).any():
                is_infinite = all(isinstance(values[place], float) for place in places[chosen])
                beyond = infinite if is_infinite else finite
                axes.plot(places[chosen], np.full(chosen.sum(), edge), arrow, label=f"{beyond}: {verdict}", **style)
    axes.set(xlabel="goal", ylabel=plain(unit), xlim=(-0.7, len(shown) - 0.3), ylim=(bottom, top))
    names = [result.goal for result in shown]
    _name_ticks(axes.xaxis, names, int(7 * width / min(16, max(6, *map(len, names)))))
    handles, labels = axes.get_legend_handles_labels()
    add_legend(figure, dict(zip(labels, handles, strict=True)))
    caption = f"{len(shown):,} of the {len(results):,} are drawn, with an even sample of any that did not pass."
    caption *= len(shown) < len(results)
    return picture(figure, "Each goal's value", f"{_whose_values(shown)} {caption}".strip())


def _range_of(result: Any) -> tuple[float, ...]:
    ends = result.range if isinstance(result, FromEveryStart) else None
    return tuple(float(max(-_LARGEST, min(end, _LARGEST))) for end in ends or (math.nan, math.nan))


def _whose_values(results: Sequence[Any]) -> str:
    several = [one for one in results if isinstance(one, FromEveryStart) and (one.range or one.start is not None)]
    if not several:
        return ""
    if extreme := several[0].filter:
        return f"A mark is the {'least' if extreme == 'min' else 'greatest'} value over the initial states."
    return "A mark is the value from the first initial state, and its verdict is on all of them."


def _with_failures(results: Sequence[Any]) -> list[Any]:
    """An even sample of the results, joined with an even sample of those that did not pass, in their order."""
    others = [place for place, result in enumerate(results) if result.verdict != "pass"]
    chosen = {*_spread(range(len(results)), _MOST_MEMBERS), *_spread(others, _MOST_MEMBERS)}
    return [results[place] for place in sorted(chosen)]


@at_both_widths
def specific_chart(width: float, results: Sequence[Specificity], p: float | None) -> Picture | None:
    proved = [result for result in results if result.curve]
    if not proved:
        return None
    shown = _spread(proved, _MOST_CURVES)
    figure = Figure((width, 3.2))
    axes = figure.subplots()
    legend = {}
    for result, colour in zip(shown, matplotlib.colormaps["viridis"](np.linspace(0, 0.85, len(shown))), strict=True):
        points = np.array([list(map(approximate, point)) for point in result.curve or ()])
        legend[plain(result.goal)] = axes.plot(*points.T, "o:", color=colour, markersize=5)[0]
    _along_p(axes, legend, p)
    axes.set(xlabel=_P_LABEL, ylabel="optimum, f(p)")
    _legend(figure, legend)
    caption = "The dots are exact, and the dotted lines only join them. " + _how_many(shown, proved)
    return picture(figure, "The optimum as a function of p", caption)


@at_both_widths
def probe_curves_chart(
    width: float,
    grid: Sequence[float],
    curves: Mapping[str, Mapping[str, Sequence[float]]],
    probes: Sequence[ProbeRanges],
    p: float | None,
) -> Picture:
    """A panel for each member, because neighbours often share a curve."""
    members = list(curves)
    shown = _spread(members, _MOST_PANELS)
    columns = min(3 if width > HALF else 2, len(shown))
    rows = math.ceil(len(shown) / columns)
    figure = Figure((width, 0.9 + 1.7 * rows))
    legend: dict[str, Any] = {}
    styles = dict(zip(_admissible_actions(probes), itertools.cycle(zip(SERIES, itertools.cycle(_DASHES)))))
    for place, name in enumerate(shown, 1):
        axes = figure.add_subplot(rows, columns, place)
        for action, values in curves[name].items():
            colour, dashes = styles.get(action, (GREY, ":"))
            label = f"after {plain(action)}" if action in styles else "never admissible"
            legend[label] = axes.plot(grid, values, color=colour, linestyle=dashes)[0]
        _along_p(axes, legend, p)
        axes.set_title(plain(name, 32 if width > HALF else 18), fontsize="medium")
    figure.supxlabel(_P_LABEL, fontsize="medium")
    figure.supylabel("optimum", fontsize="medium")
    _legend(figure, legend)
    caption = "The optimum after each first action. Where two curves cross, the best answer changes. "
    return picture(figure, "The family's curves", caption + _how_many(shown, members))


def _admissible_actions(probes: Sequence[ProbeRanges]) -> list[str]:
    return list(dict.fromkeys(action for probe in probes for action, spans in probe.admissible.items() if spans))


@at_both_widths
def thresholds_chart(width: float, family: ProbeFamily, probes: Sequence[ProbeRanges], p: float | None) -> Picture:
    shown = _spread(probes, _MOST_MEMBERS)
    figure = Figure((width, min(5, 1.5 + 0.32 * len(shown))))
    axes = figure.subplots()
    actions = _admissible_actions(probes)
    # Each action has a lane in a member's row, unless the rows are too thin for lanes.
    has_lanes = len(shown) <= 30
    height = 0.8 / max(1, len(actions)) if has_lanes else 1
    legend: dict[str, Any] = {}
    for lane, (action, colour) in enumerate(zip(actions, itertools.cycle(SERIES))):
        spans = [
            (row, *map(approximate, span)) for row, one in enumerate(shown) for span in one.admissible.get(action, ())
        ]
        rows, starts, ends = np.array(spans).reshape(-1, 3).T
        middles = rows + (height * (lane + 0.5) - 0.4) * has_lanes
        style: dict[str, Any] = {"facecolor": colour, "alpha": 1 if has_lanes else 0.6}
        axes.barh(middles, ends - starts, height, starts, **style)
        legend[plain(action)] = Patch(**style)
    if family.widest:
        low, high = map(approximate, family.widest)
        legend["widest interval"] = axes.axvspan(low, high, facecolor=PALE, edgecolor=GREY, linewidth=0.6, zorder=0)
    _name_ticks(axes.yaxis, [probe.goal for probe in shown], 12)
    _along_p(axes, legend, p)
    axes.set(xlabel=_P_LABEL, ylabel="member", ylim=(len(shown) - 0.5, -0.5))
    _legend(figure, legend)
    caption = "A bar covers the p at which that first action is within δ of the best. Bars may overlap. "
    return picture(figure, "The family's thresholds", caption + _how_many(shown, probes))


def witness_chart(goal: str, first: Model, second: Model) -> Picture:
    title = f"How the witnesses differ, for {goal}"
    return changes_chart(changes(first, second), title, "first witness", "second witness")


@at_both_widths
def changes_chart(width: float, moved: Sequence[Change], title: str, before: str, after: str) -> Picture:
    shown = moved[:_MOST_CHANGES]
    figure = Figure((width, 1.1 + 0.3 * len(shown)))
    axes = figure.subplots()
    rows, longest = range(len(shown)), 16 if width > HALF else 9
    old, new = np.array([(approximate(change.true), approximate(change.believed)) for change in shown]).T
    axes.hlines(rows, old, new, color=GREY)
    legend = {
        before: axes.plot(old, rows, "o", color=BLUE, clip_on=False)[0],
        after: axes.plot(new, rows, "D", color=ORANGE, clip_on=False)[0],
    }
    axes.set_yticks(rows, [f"({', '.join(plain(name, longest) for name in change[:3])})" for change in shown])
    axes.set(xlim=(0, 1), ylim=(len(shown) - 0.5, -0.5), xlabel="probability", ylabel="transition")
    add_legend(figure, legend)
    caption = f"The first {len(shown)} of {len(moved):,} changes." if len(shown) < len(moved) else ""
    return picture(figure, title, caption or "Every other probability is the same in both.")


def _along_p(axes: Axes, legend: dict[str, Any], p: float | None) -> None:
    """Make the horizontal axis that of p, with a line at the true p."""
    if p is not None:
        legend[f"true p = {p:.4g}"] = axes.axvline(p, color=INK, linewidth=1)
    axes.set_xlim(0, 1)
    axes.set_ylim(bottom=0)


def _legend(figure: Figure, legend: dict[str, Any]) -> None:
    add_legend(figure, dict(list(legend.items())[-_MOST_IN_LEGEND:]))


def _name_ticks(axis: Any, names: Sequence[str], most: int) -> None:
    axis.set_major_locator(MaxNLocator(most, integer=True, min_n_ticks=1))
    label_ticks(axis, [plain(name, 16) for name in names])


def _spread(items: Sequence[Any], most: int) -> list[Any]:
    return [items[round(place)] for place in np.linspace(0, len(items) - 1, min(most, len(items)))]


def _how_many(shown: Sequence[object], items: Sequence[object]) -> str:
    return f"{len(shown):,} of the {len(items):,} are drawn, evenly spaced." if len(shown) < len(items) else ""
