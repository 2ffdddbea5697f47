"""What every picture shares: colours, safe text, and the step from a figure to an image inside the page."""

import base64
import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import matplotlib.style
from matplotlib.figure import Figure

from ltlcert.base.errors import printable
from ltlcert.base.numbers import shorten

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, PINK, SKY, VERMILION = "#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00"
SERIES = (BLUE, ORANGE, GREEN, PINK, SKY, VERMILION)
INK, GREY, PALE = "#1c2128", "#6e7781", "#e4e7eb"

WIDE, HALF = 9.6, 4.7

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
    """`source` is a data address. As an image, an SVG runs no script and shares no names with the page."""

    source: str
    title: str
    caption: str
    is_wide: bool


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
