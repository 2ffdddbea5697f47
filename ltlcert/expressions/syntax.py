"""Syntax trees, and the text that they point into. `parsing.py` makes them."""

import bisect
import re
from typing import NamedTuple

from ltlcert.base.errors import LimitError, Place
from ltlcert.base.options import MOST_NESTING

_HABITS = {
    r"==": 'write "=" once',
    r"&&|\|\|": "write it once",
    r"#": "a comment starts with //",
    r"(and|or|not)\b": "write & for and, | for or, and ! for not",
}


class SourceText:
    def __init__(self, file: str, text: str) -> None:
        self.file, self.text = file, text
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text) + 1]

    def place(self, start: int, end: int) -> Place:
        line = bisect.bisect_right(self._line_starts, start)
        first, after = self._line_starts[line - 1 : line + 1]
        return Place(self.file, line, start - first + 1, end - start, self.text[first : after - 1])


class Syntax:
    """A node of a syntax tree. Its `kind` is the name of its rule or terminal in the grammar."""

    __slots__ = ("end", "kind", "parts", "source", "start")

    def __init__(self, kind: str, parts: tuple["Syntax", ...], source: SourceText, start: int, end: int) -> None:
        self.kind, self.parts, self.source, self.start, self.end = kind, parts, source, start, end

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.source.place(self.start, self.end)

    def part(self, kind: str) -> "Syntax | None":
        return next((part for part in self.parts if part.kind == kind), None)


class SyntaxFault(NamedTuple):
    """Where the parser stopped. `found` is the word or character there, and "" at the end of the text.

    `accepted` has the names of the terminals that the parser could have taken.
    """

    source: SourceText
    position: int
    found: str
    accepted: set[str]

    @property
    def place(self) -> Place:
        return self.source.place(self.position, self.position + max(1, len(self.found)))

    @property
    def hint(self) -> str | None:
        """Advice for a habit from another language, in one of PRISM's two."""
        nearby = (self.source.text[start : start + 4] for start in (self.position, max(0, self.position - 1)))
        return next((hint for text in nearby for pattern, hint in _HABITS.items() if re.match(pattern, text)), None)

    @property
    def found_text(self) -> str:
        if not self.found:
            return "the text ends"
        return f'found "{self.found[:40]}"' if self.found.isprintable() else f"found {self.found!a}"


def too_deep(place: Place) -> LimitError:
    return LimitError(f"this is over the limit of {MOST_NESTING} levels of nesting", place)
