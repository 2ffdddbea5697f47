"""The model as a map: a grid or a graph where its states have places, and otherwise a matrix."""

from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.colors import ListedColormap, Normalize, to_rgba
from matplotlib.lines import Line2D
from matplotlib.patches import FancyArrowPatch, Patch
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import AffineDeltaTransform

from ltlcert.base.arrays import Floats, Ints
from ltlcert.display.canvas import BLUE, GREY, ORANGE, PALE, label_ticks, plain
from ltlcert.report.maps.map_marks import (
    MOST_NAMED,
    MOST_VECTORS,
    Geometry,
    Legend,
    Routes,
    draw_failures,
    draw_landmarks,
    draw_routes,
)
from ltlcert.report.maps.terrain import Terrain

# On a grid with more cells to a side than the first number, a certified state is filled, since the outlines of its
# neighbours would look like one around it. With more than the second, moves get no arrowheads.
_MOST_OUTLINED_SIDE, _MOST_ARROWED_SIDE = 30, 60
_MOST_ARROWS = 300
_CERTIFIED_FILL, _UNMEASURED_FAILURE_FILL = "#b3d7f0", "#f2a6cf"
_BLANK = (0.96, 0.97, 0.98, 1)
_SQUARE = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
# Pale to dark in one sweep, so that the order survives without colour, and lines show on the darkest.
_HEAT = ListedColormap(matplotlib.colormaps["YlOrBr"](np.linspace(0, 0.6, 256))).with_extremes(bad=PALE)


def draw_states(
    axes: Axes,
    terrain: Terrain,
    routes: Routes,
    error_range: tuple[float, float] | None = None,
    *,
    is_narrow: bool = False,
) -> Geometry:
    """Draw the whole map with its legend, and return where the states are."""
    known = terrain.errors[~np.isnan(terrain.errors)]
    low, high = error_range or (0, terrain.darkest)
    heat = ScalarMappable(Normalize(low, high), _HEAT)
    fills = heat.to_rgba(terrain.errors) if terrain.has_findings else np.tile(_BLANK, (len(terrain.states), 1))
    is_grey = np.isnan(terrain.errors) & ~terrain.failed
    is_unmeasured_failure = np.isnan(terrain.errors) & terrain.failed
    fills[is_unmeasured_failure] = to_rgba(_UNMEASURED_FAILURE_FILL)
    legend: Legend = {}
    # How much of a page's width the map has.
    room = 0.5 if is_narrow else 1
    if terrain.is_grid:
        geometry = _grid(axes, terrain, fills, legend, room)
    elif terrain.layout is not None:
        geometry = _graph(axes, terrain, fills, legend, room)
    else:
        geometry = _matrix(axes, terrain, fills if terrain.has_findings else fills * (0.7, 0.7, 0.7, 1), legend, room)
    if terrain.failed.any():
        cross = draw_failures(axes, terrain, geometry)
        legend["failed transition" if geometry.is_matrix else "state with a failure"] = cross
        if is_unmeasured_failure.any() and geometry.is_matrix:
            legend["row with a failure, no estimate"] = _swatch(_UNMEASURED_FAILURE_FILL)
        elif is_unmeasured_failure.any():
            legend["failure, no estimate"] = _swatch(_UNMEASURED_FAILURE_FILL), cross
    if terrain.has_findings and is_grey.any():
        legend["no failure, no estimate"] = _swatch(PALE)
    draw_routes(axes, terrain, geometry, routes, legend)
    draw_landmarks(axes, terrain, geometry, legend)
    if len(known):
        label = "error of the state, ε(s)" if terrain.cell_of is None else "largest error of a state, ε(s)"
        extend = ("neither", "max", "min", "both")[int(known.max() > high) + 2 * int(known.min() < low)]
        where: dict[str, Any] = {"ax": axes, "location": "top" if is_narrow else "right", "shrink": 0.8, "aspect": 30}
        # An inset hugs the map, but takes on its proportions.
        if not is_narrow and 0.5 <= np.ptp(axes.get_ylim()) / np.ptp(axes.get_xlim()) <= 2:
            where = {"cax": axes.inset_axes((1.03, 0.1, 0.03, 0.8))}
        axes.figure.colorbar(heat, label=label, extend=extend, **where)
    _legend(axes, legend, is_narrow)
    return geometry


