"""Text to syntax trees. This is the only module that knows Lark."""

import bisect
import functools
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import lark

from ltlcert.base.errors import InputError, LimitError, Place, nearest
from ltlcert.base.options import MOST_NESTING
from ltlcert.storage.files import cache_file

_OPENERS = frozenset("(<⟨\u3008")
_CLOSERS = frozenset(")>⟩\u3009")
_STATEMENTS = frozenset({"_MODEL", "_START", "_CONST", "_SET", "_GOAL", "_FAMILY", "_CHECK"})
_CHAINS = frozenset(
    {"choice", "any", "all", "literal", "sum", "product", "signed", "quantity", "term", "factor"}
    | {"implication", "exclusion", "either", "both", "until", "prefixed"}
)
# A level of nesting is at most so many rules deep.
_MOST_RULES = 8 * (MOST_NESTING + 2)
_WORDING = {
    "WORD": "a name or a number",
    "STRING": "a quoted name",
    "$END": "the end of the file",
    "_AT": '"at most", "at least"',
    "NOW": '"Now"',
    "NEXT": '"Next"',
    "EVENTUALLY": '"Eventually"',
    "_EITHER": '"|"',
    "_UNEQUAL": '"!="',
    "_ALL_OF": '"all of"',
    "_STEPS_TO": '"steps to"',
    "_LTL": '"ltl {"',
    "UNARY": '"F", "G", "X"',
    "BINARY": '"U", "R", "W", "M"',
    "IMPLIES": '"->"',
    "IFF": '"<->"',
    "_AMPERSAND": '"&"',
    "_UP_TO": '"<="',
}
_UNMENTIONED = frozenset(
    {"DECIMAL", "_OPEN", "_CLOSE", "PLUS", "MINUS", "TIMES", "FLOOR_DIVIDE", "DIVIDE", "_DOUBLE_BAR"}
)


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


def parse(text: str, file: str, rule: str = "file") -> Syntax:
    source = Source(file, text)
    parser = _parser("goals").parse_interactive(text, start=rule)
    depth, last, in_condition = 0, None, False
    try:
        for token in parser.iter_parse():
            # A comparison looks like a bracket, but it stands in a condition or at the end of its statement.
            in_condition = token == "[" or (in_condition and token != "]")
            if not (in_condition and token in ("<", ">")):
                depth = 0 if token.type in _STATEMENTS else depth + (token in _OPENERS) - (token in _CLOSERS)
            if depth > MOST_NESTING:
                raise too_deep(source.place(token.start_pos or 0, token.end_pos or 0))
            last = token
        return _convert(parser.feed_eof(last), source)
    except lark.UnexpectedInput as error:
        raise _explain(source, *_where(error, last), parser.accepts()) from None


def parse_properties(text: str, file: str, span: tuple[int, int] | None = None) -> Syntax:
    """A file in PRISM's property language, or the one expression in a `span` of any text."""
    source, last = Source(file, text), None
    own = text if span is None else " " * span[0] + text[slice(*span)]
    parser = _parser("properties").parse_interactive(own, start="file" if span is None else "lone")
    try:
        for token in parser.iter_parse():
            last = token
        return _convert(parser.feed_eof(last), source)
    except lark.UnexpectedInput as error:
        from ltlcert.logic.property_mistakes import explained

        raise explained(source, *_where(error, last), parser.accepts()) from None


def _where(error: lark.UnexpectedInput, last: lark.Token | None) -> tuple[int, bool]:
    """The position of the error, and whether that is the end of the text."""
    at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
    return (last.end_pos or 0 if last else 0) if at_end else error.pos_in_stream or 0, at_end


def too_deep(place: Place) -> LimitError:
    return LimitError(f"this is over the limit of {MOST_NESTING} levels of nesting", place)


@functools.cache
def _parser(language: str) -> lark.Lark:
    shipped = Path(__file__).with_name(f"{language}.lark")
    grammar = shipped if shipped.exists() else Path(__file__).parents[2] / "grammar" / shipped.name
    cache = cache_file(f"grammar-{language}-{sys.implementation.cache_tag}")
    return lark.Lark(
        grammar.read_text(encoding="utf-8"),
        parser="lalr",
        start=["file", "lone_goal" if language == "goals" else "lone"],
        propagate_positions=True,
        maybe_placeholders=False,
        cache=str(cache) if cache else False,
    )


