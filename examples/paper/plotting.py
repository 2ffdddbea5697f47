"""The look that the figures share."""

import io
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from examples.paper.audits import Cell
from examples.paper.output import save

# From Okabe and Ito's palette for colour-blind readers.
BLUE, ORANGE, GREEN, VERMILION, PINK = "#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7"
ERROR = "absolute error of the estimate"


def new_figure(width: float, height: float, rows: int = 1, columns: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for axes in panels:
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def save_figure(figure: Figure, path: Path) -> None:
    stream = io.BytesIO()
    figure.savefig(stream, format="png", dpi=110, bbox_inches="tight")
    save(path, stream.getvalue())


def error_histogram(axes: Axes, cell: Cell, most: float) -> None:
    """All the entries, and in front of them the certified ones. The last bar also holds the errors beyond `most`."""
    bins = np.linspace(0, most, 51).tolist()
    axes.hist(np.minimum(cell.all_errors, most), bins, color=ORANGE, label="all entries")
    axes.hist(np.minimum(cell.errors, most), bins, color=BLUE, label="certified")
