"""The map as a picture, with what the page's script needs to find a state in it."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ltlcert.base.arrays import Floats
from ltlcert.display.canvas import HALF, WIDE, Picture, picture
from ltlcert.report.maps.map_marks import PLANNED, Drawn, Routes
from ltlcert.report.maps.state_map import draw_states
from ltlcert.report.maps.terrain import Terrain

# The height that legends, colours and ticks take beside the map itself, in inches.
_FURNITURE = 1.4


@dataclass(frozen=True)
class MapView:
    """`places` and `reach` are in the axes' units.

    Each of `frames`, for the wide picture and the narrow one, has where the axes lie in it and their limits: left, top,
    right and bottom, as shares of the picture and in those units.
    """

    picture: Picture
    places: Floats
    reach: float
    is_matrix: bool
    frames: list[dict[str, Any]]


def map_view(terrain: Terrain, routes: Routes, error_range: tuple[float, float] | None = None) -> MapView:
    (wide, drawn, frame), (narrow, _, narrow_frame) = (_drawn(terrain, routes, error_range, w) for w in (WIDE, HALF))
    return MapView(
        replace(wide, narrow=narrow.source), drawn.places, drawn.reach, drawn.is_matrix, [frame, narrow_frame]
    )


def small_map(terrain: Terrain, error_range: tuple[float, float], title: str, caption: str) -> Picture:
    return replace(_drawn(terrain, (), error_range, HALF)[0], title=title, caption=caption)


def _drawn(
    terrain: Terrain, routes: Routes, error_range: tuple[float, float] | None, width: float
) -> tuple[Picture, Drawn, dict[str, Any]]:
    figure = Figure((width, _height(terrain, width)))
    axes = figure.subplots()
    drawn = draw_states(axes, terrain, routes, error_range, is_narrow=width == HALF)
    # The layout moves a little with each drawing. Once it has settled it is fixed, so that the frame holds.
    for _ in range(2):
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        axes.apply_aspect()
    figure.set_layout_engine("none")
    box, (left, right), (bottom, top) = axes.get_position(), axes.get_xlim(), axes.get_ylim()
    frame = {
        "box": np.round([box.x0, 1 - box.y1, box.x1, 1 - box.y0], 5).tolist(),
        "limits": [left, top, right, bottom],
    }
    return picture(figure, *_words(terrain, routes, drawn)), drawn, frame


def _height(terrain: Terrain, width: float) -> float:
    count = len(terrain.states)
    most = min(width - 0.6, 4.4 if count <= 16 else 5.6 if count <= 200 else 7.2)
    # A narrow figure grows by its legend later, and only has its colours above the map.
    furniture = _FURNITURE if width > HALF else 0.8 if terrain.has_errors else 0.3
    if terrain.layout is None:
        # A taller matrix, with its band of colours, would be too wide for its labels.
        return min(most, 6.8) + furniture
    across, down = np.ptp(terrain.layout, axis=0) + terrain.is_grid
    flatness = down / across if across else math.inf
    return float(np.clip((flatness + 0.1) * (width - 1), 1.2, most)) + furniture


def _words(terrain: Terrain, routes: Routes, drawn: Drawn) -> tuple[str, str]:
    is_audited, roles = terrain.has_findings, {route.role for _, route in routes}
    sentences = (
        (drawn.is_matrix, "A square is a possible move from the state of its row to that of its column."),
        (drawn.is_matrix and is_audited, "A row has the colour of its state."),
        (terrain.cell_of, "A cell stands for all the states with its two values."),
        (terrain.shows_moves and terrain.is_grid, "No move joins two cells that a dark line parts."),
        (terrain.cell_of and is_audited, "It is certified if all of them are, and has a failure if one of them has."),
        (terrain.has_errors, "ε(s) adds up the errors of the audited transitions from s, if each has an estimate."),
        (
            is_audited and not terrain.cell_of,
            "A move from one state to another is certified if every audited transition between them is.",
        ),
        (PLANNED in roles, "A route is the likeliest way in which the stored policy meets its goal."),
        (roles - {PLANNED}, "A run is the one that explains the verdict above."),
        (
            any(route.role != PLANNED and not route.loop for _, route in routes),
            "A run without a loop ends where no policy can change its outcome.",
        ),
        (any(route.loop for _, route in routes), "A shaded loop repeats for ever."),
    )
    title = "The planned route" if PLANNED in roles else "The run behind the verdict" if roles else "The model"
    return "The world model in pieces" if is_audited else title, " ".join(text for holds, text in sentences if holds)
