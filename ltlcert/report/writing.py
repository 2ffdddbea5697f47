"""`ltlcert report`: one page that needs no other file, from what `certify`, `recover` and `check` kept under --out.

The modules that draw import matplotlib, so they are loaded only once it is known to be there.
"""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ltlcert.audit.certificate.entry import Entry
from ltlcert.base.arguments import check_argument, checked
from ltlcert.base.collecting import seldom_collecting
from ltlcert.base.errors import InputError, Place, import_extra
from ltlcert.model.model import Model
from ltlcert.model.variables import StateLike
from ltlcert.report.reading.audits import read_rival
from ltlcert.report.reading.results import read_folder
from ltlcert.storage.files import PathLike, write_text
from ltlcert.storage.ownership import require_replaceable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PAGE_FILE = "report.html"


@checked
@seldom_collecting
def write_report(
    folder: PathLike,
    output: PathLike | None = None,
    *,
    compared_with: PathLike | Iterable[PathLike] = (),
    projection: Sequence[str] | None = None,
) -> Path:
    """Write the page for the results in `folder`, by default to report.html there, and return its path.

    `compared_with` has further certificates of the same model, or their folders. `projection` is as for `draw_map`.
    """
    others = [compared_with] if isinstance(compared_with, str | os.PathLike) else list(compared_with)
    for other in others:
        check_argument("compared_with", other, PathLike)
    path = Path(folder, PAGE_FILE) if output is None else Path(output)
    # This also keeps a slip of the hand from replacing the results.
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"the report is a web page, but {path} does not end in .html")
    if output is None:
        require_replaceable(path, b"<!DOCTYPE html>.*?ltlcert report</title>")
    for module in ("matplotlib", "jinja2"):
        import_extra(module, "plot", "the report")
    from ltlcert.report.page import render

    stored = read_folder(Path(folder))
    if others and stored.audit is None:
        raise InputError("the folder has no certificate to compare with the others", Place(os.fspath(folder)))
    rivals = [stored.audit, *map(read_rival, others)] if others and stored.audit else []
    write_text(path, render(stored, rivals, projection))
    return path


@checked
def draw_map(
    axes: "Axes",
    model: Model,
    entries: Iterable[Entry] = (),
    routes: Mapping[str, Sequence[StateLike]] | None = None,
    *,
    error_range: tuple[float, float] | None = None,
    projection: Sequence[str] | None = None,
) -> None:
    """Draw the report's map on matplotlib axes. `routes` gives each route's states by the name in the legend.

    `error_range` fixes the errors at the two ends of the colours, so that maps can be compared. `projection` names two
    variables, the one across and the one down, whose values are then the cells of a grid.
    """
    from matplotlib.axes import Axes

    from ltlcert.report.maps.map_marks import Route
    from ltlcert.report.maps.projection import projected_terrain
    from ltlcert.report.maps.state_map import draw_states

    listed = list(entries)
    check_argument("axes", axes, Axes)
    for entry in listed:
        check_argument("entries", entry, Entry)
    terrain = projected_terrain(model, listed, projection)
    drawn = [
        (name, Route([model.state_name(state) if isinstance(state, Mapping) else str(state) for state in states]))
        for name, states in (routes or {}).items()
    ]
    draw_states(axes, terrain, drawn, None if error_range is None else _checked_range(list(error_range)))


def _checked_range(ends: Sequence[float]) -> tuple[float, float]:
    for end in ends:
        check_argument("error_range", end, float)
    if len(ends) != 2 or not 0 <= ends[0] < ends[1] < math.inf:
        raise InputError("error_range is the least error and a greater one, such as (0, 2)")
    return float(ends[0]), float(ends[1])
