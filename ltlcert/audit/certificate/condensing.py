"""Reading a large certificate at the cost of its distinct entries.

Most entries differ only in the states that they name. So the text is cut before each entry, and a piece that repeats an
earlier one but for those names is left out. What is left is a small certificate, which is read and checked as any
other. Its entries are then copied back to their places.

The cuts are only a guess, until each piece that was kept proves to be just what ltlcert writes for its entry.
"""

import functools
import json
import re
from collections.abc import Iterator, Sequence

from ltlcert.audit.certificate.entry import Entry

_TEXT = r'("(?:[^"\\\x00-\x1f]++|\\["\\bfnrt]|\\u[0-9a-f]{4})*+")'
_NAMES = re.compile(rf'\{{"state": {_TEXT}, "action": {_TEXT}, "next": {_TEXT}')
_CONTROL = re.compile(rf'(\{{"against": "[ab]", "next": ){_TEXT}')
# What stands before the first entry, between two, and after the last: in a file, and in the output of --json.
_OPENINGS = ', "transitions": [\n', ', "transitions": ['
_SEPARATORS = ",\n", ", "
_CLOSINGS = "\n]}\n", "]}\n", "]}"


class Condensed:
    """`text` is the certificate without the entries that repeat an earlier one."""

    def __init__(self, text: str) -> None:
        numbers: dict[tuple[str, ...], int] = {}
        name = functools.cache(json.loads)
        self._pieces: list[str] = []
        # For each entry: the number of its piece, its state and successor, and the successors of its controls.
        self._uses: list[tuple[int, str, str, Sequence[str]]] = []
        for names, rest in _cut(text):
            state, action, successor = names.groups()
            key: tuple[str, ...] = action, rest
            controlled: Sequence[str] = ()
            if '"controls"' in rest:
                parts = _CONTROL.split(rest)
                key, controlled = (action, *parts[::3], *parts[1::3]), list(map(name, parts[2::3]))
            if (number := numbers.setdefault(key, len(numbers))) == len(self._pieces):
                self._pieces.append(names[0] + rest)
            self._uses.append((number, name(state), name(successor), controlled))
        self._head = text[: first.start()] if (first := _NAMES.search(text)) else text
        self.text = "".join([self._head, *self._pieces])

    @property
    def has_repeats(self) -> bool:
        return len(self._pieces) < len(self._uses)

    def expanded(self, entries: Sequence[Entry]) -> tuple[Entry, ...] | None:
        """All the entries, given those of `text`. None if the text was cut elsewhere than between entries."""
        endings = [_SEPARATORS] * (len(entries) - 1) + [_CLOSINGS]
        is_whole = self._head.endswith(_OPENINGS) and len(entries) == len(self._pieces)
        if not (is_whole and all(map(_is_written_as, entries, self._pieces, endings))):
            return None
        return tuple([entries[number].between(state, to, controlled) for number, state, to, controlled in self._uses])


def _cut(text: str) -> Iterator[tuple[re.Match[str], str]]:
    """The names with which each entry seems to begin, and the text from there to the next."""
    matches = _NAMES.finditer(text)
    if names := next(matches, None):
        for following in matches:
            yield names, text[names.end() : following.start()]
            names = following
        yield names, text[names.end() :]


def _is_written_as(entry: Entry, piece: str, endings: Sequence[str]) -> bool:
    line = json.dumps(entry.to_json(), ensure_ascii=piece.isascii())
    return piece.startswith(line) and piece[len(line) :] in endings