def _legend(axes: Axes, legend: Legend, is_narrow: bool) -> None:
    options: dict[str, Any] = {"frameon": False, "columnspacing": 1.2, "ncols": 3}
    if is_narrow and legend:
        options["ncols"] = 2 if max(map(len, legend)) <= 23 else 1
        figure = axes.get_figure(root=True)
        assert figure is not None
        figure.set_figheight(figure.get_figheight() + 0.22 * -(-len(legend) // options["ncols"]))
        figure.legend(list(legend.values()), list(legend), loc="outside lower center", **options)
    elif legend:
        options |= {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": 3.4 if axes.axison else 0.5}
        axes.legend(list(legend.values()), list(legend), **options)


def _shapes(axes: Axes, polygons: Floats, **style: Any) -> None:
    axes.add_collection(PolyCollection(list(polygons), rasterized=len(polygons) > MOST_VECTORS, **style))


def _copies(axes: Axes, places: Floats | Ints, shape: Floats, **style: Any) -> None:
    """One shape at each of the places. Many share one path, since making a path costs more than drawing it."""
    if len(places) <= MOST_VECTORS:
        _shapes(axes, places[:, None] + shape, **style)
        return
    to_page: Any = axes.transData
    style |= {"offsets": places, "offset_transform": to_page, "transform": AffineDeltaTransform(to_page)}
    axes.add_collection(PolyCollection([shape], rasterized=True, **style), autolim=False).set_in_layout(False)


def _lines(axes: Axes, segments: Floats, **style: Any) -> None:
    axes.add_collection(LineCollection(list(segments), rasterized=len(segments) > MOST_VECTORS, **style))


def _frame(axes: Axes, places: Floats, margin: float) -> None:
    """Fit the axes to the places, with y growing downward like the rows of a text map."""
    (left, top), (right, bottom) = places.min(axis=0) - margin, places.max(axis=0) + margin
    axes.set(xlim=(left, right), ylim=(bottom, top), aspect="equal")


def _number_axes(axes: Axes, across: str, down: str) -> None:
    axes.set(xlabel=across, ylabel=down)
    axes.spines[:].set_visible(False)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))


def _swatch(fill: str) -> Patch:
    return Patch(facecolor=fill, edgecolor=GREY, linewidth=0.5)


def _outline() -> Patch:
    return Patch(facecolor="none", edgecolor=BLUE, linewidth=1.6)


def _grid(axes: Axes, terrain: Terrain, fills: Floats, legend: Legend, room: float) -> Geometry:
    assert terrain.layout is not None
    places = terrain.layout
    side = float(np.ptp(places, axis=0).max() + 1) / room
    width = float(np.clip(30 / side, 0.35 * room, 2))
    is_large = side > _MOST_OUTLINED_SIDE
    if is_large:
        fills = np.where(terrain.mastered[:, None], to_rgba(_CERTIFIED_FILL), fills)
    _copies(axes, places, _SQUARE, facecolors=fills, edgecolors="white", linewidths=0.5 * (width == 2))
    _lines(axes, _walls(places, terrain.moves), colors="#3d444d", linewidths=width, capstyle="projecting")
    moves, mastered = _unambiguous(places, _between_states(terrain.certified_moves)), terrain.mastered
    if is_large:
        moves = moves[~mastered[moves[:, 0]]]
    if len(moves) and side <= _MOST_ARROWED_SIDE:
        legend["certified move"] = _arrowheads(axes, places[moves], BLUE, width)
    if terrain.shows_moves:
        _possible_moves(axes, places[_between_states(terrain.moves)], legend, width, side)
    if mastered.any():
        if not is_large:
            _shapes(axes, places[mastered, None] + 0.86 * _SQUARE, facecolors="none", edgecolors=BLUE, linewidths=width)
        legend["whole state certified"] = _swatch(_CERTIFIED_FILL) if is_large else _outline()
    _frame(axes, places, 0.6)
    _number_axes(axes, "x", "y")
    for axis, (name, values) in zip((axes.xaxis, axes.yaxis), (terrain.rulers or {}).items(), strict=False):
        axis.set_label_text(plain(name))
        label_ticks(axis, values)
    return Geometry(places, 0.7, False, 1)


def _unambiguous(places: Floats, moves: Ints) -> Ints:
    """The moves that can have an arrowhead. That of a jump over a neighbour would seem to point at the neighbour."""
    ahead = places[moves[:, 1]] - places[moves[:, 0]]
    pointed_at = places[moves[:, 0]] + np.round(ahead / np.abs(ahead).max(axis=1, keepdims=True))
    distances, nearest = _tree(places).query(pointed_at)
    return moves[(distances > 0) | (nearest == moves[:, 1])]


def _tree(places: Floats) -> Any:
    from scipy.spatial import KDTree

    return KDTree(places)


def _arrowheads(axes: Axes, ends: Floats, colour: str, width: float) -> Line2D:
    """Draw an arrowhead for each move, in the cell that it leaves. `ends` has the two places of each move."""
    ahead = ends[:, 1] - ends[:, 0]
    ahead /= np.linalg.norm(ahead, axis=1, keepdims=True)
    aside = ahead[:, ::-1] * (1, -1)
    corners = np.stack([0.42 * ahead, 0.17 * ahead + 0.15 * aside, 0.17 * ahead - 0.15 * aside], axis=1)
    _shapes(axes, ends[:, :1] + corners, facecolors="white", edgecolors=colour, linewidths=0.7 * width)
    return Line2D([], [], marker=">", color=colour, markerfacecolor="white", linestyle="")


def _possible_moves(axes: Axes, ends: Floats, legend: Legend, width: float, side: float) -> None:
    is_near = np.abs(ends[:, 1] - ends[:, 0]).sum(axis=1) == 1
    if is_near.any() and side <= _MOST_ARROWED_SIDE:
        legend["move to a neighbour"] = _arrowheads(axes, ends[is_near], GREY, width)
    if len(further := ends[~is_near]) > _MOST_ARROWS:
        _lines(axes, further, colors=ORANGE, linewidths=0.3)
    else:
        for start, end in further:
            _arrow(axes, start, end, 0.1, color=ORANGE, linewidth=0.7 * width, mutation_scale=4 + 4 * width)
    if len(further):
        legend["move further"] = Line2D([], [], color=ORANGE)


def _walls(places: Floats, moves: Ints) -> Floats:
    """The sides of the cells that no move crosses, each once."""
    joined = {(min(move), max(move)) for move in moves.tolist()}
    cell_at = {(x, y): cell for cell, (x, y) in enumerate(places.tolist())}
    return np.array(
        [
            [(x + (right + end * down) / 2, y + (down + end * right) / 2) for end in (-1, 1)]
            for (x, y), cell in cell_at.items()
            for right, down in ((1, 0), (0, 1), (-1, 0), (0, -1))
            if (beyond := cell_at.get((x + right, y + down))) is None
            or (cell < beyond and (cell, beyond) not in joined)
        ]
    )


def _between_states(moves: Ints) -> Ints:
    return moves[moves[:, 0] != moves[:, 1]]


def _graph(axes: Axes, terrain: Terrain, fills: Floats, legend: Legend, room: float) -> Geometry:
    assert terrain.layout is not None
    count, places = len(terrain.states), terrain.layout
    thickness = float(np.clip(6 * room / np.sqrt(count), 0.2, 1))
    span = float(np.ptp(places, axis=0).max()) or 1.0
    spacing = float(np.median(_tree(places).query(places, 2)[0][:, 1]))
    radius = max(min(0.25 * spacing, 0.06 * span), 0.008 * span * (count <= MOST_VECTORS), 0.002 * span)
    is_small, head_size = len(terrain.moves) <= _MOST_ARROWS, 11 * thickness
    for moves, colour, width in ((terrain.moves, "#a8b0b9", 0.9), (terrain.certified_moves, BLUE, 1.7)):
        if is_small:
            for start, end in places[moves]:
                _arrow(axes, start, end, radius, color=colour, linewidth=width * thickness, mutation_scale=head_size)
        else:
            # Without arrowheads, a certified move shows its direction by covering the half that lies at its state.
            starts, ends = places[_between_states(moves).T]
            ends = (starts + ends) / 2 if colour == BLUE else ends
            segments = np.stack([starts, ends], axis=1)
            _lines(axes, segments, colors=colour, linewidths=width * min(0.5, thickness), zorder=1)
    edges = [BLUE if is_mastered else GREY for is_mastered in terrain.mastered]
    discs = EllipseCollection(2 * radius, 2 * radius, 0, units="xy", offsets=places, offset_transform=axes.transData)
    discs.set(facecolors=fills, edgecolors=edges, linewidths=thickness * (0.6 + 1.6 * terrain.mastered))
    axes.add_collection(discs).set(zorder=2, rasterized=count > MOST_VECTORS)
    if count <= MOST_NAMED * room:
        for name, (x, y) in zip(terrain.states, places.tolist(), strict=True):
            box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0, "pad": 1}
            axes.text(x, y + 1.2 * radius, plain(name, int(8 + 12 * room)), ha="center", va="top", bbox=box, zorder=5)
    if len(terrain.certified_moves):
        legend["certified move"] = Line2D([], [], color=BLUE, linewidth=1.7)
    legend["other move" if len(terrain.certified_moves) else "move"] = Line2D([], [], color="#a8b0b9", linewidth=0.9)
    if terrain.mastered.any():
        legend["whole state certified"] = _outline()
    _frame(axes, places, 3 * radius)
    axes.set_axis_off()
    return Geometry(places, 1.5 * radius, False, 2 * radius)


