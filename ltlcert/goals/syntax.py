"""Text to syntax trees, by the LALR tables that Lark makes of the grammar."""

import bisect
import functools
import re
import sys
from dataclasses import dataclass
from typing import NamedTuple

from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.base.options import MOST_NESTING
from ltlcert.goals.tables import END, tables

# Every walk over a goal takes a few frames for each level of nesting.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 25 * MOST_NESTING))

_OPENERS = frozenset("(<⟨\u3008")
_CLOSERS = frozenset(")>⟩\u3009")
_STATEMENTS = frozenset({"_MODEL", "_START", "_CONST", "_SET", "_GOAL", "_FAMILY", "_CHECK"})
_CHAINS = frozenset({"choice", "any", "all", "literal", "sum", "product", "signed", "quantity", "term", "factor"})
_WORDING = {
    "WORD": "a name or a number",
    "STRING": "a quoted name",
    END: "the end of the file",
    "_AT": '"at most", "at least"',
    "NOW": '"Now"',
    "NEXT": '"Next"',
    "EVENTUALLY": '"Eventually"',
    "_EITHER": '"|"',
    "_UNEQUAL": '"!="',
}
_UNMENTIONED = frozenset({"DECIMAL", "_OPEN", "_CLOSE", "PLUS", "MINUS", "TIMES", "FLOOR_DIVIDE", "DIVIDE"})


@dataclass(frozen=True)
class Source:
    file: str
    text: str

    def place(self, start: int, end: int) -> Place:
        line = bisect.bisect_right(self._line_starts, start)
        first, after = self._line_starts[line - 1 : line + 1]
        return Place(self.file, line, start - first + 1, end - start, self.text[first : after - 1])

    @functools.cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(match.end() for match in re.finditer("\n", self.text)), len(self.text) + 1]


@dataclass(frozen=True, eq=False, slots=True)
class Syntax:
    """A rule or a terminal of the grammar, under the name that the grammar gives it."""

    kind: str
    parts: tuple["Syntax", ...]
    source: Source
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.source.text[self.start : self.end]

    @property
    def place(self) -> Place:
        return self.source.place(self.start, self.end)

    def part(self, kind: str) -> "Syntax | None":
        return next((part for part in self.parts if part.kind == kind), None)


class _Piece(NamedTuple):
    """What a symbol on the parser's stack gives to its parent. An empty one has no span."""

    parts: list[Syntax]
    span: tuple[int, int] | None


def parse(text: str, file: str, rule: str = "file") -> Syntax:
    source = Source(file, text)
    first, last = tables().starts[rule]
    states: list[int] = [first]
    pieces: list[_Piece] = []
    depth, in_condition, end = 0, False, 0
    while True:
        kind, start, stop = _next_token(text, end, states[-1])
        token = text[start:stop]
        # A comparison looks like a bracket, but it stands in a condition or at the end of its statement.
        in_condition = token == "[" or (in_condition and token != "]")
        if not (in_condition and token in ("<", ">")):
            depth = 0 if kind in _STATEMENTS else depth + (token in _OPENERS) - (token in _CLOSERS)
        if depth > MOST_NESTING:
            raise too_deep(source.place(start, stop))
        reductions, is_accepted = _feed(states, kind, last)
        if not is_accepted:
            accepted = {other for other in (*tables().patterns, END) if _feed(states.copy(), other, last)[1]}
            raise _explain(source, end if kind == END else start, kind == END, accepted)
        for reduction in reductions:
            _reduce(pieces, reduction, source)
        if kind == END:
            return pieces[0].parts[0]
        pieces.append(_Piece([Syntax(kind, (), source, start, stop)], (start, stop)))
        end = stop


def too_deep(place: Place) -> LimitError:
    return LimitError(f"this is over the limit of {MOST_NESTING} levels of nesting", place)


def _next_token(text: str, start: int, state: int) -> tuple[str, int, int]:
    """The kind, start and end of the next token, among those that the state can take. The kind is "" if none fits."""
    while start < len(text):
        for kind in _terminals(state):
            if match := _pattern(kind).match(text, start):
                break
        else:
            return "", start, start
        if kind not in tables().ignored:
            keywords = (own for own in tables().keywords[kind] if own in _terminals(state))
            return next((own for own in keywords if _pattern(own).fullmatch(match[0])), kind), start, match.end()
        start = match.end()
    return END, start, start


