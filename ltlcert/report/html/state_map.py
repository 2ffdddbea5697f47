"""The model as a map: a grid or a graph where it has a layout, and otherwise a ring or a matrix."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import ScaledTranslation
from scipy.spatial import KDTree

from ltlcert.base.arrays import Floats, Ints
from ltlcert.display.canvas import BLUE, GREY, INK, PALE, plain
from ltlcert.report.html.terrain import Terrain

_MOST_IN_RING = 16
_MOST_NAMED = 40
_MOST_ARROWS = 300
# Beyond this many shapes, a layer is smaller and faster as pixels.
_MOST_VECTORS = 1500
_MARKERS = "*sD^Pv"
_ROUTE_STYLES = (("#762a83", "-"), ("#00694d", (0, (2.5, 1))), (INK, (0, (1, 1))))
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
# Pale to dark in one sweep, so that the order survives without colour, and lines show on the darkest.
_HEAT = ListedColormap(matplotlib.colormaps["YlOrBr"](np.linspace(0, 0.6, 256))).with_extremes(bad=PALE)


@dataclass(frozen=True)
class Drawn:
    """Where each state lies, in the axes' units. In a matrix a state is a whole row."""

    places: Floats
    reach: float
    is_matrix: bool


def is_grid(terrain: Terrain) -> bool:
    """Whether the layout is whole numbers that fill a fair part of their box."""
    layout = terrain.layout
    if layout is None or not np.array_equal(layout, layout.round()):
        return False
    return bool(np.prod(np.ptp(layout, axis=0) + 1) <= 4 * len(layout))


def draw_states(axes: Axes, terrain: Terrain, routes: Mapping[str, Sequence[str]]) -> Drawn:
    known = terrain.errors[~np.isnan(terrain.errors)]
    heat = ScalarMappable(Normalize(0, known.max(initial=0) or 1), _HEAT)
    fills = heat.to_rgba(terrain.errors) if len(known) else np.tile((0.96, 0.97, 0.98, 1), (len(terrain.states), 1))
    legend: dict[str, Artist] = {}
    if is_grid(terrain):
        drawn = _grid(axes, terrain, fills, legend)
    elif terrain.layout is not None or len(terrain.states) <= _MOST_IN_RING:
        drawn = _graph(axes, terrain, fills, legend)
    else:
        drawn = _matrix(axes, terrain, fills if len(known) else fills * (0.7, 0.7, 0.7, 1), legend)
    if 0 < len(known) < len(terrain.states):
        legend["no estimate"] = Patch(facecolor=PALE, edgecolor=GREY, linewidth=0.5)
    for (name, route), style in zip(routes.items(), itertools.cycle(_ROUTE_STYLES)):
        states = [terrain.states.index(state, "state") for state in route]
        legend[f"route: {plain(name)}"] = _route(axes, drawn, states, *style)
    _landmarks(axes, terrain, drawn, legend)
    if len(known):
        axes.figure.colorbar(heat, cax=axes.inset_axes((1.03, 0.1, 0.03, 0.8)), label="error of the state, ε(s)")
    _legend(axes, legend)
    return drawn


def _legend(axes: Axes, legend: Mapping[str, Artist]) -> None:
    if legend:
        below = 3.4 if axes.axison else 0.5
        options: dict[str, Any] = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "frameon": False}
        axes.legend(list(legend.values()), list(legend), ncols=3, borderaxespad=below, columnspacing=1.2, **options)


def _shapes(axes: Axes, polygons: Floats, **style: Any) -> None:
    axes.add_collection(PolyCollection(list(polygons), rasterized=len(polygons) > _MOST_VECTORS, **style))


def _lines(axes: Axes, segments: Floats, **style: Any) -> None:
    axes.add_collection(LineCollection(list(segments), rasterized=len(segments) > _MOST_VECTORS, **style))


def _frame(axes: Axes, places: Floats, margin: float) -> None:
    """y grows downward, as the rows of a text map do."""
    (left, top), (right, bottom) = places.min(axis=0) - margin, places.max(axis=0) + margin
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")


def _number_axes(axes: Axes, across: str, down: str) -> None:
    axes.set(xlabel=across, ylabel=down)
    axes.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _outline() -> Patch:
    return Patch(facecolor="none", edgecolor=BLUE, linewidth=1.6)