def _arrow(axes: Axes, start: Floats, end: Floats, radius: float, **style: Any) -> None:
    """An arrow between the rims of two states. It is bent, to keep clear of the arrow back. A self-loop sits on top."""
    if np.array_equal(start, end):
        tail, head, bend = start + radius * np.array((0.6, -0.8)), start + radius * np.array((-0.6, -0.8)), 1.9
    else:
        ahead = (end - start) * radius / np.linalg.norm(end - start)
        aside = 0.35 * ahead[::-1] * (-1, 1)
        tail, head, bend = start + ahead + aside, end - ahead + aside, 0.1
    curve: dict[str, Any] = {"connectionstyle": f"arc3,rad={bend}", "arrowstyle": "-|>", "shrinkA": 0, "shrinkB": 0}
    axes.add_patch(FancyArrowPatch(tuple(tail), tuple(head), **curve, **style))


def _matrix(axes: Axes, terrain: Terrain, fills: Floats, legend: Legend, room: float) -> Geometry:
    count = len(terrain.states)
    # In a large matrix, a square of true size would be less than a pixel.
    square, width = _SQUARE * max(0.9, count / 160), float(np.clip(50 * room / count, 0.15, 1.8))
    _copies(
        axes,
        terrain.moves[:, ::-1],
        square,
        facecolors=fills[terrain.moves[:, 0]],
        edgecolors=GREY,
        linewidths=width / 6,
    )
    legend["possible move"] = _swatch("white")
    if len(terrain.certified_moves):
        outlined = terrain.certified_moves[:, ::-1]
        _copies(axes, outlined, 0.9 * square, facecolors="none", edgecolors=BLUE, linewidths=width)
        legend["certified move"] = _outline()
    places = np.repeat(np.arange(count, dtype=np.float64), 2).reshape(-1, 2)
    _frame(axes, places, max(0.6, count / 150))
    if count <= MOST_NAMED * room:
        _number_axes(axes, "next state", "state")
        names = [plain(name, 12) for name in terrain.states]
        axes.set_yticks(range(count), names)
        axes.set_xticks(range(count), names, rotation=90)
        axes.xaxis.set(ticks_position="top")
    else:
        # The squares may be too small to show a colour, so a band at the right repeats it.
        band = np.array([(1.03, -0.5), (1.07, -0.5), (1.07, 0.5), (1.03, 0.5)]) * (count, 1)
        _copies(axes, places * (0, 1), band, facecolors=fills, linewidths=0, antialiaseds=False)
        axes.set_xlim(right=band.max())
        _number_axes(axes, "next state, by its place in the model", "state, by its place in the model")
    return Geometry(places, max(0.5, count / 500), True, float(np.ptp(square)))