@functools.cache
def _terminals(state: int) -> list[str]:
    return [kind for kind in tables().patterns if kind in tables().actions[state] or kind in tables().ignored]


@functools.cache
def _pattern(terminal: str) -> re.Pattern[str]:
    return re.compile(tables().patterns[terminal])


def _feed(states: list[int], terminal: str, last: int) -> tuple[list[int], bool]:
    """Advance the stack of states. Returns the rules to reduce by, and whether the terminal can come here."""
    actions = tables().actions
    reductions: list[int] = []
    while (action := actions[states[-1]].get(terminal)) is not None:
        if action >= 0:
            states.append(action)
            return reductions, True
        reductions.append(~action)
        symbol, _, kept = tables().rules[~action]
        del states[len(states) - len(kept) :]
        states.append(actions[states[-1]][symbol])
        if terminal == END and states[-1] == last:
            return reductions, True
    return reductions, False


def _reduce(pieces: list[_Piece], rule: int, source: Source) -> None:
    """Join the top pieces into a node. A rule whose name starts with "_" hands its parts on instead."""
    _, name, kept = tables().rules[rule]
    children = pieces[len(pieces) - len(kept) :]
    del pieces[len(pieces) - len(kept) :]
    # The first list grows in place, so that a repetition takes linear time.
    parts, *others = [child.parts for child, is_kept in zip(children, kept, strict=True) if is_kept] or [[]]
    for other in others:
        parts += other
    spans = [child.span for child in children if child.span]
    span = (spans[0][0], spans[-1][1]) if spans else None
    if not name.startswith("_") and not (len(parts) == 1 and name in _CHAINS):
        parts = [Syntax(name, tuple(parts), source, *(span or (0, 0)))]
    pieces.append(_Piece(parts, span))


def _explain(source: Source, position: int, at_end: bool, accepted: set[str]) -> InputError:
    match = re.compile(r"\w+|.", re.DOTALL).match(source.text, position)
    found = "" if at_end or not match else match[0]
    place = source.place(position, position + max(1, len(found)))
    if found in ('"', "“", "”", "„") and "STRING" in accepted:
        return InputError("this quote is never closed", place)
    if found == "[" and (before := re.search(r"(\w+)\s*$", source.text[max(0, position - 80) : position])):
        start = position - len(before[0])
        hint = nearest(before[1], ("Now", "Next", "Eventually"))
        return InputError(f'unknown operator "{before[1]}"', source.place(start, start + len(before[1])), hint)
    expected = sorted(filter(None, (_wording(name) for name in accepted - _UNMENTIONED)))
    keywords = [word.strip('"') for word in expected if word.strip('"').isalpha()]
    hint = nearest(found, keywords) if found.isalpha() else None
    if found in ("'", "‘", "’"):
        hint = "quotes are double quotes"
    elif found in ("-", ".", "/", ":", "@") and source.text[position - 1 : position].isalnum():
        hint = "a name with such characters goes in double quotes"
    elif found == "=" and source.text[position - 1 : position] == "=":
        hint = 'write "=" once'
    elif found in ("&", "|", "!") and ("_AND" in accepted or "NOT" in accepted):
        hint = 'conditions are joined by "and", "or" and "not"'
    elif not (hint or "").startswith("did you"):
        hint = None
    choices = " or ".join(filter(None, (", ".join(expected[:-1]), *expected[-1:])))
    seen = "the text ends" if at_end else f'found "{found[:40]}"' if found.isprintable() else f"found {found!a}"
    return InputError(f"expected {choices}, but {seen}", place, hint)


def _wording(terminal: str) -> str | None:
    if terminal in _WORDING:
        return _WORDING[terminal]
    if literal := tables().literals.get(terminal):
        return f'"{literal}"' if literal.isascii() else None
    return f'"{terminal.strip("_").lower()}"'