def _convert(node: lark.Tree[lark.Token] | lark.Token, source: Source, depth: int = 0) -> Syntax:
    if isinstance(node, lark.Token):
        return Syntax(node.type, (), source, node.start_pos or 0, node.end_pos or 0)
    if depth > _MOST_RULES:
        # Operators nest without brackets, as in "X X X a".
        raise too_deep(source.place(node.meta.start_pos, node.meta.start_pos + 1))
    parts = tuple([_convert(child, source, depth + 1) for child in node.children])
    if len(parts) == 1 and node.data in _CHAINS:
        return parts[0]
    start, end = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
    return Syntax(str(node.data), parts, source, start, end)


def _explain(source: Source, position: int, at_end: bool, accepted: set[str]) -> InputError:
    from ltlcert.logic.goal_mistakes import AFTER_WORD, formula_hint, is_temporal, operator_hint, our_spelling

    match = re.compile(r"\w+|.", re.DOTALL).match(source.text, position)
    found = "" if at_end or not match else match[0]
    place = source.place(position, position + max(1, len(found)))
    line = place.text or ""
    if spelling := our_spelling(line):
        return InputError(
            "this is a property in PRISM's language",
            place,
            f"write: {spelling}; or keep such properties in a .props file",
        )
    if found in ('"', "“", "”", "„") and "STRING" in accepted:
        return InputError("this quote is never closed", place)
    in_formula = not accepted.isdisjoint({"UNARY", "BINARY", "_UP_TO"})
    before = re.search(r"(\w+)\s*$", source.text[max(0, position - 80) : position])
    if before and (found == "[" or (not in_formula and is_temporal(before[1]))):
        start = position - len(before[0])
        hint = operator_hint(before[1], in_formula)
        fault = "misplaced" if before[1] in ("Now", "Next", "Eventually") else "unknown"
        return InputError(f'{fault} operator "{before[1]}"', source.place(start, start + len(before[1])), hint)
    expected = sorted(filter(None, (_wording(name) for name in accepted - _UNMENTIONED)))
    keywords = [word.strip('"') for word in expected if word.strip('"').isalpha()]
    hint = nearest(found, keywords) if found.isalpha() else None
    if found in ("'", "‘", "’"):
        hint = "quotes are double quotes"
    elif in_formula or re.search(r"(?i)\bltl\s*\{[^}]*\[[\s0-9]*$", source.text[max(0, position - 200) : position]):
        hint = formula_hint(found, before[1] if before else "", line)
    elif found in ("-", ".", "/", ":", "@") and source.text[position - 1 : position].isalnum():
        hint = "a name with such characters goes in double quotes"
    elif found == "=" and source.text[position - 1 : position] == "=":
        hint = 'write "=" once'
    elif before and before[1].lower() in AFTER_WORD:
        hint = AFTER_WORD[before[1].lower()]
    elif found in ("&", "|", "!") and ("_AND" in accepted or "NOT" in accepted):
        hint = 'conditions are joined by "and", "or" and "not"'
    elif found in ("&", "and", "!", "U") and not accepted.isdisjoint({"_WITHIN", "_LTL"}):
        hint = 'goals are joined by "|" and "all of (g, h)", and a formula goes in ltl { }'
    elif not (hint or "").startswith("did you"):
        hint = None
    choices = " or ".join(filter(None, (", ".join(expected[:-1]), *expected[-1:])))
    seen = "the text ends" if at_end else f'found "{found[:40]}"' if found.isprintable() else f"found {found!a}"
    return InputError(f"expected {choices}, but {seen}", place, hint)


def _wording(terminal: str) -> str | None:
    if terminal in _WORDING:
        return _WORDING[terminal]
    pattern = _parser("goals").get_terminal(terminal).pattern
    if pattern.type == "str":
        return f'"{pattern.value}"' if pattern.value.isascii() else None
    return f'"{terminal.strip("_").lower()}"'
