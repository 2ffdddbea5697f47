"""Parse a property file around its syntax errors, so that one property with a mistake does not stop the others.

The statement with the mistake is blanked out, and the text is parsed again. Semicolons are optional, so where that
statement ends is judged from its words. In doubt it is taken to go on: half of a property must never be checked.
"""

import copy
import itertools
import re
from collections.abc import Callable, Iterator

from ltlcert.base.errors import InputError
from ltlcert.expressions.parsing import Unexpected
from ltlcert.expressions.syntax import SourceText, Syntax, SyntaxFault
from ltlcert.logic.mistakes import property_mistake

# A text with more is hardly a property file.
_MOST_MISTAKES = 30
_WORD = re.compile(r'//.*|/\*[\s\S]*?\*/|("[^"\n]*"|\w+|\S)')
# Words that people write for PRISM's signs. To the grammar, each is a name.
_JOINING = re.compile(r"(and|x?or|implies|iff|until)$", re.IGNORECASE)
_DECLARATION = re.compile(r"(const|formula|label)\b")
# What only a statement begins with.
_HEADING = re.compile(rf'{_DECLARATION.pattern}|"[^"\n]*"\s*:')
# That, or else an operand that seldom begins a line inside of one.
_OPENING = re.compile(rf"{_HEADING.pattern}|([PRST]|LRA)(min|max)*\s*[=<>{{]|[AE]\s*\[|<<|(filter|multi)\s*\(")
_OPERAND = re.compile(rf'(?![FGXUWR]$|(?i:{_JOINING.pattern}))[\w"]')
# A filter that has semicolons for its commas falls into so many pieces.
_MOST_PIECES = 3


class Skipped(Syntax):
    """A property that has a syntax error."""

    __slots__ = ("error",)

    def __init__(self, source: SourceText, start: int, end: int, error: InputError) -> None:
        super().__init__("property", (), source, start, end)
        self.error = error


def parse_around_mistakes(source: SourceText, parse: Callable[[SourceText], Syntax]) -> list[Syntax]:
    """The statements in their order. A mistake in a declaration, or too many mistakes, is an error of the file."""
    skipped: list[Skipped] = []
    rest = source
    while True:
        try:
            statements = parse(rest).parts
            if (fault := _stray_words(rest, statements)) is None:
                return sorted([*statements, *skipped], key=lambda statement: statement.start)
        except Unexpected as unexpected:
            fault = unexpected.fault
        error = property_mistake(fault._replace(source=source))
        # If what came before is not complete, then a statement that begins at the fault is not to blame.
        last = fault.position - ("$END" not in fault.accepted)
        start, end = max((span for span in _statements(rest.text) if span[0] <= last), default=(0, 0))
        if start == end or len(skipped) == _MOST_MISTAKES or _DECLARATION.match(source.text, start):
            raise skipped[0].error if len(skipped) == _MOST_MISTAKES else error
        skipped.append(Skipped(source, start, end, error))
        rest = copy.copy(rest)
        rest.text = rest.text[:start] + re.sub(".", " ", rest.text[start:end]) + rest.text[end:]


def _stray_words(source: SourceText, statements: tuple[Syntax, ...]) -> SyntaxFault | None:
    """The grammar takes `P>0 [F a] and P>0 [F b]` for three properties, and `not P>0 [F a]` for two."""
    for before, after in itertools.pairwise(statements):
        gap = source.text[before.end : after.start]
        word = _WORD.findall(after.text)[0]
        is_one_word = before.kind == "property" and not before.parts[-1].parts
        is_apart = ("\n" in gap and not _JOINING.match(word)) or (not is_one_word and _OPENING.match(after.text))
        if ";" not in gap and not is_apart and not _HEADING.match(after.text):
            return SyntaxFault(source, after.start, word, {"$END"})
    return None


def _statements(text: str) -> Iterator[tuple[int, int]]:
    """Where each statement seems to start and end. Pieces are joined if a later one closes what the first opens."""
    pieces, first = list(_pieces(text)), 0
    while first < len(pieces):
        (start, _, depth), last = pieces[first], first
        for later in range(first + 1, min(first + _MOST_PIECES, len(pieces))) if depth > 0 else ():
            if _HEADING.match(text, pieces[later][0]):
                break
            if (depth := depth + pieces[later][2]) <= 0:
                last = later
                break
        yield start, pieces[last][1]
        first = last + 1


def _pieces(text: str) -> Iterator[tuple[int, int, int]]:
    """The start and end of each piece between semicolons and line breaks, and how many brackets it leaves open."""
    start, end, depth, last = -1, 0, 0, ""
    for found in _WORD.finditer(text):
        if (word := found[1]) is None:
            continue
        at = found.start()
        is_complete = last in (")", "]") or bool(_OPERAND.match(last))
        if depth > 0:
            begins = text[at - 1] == "\n" and bool(_OPENING.match(text, at))
        else:
            begins = "\n" in text[end:at] and bool(_OPENING.match(text, at) or _OPERAND.match(word) or word == "!")
        if start >= 0 and (word == ";" or (is_complete and begins)):
            yield start, end, depth
            start, depth = -1, 0
        if word != ";":
            start, end, last = at if start < 0 else start, found.end(), word
            depth += (word in "([{") - (word in ")]}")
    if start >= 0:
        yield start, end, depth