def _grid(axes: Axes, terrain: Terrain, fills: Floats, legend: dict[str, Artist]) -> Drawn:
    assert terrain.layout is not None
    places = terrain.layout
    width = float(np.clip(30 / (np.ptp(places, axis=0).max() + 1), 0.35, 2))
    _shapes(axes, places[:, None] + _SQUARE, facecolors=fills, edgecolors="white", linewidths=0.5 * (width == 2))
    _lines(axes, _walls(places, terrain.moves), colors="#3d444d", linewidths=width, capstyle="projecting")
    moves = _between_states(terrain.certified_moves)
    if len(moves):
        ahead = places[moves[:, 1]] - places[moves[:, 0]]
        ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
        aside = ahead[:, ::-1] * (1, -1)
        corners = np.stack([0.42 * ahead, 0.17 * ahead + 0.15 * aside, 0.17 * ahead - 0.15 * aside], axis=1)
        inside = "white" if width > 0.5 else BLUE
        _shapes(axes, places[moves[:, 0], None] + corners, facecolors=inside, edgecolors=BLUE, linewidths=0.7 * width)
        legend["certified move"] = Line2D([], [], marker=">", color=BLUE, markerfacecolor="white", linestyle="")
    if terrain.mastered.any():
        outlines = places[terrain.mastered, None] + 0.86 * _SQUARE
        _shapes(axes, outlines, facecolors="none", edgecolors=BLUE, linewidths=width)
        legend["whole state certified"] = _outline()
    _frame(axes, places, 0.6)
    _number_axes(axes, "x", "y")
    return Drawn(places, 0.7, False)


def _walls(places: Floats, moves: Ints) -> Floats:
    """The sides of cells that no move crosses in either direction."""
    joined = {(min(move), max(move)) for move in moves.tolist()}
    state_at = {(x, y): state for state, (x, y) in enumerate(places.tolist())}
    walls = []
    for (x, y), state in state_at.items():
        for right, down in ((1, 0), (0, 1), (-1, 0), (0, -1)):
            beyond = state_at.get((x + right, y + down))
            if beyond is None or (state < beyond and (state, beyond) not in joined):
                walls.append([(x + (right + side * down) / 2, y + (down + side * right) / 2) for side in (-1, 1)])
    return np.array(walls)


def _between_states(moves: Ints) -> Ints:
    return moves[moves[:, 0] != moves[:, 1]]


def _graph(axes: Axes, terrain: Terrain, fills: Floats, legend: dict[str, Artist]) -> Drawn:
    count = len(terrain.states)
    angles = np.pi * (1 + 2 * np.arange(count) / count)
    places = np.column_stack([np.cos(angles), np.sin(angles)]) if terrain.layout is None else terrain.layout
    span = float(np.ptp(places, axis=0).max()) or 1.0
    spacing = float(np.median(KDTree(places).query(places, 2)[0][:, 1]))
    radius = max(min(0.25 * spacing, 0.06 * span), 0.008 * span * (count <= _MOST_VECTORS), 0.002 * span)
    is_small = len(terrain.moves) <= _MOST_ARROWS
    for moves, colour, width in ((terrain.moves, "#a8b0b9", 0.9), (terrain.certified_moves, BLUE, 1.7)):
        if is_small:
            for start, end in places[moves]:
                axes.add_patch(_arrow(start, end, radius, color=colour, linewidth=width))
        else:
            # Without arrowheads, a certified move shows its direction by covering the half that lies at its state.
            starts, ends = places[_between_states(moves).T]
            ends = (starts + ends) / 2 if colour == BLUE else ends
            _lines(axes, np.stack([starts, ends], axis=1), colors=colour, linewidths=width / 2, zorder=1)
    edges = [BLUE if is_mastered else GREY for is_mastered in terrain.mastered]
    style: dict[str, Any] = {"facecolors": fills, "edgecolors": edges, "linewidths": 0.6 + 1.6 * terrain.mastered}
    size = 2 * radius
    discs = EllipseCollection(size, size, 0, units="xy", offsets=places, offset_transform=axes.transData, **style)
    axes.add_collection(discs).set(zorder=2, rasterized=count > _MOST_VECTORS)
    if count <= _MOST_NAMED:
        for name, (x, y) in zip(terrain.states, places.tolist(), strict=True):
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            axes.text(x, y + 1.2 * radius, plain(name, 20), ha="center", va="top", bbox=box, zorder=5)
    if len(terrain.certified_moves):
        legend["certified move"] = Line2D([], [], color=BLUE, linewidth=1.7)
    legend["other move" if len(terrain.certified_moves) else "move"] = Line2D([], [], color="#a8b0b9", linewidth=0.9)
    if terrain.mastered.any():
        legend["whole state certified"] = _outline()
    _frame(axes, places, 3 * radius)
    axes.set_axis_off()
    return Drawn(places, 1.5 * radius, False)


