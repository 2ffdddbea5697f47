"""What is drawn on top of a map: failures, routes, the start and labels."""

import itertools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch
from matplotlib.patheffects import withStroke
from matplotlib.transforms import ScaledTranslation

from ltlcert.base.arrays import Floats
from ltlcert.display.canvas import GREY, INK, plain
from ltlcert.report.maps.terrain import Terrain

MOST_NAMED = 40
# Beyond this many shapes, a layer is smaller and faster as pixels.
MOST_VECTORS = 1500
PLANNED, MEETS, MISSES = "route", "run that meets", "run that misses"

_MOST_COUNTED_STAYS = 12
# The room that a note on a stay takes, in points.
_NOTE = (76, 16)
_FAILURE = "#a50f15"
_MARKERS = "*sD^Pv"
_ROUTE_STYLES = (("#762a83", "-"), ("#00694d", (0, (2.5, 1))), (INK, (0, (1, 1))))

# An artist, or a tuple of them that are drawn on top of each other.
Legend = dict[str, Any]


class Route(NamedTuple):
    """States in order. The `loop` starts and ends where the stem ends. `role` is its word in the legend."""

    stem: Sequence[str]
    loop: Sequence[str] = ()
    role: str = PLANNED


class _Stay(NamedTuple):
    state: int
    note: str
    colour: str


# Each route comes with the name of its goal.
Routes = Sequence[tuple[str, Route]]


class Geometry(NamedTuple):
    """Where a map has put each state, in the units of its axes. In a matrix, a state is a whole row.

    The pointer picks a state within `reach` of its place. `size` is the width of a state, or in a matrix of a move.
    """

    places: Floats
    reach: float
    is_matrix: bool
    size: float


def draw_failures(axes: Axes, terrain: Terrain, geometry: Geometry) -> Line2D:
    """A cross on each state with a failure, or in a matrix on each failed transition. No other mark covers one."""
    centres = terrain.failed_moves[:, ::-1] if geometry.is_matrix else geometry.places[terrain.failed]
    scale = _points_per_unit(axes)
    # A few crosses must be found however small their states are, and many must not hide the colours.
    arm = max(0.15 * geometry.size * scale, min(3.2, 30 / math.sqrt(len(centres))))
    # One line with gaps is far smaller and quicker than a marker for each cross.
    strokes = np.array([(-1, -1), (1, 1), (np.nan, np.nan), (-1, 1), (1, -1), (np.nan, np.nan)])
    across, down = (centres[:, None] + strokes * arm / scale).reshape(-1, 2).T
    width = float(np.clip(min(0.45 * arm, 20 / math.sqrt(len(centres))), 0.3, 2))
    style: dict[str, Any] = {"solid_capstyle": "butt", "clip_on": False, "rasterized": len(centres) > MOST_VECTORS}
    axes.plot(across, down, color=_FAILURE, linewidth=width, zorder=4.5, **style)
    return Line2D([], [], marker="x", color=_FAILURE, markeredgewidth=1.6, markersize=5.5, linestyle="")


def _points_per_unit(axes: Axes) -> float:
    """The scale of the axes. It is only an estimate, since the figure is not laid out yet."""
    return float(72 / axes.figure.dpi * min(axes.bbox.size / np.abs(axes.viewLim.size)))


def draw_routes(axes: Axes, terrain: Terrain, geometry: Geometry, routes: Routes, legend: Legend) -> None:
    stays: list[_Stay] = []
    for (name, route), (colour, dashes) in zip(routes, itertools.cycle(_ROUTE_STYLES)):
        stem, loop = (list(map(terrain.place_of, states)) for states in route[:2])
        legend[f"{route.role}: {plain(name)}"] = _route(axes, geometry, stem + loop[1:], colour, dashes)
        if loop:
            legend[f"its loop: {plain(name)}"] = _loop(axes, geometry, loop, colour)
        stays += _stays(stem, loop, colour)
    if stays:
        legend["stays where it is"] = _rings(axes, geometry, stays)


def _stays(stem: Sequence[int], loop: Sequence[int], colour: str) -> list[_Stay]:
    """The states in which a route stays for a step. A stay within a longer loop has no count, and so gets no note."""
    counts, endless = (Counter(a for a, b in itertools.pairwise(states) if a == b) for states in (stem, loop))
    notes = {state: "stays once" if count == 1 else f"stays {count:,} times" for state, count in counts.items()}
    notes |= dict.fromkeys(endless, "stays for ever" if len(set(loop)) == 1 else "")
    return [_Stay(state, note if len(notes) <= _MOST_COUNTED_STAYS else "", colour) for state, note in notes.items()]


