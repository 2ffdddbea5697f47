"""Short text and HTML for a prompt or a notebook. However large the thing, what is shown of it is small."""

import dataclasses
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from numbers import Number
from typing import Any

from flint import fmpq

from ltlcert.base.errors import printable
from ltlcert.base.numbers import decimal_text, readable, shorten

MOST_ROWS = 12
_MOST_CHARACTERS = 140
_MOST_ITEMS = 7
_COLOURS = {"pass": "#1a7f37", "fail": "#cf222e", "unknown": "#9a6700"}


def brief(value: object) -> str:
    """A value in a line or so: long numbers are rounded, and long collections are cut."""
    if isinstance(value, Fraction | fmpq):
        is_long = value.numerator.bit_length() + value.denominator.bit_length() > 80
        return f"≈ {decimal_text(value)}" if is_long else readable(value)
    if type(value) is int and value.bit_length() > 80:
        return f"≈ {decimal_text(value)}"
    if has_own_text(type(value)) or hasattr(value, "_repr_html_"):
        text = str(value)
    elif dataclasses.is_dataclass(value):
        fields = ((field.name, getattr(value, field.name)) for field in dataclasses.fields(value))
        text = ", ".join(f"{name}: {brief(item)}" for name, item in fields if item is not None)
    elif isinstance(value, Mapping | tuple | list):
        items = value.values() if isinstance(value, Mapping) else value
        if any(not isinstance(item, Number | fmpq) and not has_own_text(type(item)) for item in items):
            return counted(len(value), "item")
        if isinstance(value, Mapping):
            return listing((f"{key}: {brief(item)}" for key, item in value.items()), len(value))
        return f"[{listing(map(brief, value), len(value))}]"
    else:
        text = str(value)
    text = re.sub(r"[0-9]{25,}", lambda digits: f"{digits[0][:6]}…[{len(digits[0])} digits]", text)
    return printable(shorten(text, _MOST_CHARACTERS))


def has_own_text(kind: Any) -> bool:
    return kind.__str__ is not object.__str__


def listing(items: Iterable[str], count: int) -> str:
    """The first few of `count` items."""
    shown = [shorten(item, 80) for item in itertools.islice(items, _MOST_ITEMS)]
    return ", ".join(shown) + (f" and {count - len(shown):,} more" if count > len(shown) else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def html_table(
    title: str, rows: Iterable[Sequence[str]], *, header: Sequence[str] = (), count: int | None = None
) -> str:
    """A table in HTML, with all text escaped. If `count` says how many rows there are, only the first few are shown."""
    shown = list(rows if count is None else itertools.islice(rows, MOST_ROWS))
    lines = ["".join(_cell("th", text) for text in header)] if header else []
    lines += ["".join(_cell("td", text) for text in row) for row in shown]
    if count is not None and count > len(shown):
        lines.append(f'<td colspan="{len(header)}" style="text-align:left">and {count - len(shown):,} more</td>')
    body = "".join(f"<tr>{line}</tr>" for line in lines)
    # The classes keep a notebook from reading a pair of dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore"><b>{_escaped(title)}</b><table>{body}</table></div>'


def _cell(tag: str, text: str) -> str:
    colour = f";color:{_COLOURS[text]};font-weight:bold" if text in _COLOURS else ""
    return f'<{tag} style="text-align:left{colour}">{_escaped(text)}</{tag}>'


def _escaped(text: str) -> str:
    import html

    return html.escape(printable(shorten(text, 600)))
