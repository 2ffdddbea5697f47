"""What every picture shares: colours, safe text, and the step from a figure to an image inside the page."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Concatenate, ParamSpec, TypeVar

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from ltlcert.base.errors import printable
from ltlcert.base.numbers import shorten

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION)
INK, GREY, PALE = "#1c2128", "#6e7781", "#e4e7eb"

# In inches. A figure of HALF fills a phone, with its text at about 11 px.
WIDE, HALF = 9.6, 4.2

_Arguments = ParamSpec("_Arguments")
_Chart = TypeVar("_Chart", "Picture", "Picture | None")

_STYLE = {
    "font.size": 9.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
    # The browser sets the text, since it has fonts for every script.
    "svg.fonttype": "none",
    # Without a salt, the names of clip paths are random.
    "svg.hashsalt": "ltlcert",
}


@dataclass(frozen=True)
class Picture:
    """An SVG image as a data URL in `source`. As an image, it runs no script and shares no ids with the page.

    `narrow` is the same picture, drawn for a small window.
    """

    source: str
    title: str
    caption: str
    is_wide: bool
    narrow: str | None = None


@contextmanager
def house_style() -> Iterator[None]:
    """Settings that ignore the user's matplotlibrc, so that the same input gives the same bytes."""
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font|Matplotlib currently does not support")
        yield


def plain(name: str, most: int = 32) -> str:
    """A user's name as matplotlib must be given it: no mathtext, and nothing that XML cannot hold."""
    return printable(shorten(name, most)).replace("$", r"\$")


def picture(figure: Figure, title: str, caption: str) -> Picture:
    stream = io.BytesIO()
    figure.savefig(stream, format="svg", dpi=170, metadata=dict.fromkeys(("Date", "Creator", "Format", "Type")))
    source = "data:image/svg+xml;base64," + base64.b64encode(stream.getvalue()).decode()
    return Picture(source, title, caption, figure.get_figwidth() > HALF)


def at_both_widths(draw: Callable[Concatenate[float, _Arguments], _Chart]) -> Callable[_Arguments, _Chart]:
    """Draw a chart, whose first argument is its width, both wide and narrow. Scaled down, its text is unreadable."""

    def both(*arguments: _Arguments.args, **named: _Arguments.kwargs) -> _Chart:
        wide, narrow = (draw(width, *arguments, **named) for width in (WIDE, HALF))
        return replace(wide, narrow=narrow.source) if wide and narrow else wide

    return both


def label_ticks(axis: Axis, labels: Sequence[str]) -> None:
    """Write the i-th label wherever the axis has a tick at i."""
    axis.set_major_formatter(lambda at, _: labels[int(at)] if 0 <= at < len(labels) else "")


def add_legend(figure: Figure, handles: Mapping[str, Artist]) -> None:
    """Put the legend beside a wide figure, or above a narrow one, which grows to make room."""
    # Matplotlib may hide a label that starts with an underscore.
    entries = list(handles.values()), [f" {label}" for label in handles]
    if figure.get_figwidth() > HALF:
        figure.legend(*entries, loc="outside right upper")
        return
    columns = 2 if max(map(len, handles), default=0) <= 20 else 1
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(handles) // columns))
    figure.legend(*entries, loc="outside upper left", ncols=columns, columnspacing=1)
