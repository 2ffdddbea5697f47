"""The map as a picture, with each state's place in it for the page's script."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure

from ltlcert.base.arrays import Floats
from ltlcert.display.canvas import WIDE, Picture, picture
from ltlcert.report.html.state_map import draw_states
from ltlcert.report.html.terrain import Terrain


@dataclass(frozen=True)
class MapView:
    """`places` and `reach` are in widths of the picture, from its top left corner."""

    picture: Picture
    places: Floats
    reach: float
    is_matrix: bool


def map_view(terrain: Terrain, routes: Mapping[str, Sequence[str]]) -> MapView:
    count = len(terrain.states)
    figure = Figure(
        (
            WIDE,
            2.8
            if count <= 2
            else 5
            if count <= 16
            else 6.5
            if count <= 200
            else 7.8
            if terrain.layout is None
            else 8.6,
        )
    )
    axes = figure.subplots()
    drawn = draw_states(axes, terrain, routes)
    # The layout moves a little with each drawing. Once it has settled it is fixed, so that the places hold.
    for _ in range(2):
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        axes.apply_aspect()
    figure.set_layout_engine("none")
    corner, width = np.array((0, figure.bbox.height)), figure.bbox.width
    places = (axes.transData.transform(drawn.places) - corner) * (1, -1) / width
    reach = drawn.reach * axes.bbox.width / np.ptp(axes.get_xlim()) / width

    is_audited = not np.isnan(terrain.errors).all()
    caption = "A square is a possible move from the state of its row to that of its column. " * drawn.is_matrix
    caption += (
        "ε(s) adds up the errors of the audited transitions from s, if each has an estimate. "
        "A move from one state to another is certified if every audited transition between them is. "
    ) * is_audited
    caption += "A route is the likeliest way in which the stored policy meets its goal." * bool(routes)
    title = "The world model in pieces" if is_audited else "The planned route" if routes else "The model"
    return MapView(picture(figure, title, caption.strip()), places, float(reach), drawn.is_matrix)