def _arrow(start: Floats, end: Floats, radius: float, **style: Any) -> FancyArrowPatch:
    """From rim to rim, and bent, so that the move back has its own line. A move that stays is a loop on top."""
    if np.array_equal(start, end):
        tail, head, bend = start + radius * np.array((0.6, -0.8)), start + radius * np.array((-0.6, -0.8)), 1.9
    else:
        ahead = (end - start) * radius / np.linalg.norm(end - start)
        aside = 0.35 * ahead[::-1] * (-1, 1)
        tail, head, bend = start + ahead + aside, end - ahead + aside, 0.1
    curve: dict[str, Any] = {"connectionstyle": f"arc3,rad={bend}", "arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}
    return FancyArrowPatch(tuple(tail), tuple(head), mutation_scale=11, **curve, **style)


def _matrix(axes: Axes, terrain: Terrain, fills: Floats, legend: dict[str, Artist]) -> Drawn:
    count = len(terrain.states)
    # In a large matrix, a square of true size would be less than a pixel.
    square, width = _SQUARE * max(0.9, count / 160), float(np.clip(50 / count, 0.3, 1.8))
    cells = terrain.moves[:, None, ::-1] + square
    _shapes(axes, cells, facecolors=fills[terrain.moves[:, 0]], edgecolors=GREY, linewidths=width / 6)
    legend["possible move"] = Patch(facecolor="white", edgecolor=GREY, linewidth=0.5)
    if len(terrain.certified_moves):
        outlines = terrain.certified_moves[:, None, ::-1] + 0.9 * square
        _shapes(axes, outlines, facecolors="none", edgecolors=BLUE, linewidths=width)
        legend["certified move"] = _outline()
    places = np.repeat(np.arange(count, dtype=np.float64), 2).reshape(-1, 2)
    _frame(axes, places, max(0.6, count / 150))
    # The squares may be too small to show a colour, so a band at the right repeats it.
    if count > _MOST_NAMED:
        band = np.array([(1.03, -0.5), (1.07, -0.5), (1.07, 0.5), (1.03, 0.5)]) * (count, 1)
        _shapes(axes, band + places[:, None] * (0, 1), facecolors=fills, linewidths=0, antialiaseds=False)
        axes.set_xlim(right=band.max())
    if count <= _MOST_NAMED:
        _number_axes(axes, "next state", "state")
        names = [plain(name, 12) for name in terrain.states]
        axes.set_yticks(range(count), names)
        axes.set_xticks(range(count), names, rotation=90)
        axes.xaxis.set(ticks_position="top")
    else:
        _number_axes(axes, "next state, by its place in the model", "state, by its place in the model")
    return Drawn(places, max(0.5, count / 500), True)


def _route(axes: Axes, drawn: Drawn, states: Sequence[int], colour: str, dashes: Any) -> Line2D:
    # A long route repeats few steps, and each is drawn once.
    steps = list(dict.fromkeys(itertools.pairwise(states)))
    if drawn.is_matrix:
        rows, columns = [step[0] for step in steps], [step[1] for step in steps]
        return axes.plot(columns, rows, "x" if dashes == "-" else "+", color=colour)[0]
    points: list[Sequence[float]] = []
    last = None
    for start, end in (step for step in steps if step[0] != step[1]):
        points += [] if start == last else [(np.nan, np.nan), drawn.places[start]]
        points.append(drawn.places[end])
        last = end
    across, down = np.array(points).reshape(-1, 2).T
    casing = [withStroke(linewidth=4, foreground="white")]
    for start, end in [step for step in steps if step[0] != step[1]][-1:]:
        tail, head = (tuple(np.average(drawn.places[[start, end]], 0, (1 - at, at))) for at in (0.55, 0.65))
        tip: dict[str, Any] = {"arrowstyle": "-|>", "mutation_scale": 13, "shrinkA": 0, "shrinkB": 0}
        axes.add_patch(FancyArrowPatch(tail, head, color=colour, zorder=3.5, **tip))
    return axes.plot(across, down, color=colour, linestyle=dashes, linewidth=2.6, path_effects=casing, zorder=3)[0]


def _landmarks(axes: Axes, terrain: Terrain, drawn: Drawn, legend: dict[str, Artist]) -> None:
    """The start, and the labels that single out a few states."""
    if drawn.is_matrix:
        return
    marks = [("start", np.array(terrain.initial), "o")] if terrain.initial else []
    rare = ((label, states) for label, states in terrain.labels.items() if 0 < len(states) <= _MOST_NAMED)
    marks += [
        (f"[{plain(label, 20)}]", states, marker) for (label, states), marker in zip(rare, _MARKERS, strict=False)
    ]
    total = np.bincount([state for _, states, _ in marks for state in states], minlength=len(drawn.places))
    earlier = np.zeros_like(total)
    for name, states, marker in marks:
        style: dict[str, Any] = {"marker": marker, "markersize": 13 if marker == "*" else 8.5, "linestyle": ""}
        style |= {"markerfacecolor": "white", "markeredgecolor": INK, "markeredgewidth": 1.2}
        legend[name] = Line2D([], [], **style)
        # The marks of one state stand side by side.
        for state, shift in zip(states, 13 * (earlier[states] - (total[states] - 1) / 2), strict=True):
            beside = axes.transData + ScaledTranslation(shift / 72, 0, axes.figure.dpi_scale_trans)
            axes.plot(*drawn.places[state], transform=beside, zorder=4, clip_on=False, **style)
        earlier[states] += 1
