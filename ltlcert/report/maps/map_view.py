"""The map as a picture, with what the page's script needs to find a state in it."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ltlcert.display.canvas import HALF, WIDE, Picture, picture
from ltlcert.report.maps.map_marks import MEETS, MISSES, PLANNED, Geometry, Routes
from ltlcert.report.maps.state_map import draw_states
from ltlcert.report.maps.terrain import Terrain

# The height that legends, colours and ticks take beside the map itself, in inches.
_MARGINS = 1.4


def map_view(terrain: Terrain, routes: Routes) -> tuple[Picture, dict[str, Any]]:
    """The map at both widths, and what the script needs to find the state under the pointer."""
    wide, geometry, wide_frame = draw_picture(terrain, routes, WIDE)
    narrow, _, narrow_frame = draw_picture(terrain, routes, HALF)
    hit_map = {"places": geometry.places.tolist(), "reach": geometry.reach, "byRow": geometry.is_matrix}
    return replace(wide, narrow=narrow.source), hit_map | {"frames": [wide_frame, narrow_frame]}


def draw_picture(
    terrain: Terrain, routes: Routes, width: float, error_range: tuple[float, float] | None = None
) -> tuple[Picture, Geometry, dict[str, Any]]:
    """The map at one width, its geometry, and its frame.

    The frame has the left, top, right and bottom of the axes: as shares of the picture in "box", and in the units of
    the axes in "limits".
    """
    figure = Figure((width, _height(terrain, width)))
    axes = figure.subplots()
    geometry = draw_states(axes, terrain, routes, error_range, is_narrow=width == HALF)
    # The layout moves a little with each drawing. Once it has settled it is fixed, so that the frame holds.
    for _ in range(2):
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        axes.apply_aspect()
    figure.set_layout_engine("none")
    box, (left, right), (bottom, top) = axes.get_position(), axes.get_xlim(), axes.get_ylim()
    shares = np.round([box.x0, 1 - box.y1, box.x1, 1 - box.y0], 5).tolist()
    frame = {"box": shares, "limits": [left, top, right, bottom]}
    return picture(figure, *_title_and_caption(terrain, routes, geometry)), geometry, frame


def _height(terrain: Terrain, width: float) -> float:
    count = len(terrain.states)
    most = min(width - 0.6, 4.4 if count <= 16 else 5.6 if count <= 200 else 7.2)
    # A narrow figure grows by its legend later, and only has its colours above the map.
    margins = _MARGINS if width > HALF else 0.8 if terrain.has_errors else 0.3
    if terrain.layout is None:
        # A taller matrix, with its band of colours, would be too wide for its labels.
        return min(most, 6.8) + margins
    across, down = np.ptp(terrain.layout, axis=0) + terrain.is_grid
    flatness = down / across if across else math.inf
    return float(np.clip((flatness + 0.1) * (width - 1), 1.2, most)) + margins


def _title_and_caption(terrain: Terrain, routes: Routes, geometry: Geometry) -> tuple[str, str]:
    is_audited, roles = terrain.has_findings, {route.role for _, route in routes}
    shows_certified = is_audited and not terrain.cell_of
    has_finite_run = any(route.role in (MEETS, MISSES) and not route.loop for _, route in routes)
    sentences = (
        (geometry.is_matrix, "A square is a possible move from the state of its row to that of its column."),
        (geometry.is_matrix and is_audited, "A row has the colour of its state."),
        (terrain.cell_of, "A cell stands for all the states with its two values."),
        (terrain.shows_moves and terrain.is_grid, "No move joins two cells that a dark line parts."),
        (terrain.cell_of and is_audited, "It is certified if all of them are, and has a failure if one of them has."),
        (terrain.has_errors, "ε(s) adds up the errors of the audited transitions from s, if each has an estimate."),
        (shows_certified, "A move from one state to another is certified if every audited transition between them is."),
        (PLANNED in roles, "A route is the likeliest way in which the stored policy meets its goal."),
        (roles - {PLANNED}, "A run is the one that explains the verdict above."),
        (has_finite_run, "A run without a loop ends where no policy can change its outcome."),
        (any(route.loop for _, route in routes), "A shaded loop repeats for ever."),
    )
    title = "The planned route" if PLANNED in roles else "The run behind the verdict" if roles else "The model"
    return "The world model in pieces" if is_audited else title, " ".join(text for holds, text in sentences if holds)