def _rings(axes: Axes, geometry: Geometry, stays: Sequence[_Stay]) -> Line2D:
    """Draw a ring for each stay, around those of earlier routes, with its note towards the middle of the map."""
    ring: dict[str, Any] = {"marker": "o", "markerfacecolor": "none", "markeredgewidth": 2, "linestyle": ""}
    casing = [withStroke(linewidth=3.6, foreground="white")]
    scale, middle = _points_per_unit(axes), axes.viewLim.get_points().mean(axis=0)
    earlier = Counter[int]()
    taken: list[Floats] = []
    # The outermost come first, so that the lines to their notes do not cross.
    for state, note, colour in sorted(stays, key=lambda stay: -abs(geometry.places[stay.state, 1] - middle[1])):
        place, size = geometry.places[state], max(17, 0.85 * geometry.size * scale) + 7 * earlier[state]
        earlier[state] += 1
        axes.plot(*place, color=colour, markersize=size, path_effects=casing, clip_on=False, zorder=3.6, **ring)
        if not note:
            continue
        inward = np.where(place <= middle, 1, -1)
        offset = inward * (size / 2 + 8 + _NOTE[0] / 2, _NOTE[1])
        while any((np.abs(place * scale + offset - other) < _NOTE).all() for other in taken):
            offset[1] += inward[1] * _NOTE[1]
        taken.append(place * scale + offset)
        style: dict[str, Any] = {"textcoords": "offset points", "ha": "center", "va": "center", "zorder": 6}
        style["bbox"] = {"facecolor": "white", "edgecolor": colour, "linewidth": 0.6, "pad": 1.5}
        style["arrowprops"] = {"arrowstyle": "-", "color": colour, "linewidth": 0.8, "shrinkA": 0, "shrinkB": size / 2}
        # The map's y grows downward, and that of points upward.
        axes.annotate(note, tuple(place), tuple(offset * (1, -1)), color=colour, **style)
    return Line2D([], [], color=GREY, markersize=12, **ring)


def _loop(axes: Axes, geometry: Geometry, states: Sequence[int], colour: str) -> Line2D:
    """A halo under the steps that repeat for ever."""
    halo: dict[str, Any] = {"color": colour, "alpha": 0.28, "zorder": 2.5, "markeredgewidth": 0}
    if geometry.is_matrix:
        return axes.plot(states[1:], states[:-1], "o", markersize=14, **halo)[0]
    if len(set(states)) == 1:
        return axes.plot(*geometry.places[states[0]], "o", markersize=24, **halo)[0]
    return axes.plot(*geometry.places[list(states)].T, linewidth=11, solid_capstyle="round", **halo)[0]


def _route(axes: Axes, geometry: Geometry, states: Sequence[int], colour: str, dashes: Any) -> Line2D:
    # A long route repeats a few steps, and each is drawn once.
    steps = list(dict.fromkeys(itertools.pairwise(states)))
    if geometry.is_matrix:
        rows, columns = [step[0] for step in steps], [step[1] for step in steps]
        return axes.plot(columns, rows, "." if dashes == "-" else "+", color=colour, markersize=9)[0]
    moves = [(start, end) for start, end in steps if start != end]
    points: list[Sequence[float]] = []
    last = None
    for start, end in moves:
        points += [] if start == last else [(np.nan, np.nan), geometry.places[start]]
        points.append(geometry.places[end])
        last = end
    across, down = np.array(points).reshape(-1, 2).T
    casing = [withStroke(linewidth=4, foreground="white")]
    if moves:
        tail, head = (tuple(np.average(geometry.places[list(moves[-1])], 0, (1 - at, at))) for at in (0.55, 0.65))
        tip: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 13, "shrinkA": 0, "shrinkB": 0}
        axes.add_patch(FancyArrowPatch(tail, head, color=colour, zorder=3.5, **tip))
    return axes.plot(across, down, color=colour, linestyle=dashes, linewidth=2.6, path_effects=casing, zorder=3)[0]


def draw_landmarks(axes: Axes, terrain: Terrain, geometry: Geometry, legend: Legend) -> None:
    """The start, and the labels that single out a few states."""
    if geometry.is_matrix:
        return
    marks = [("start", np.array(terrain.initial), "o")] if terrain.initial else []
    rare = ((label, states) for label, states in terrain.labels.items() if 0 < len(states) <= MOST_NAMED)
    marks += [
        (f"[{plain(label, 20)}]", states, marker) for (label, states), marker in zip(rare, _MARKERS, strict=False)
    ]
    total = np.bincount([state for _, states, _ in marks for state in states], minlength=len(geometry.places))
    earlier = np.zeros_like(total)
    for name, states, marker in marks:
        style: dict[str, Any] = {"marker": marker, "markersize": 13 if marker == "*" else 8.5, "linestyle": ""}
        style |= {"markerfacecolor": "white", "markeredgecolor": INK, "markeredgewidth": 1.2}
        legend[name] = Line2D([], [], **style)
        # The marks of one state stand side by side.
        for state, shift in zip(states, 13 * (earlier[states] - (total[states] - 1) / 2), strict=True):
            beside = axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans)
            axes.plot(*geometry.places[state], transform=beside, zorder=4, clip_on=False, **style)
        earlier[states] += 1
