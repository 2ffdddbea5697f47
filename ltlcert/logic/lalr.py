"""An LALR parser that runs on the tables that Lark makes of a grammar. This is the only module that knows Lark.

Loading Lark would take a sixth of a small check. So its tables are kept as JSON in the user's cache folder, and it is
imported only when they are missing. The trees are those that Lark builds: punctuation and `_TERMINALS` are left out,
a `_rule` is replaced by its parts, and so is a `?rule` that has only one.
"""

import functools
import itertools
import json
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TypedDict

from ltlcert.base.errors import InputError
from ltlcert.base.options import MOST_NESTING
from ltlcert.base.version import VERSION
from ltlcert.logic.syntax import SourceText, Syntax, SyntaxFault, too_deep
from ltlcert.storage.files import cache_file, write_json

# This protects the code that walks a tree. One level of nesting in the text is at most 8 levels of the tree.
_MOST_HEIGHT = 8 * (MOST_NESTING + 2)

_compiled = functools.cache(re.compile)


class _Tables(TypedDict):
    ends: dict[str, tuple[int, int]]  # the first and the last state, for each rule that a text may be
    actions: list[dict[str, int]]  # by state and symbol: the next state, or ~n to reduce by rule n
    rules: list[tuple[str, str, bool, list[bool]]]  # the symbol, its node's kind, a "?", and which parts are kept
    patterns: dict[str, str]  # of the terminals, in the order in which they are tried
    literals: dict[str, str]  # the text of each terminal that is a fixed string
    ignored: list[str]


class Parser:
    """Reads a text, or a `span` of it, as one `rule` of a language. The caller may watch the `tokens` go by first."""

    def __init__(self, language: str, rule: str, source: SourceText, span: tuple[int, int] | None = None) -> None:
        self._tables, self._source, self._span = _tables(language), source, span or (0, len(source.text))
        first, self._last_state = self._tables["ends"][rule]
        self._states = [first]
        # For each symbol on the stack: the nodes that it gives its parent, its start and end, and its height.
        self._symbols: list[tuple[list[Syntax], int, int, int]] = []
        self._candidates = functools.cache(self._find_candidates)
        self.tokens, self.literals = self._read(), self._tables["literals"]

    def _read(self) -> Iterator[Syntax]:
        """Parse token by token. Each is the first terminal that matches, of those that the grammar can take there."""
        position, end = self._span
        while position < end:
            for kind, pattern in self._candidates(self._states[-1]):  # noqa: B007
                if match := _compiled(pattern).match(self._source.text, position, end):
                    break
            else:
                raise self._fault(position)
            if kind not in self._tables["ignored"]:
                yield (token := Syntax(kind, (), self._source, position, match.end()))
                if not self._advance(self._states, kind, builds=True):
                    raise self._fault(position)
                self._symbols.append(([token], token.start, token.end, 0))
            position = match.end()

    def tree(self) -> Syntax:
        """Read the rest of the tokens, and return the syntax tree."""
        list(self.tokens)
        end = self._symbols[-1][2] if self._symbols else 0
        if not self._advance(self._states, "$END", builds=True):
            raise self._fault(end, is_at_end=True)
        return self._symbols[-1][0][0]

    def _find_candidates(self, state: int) -> list[tuple[str, str]]:
        possible = {*self._tables["actions"][state], *self._tables["ignored"]}
        return [(kind, pattern) for kind, pattern in self._tables["patterns"].items() if kind in possible]

    def _advance(self, states: list[int], terminal: str, *, builds: bool) -> bool:
        """Reduce until the terminal can be shifted, and shift it. Returns False if the grammar cannot take it."""
        actions = self._tables["actions"]
        while (action := actions[states[-1]].get(terminal)) is not None:
            if action >= 0:
                states.append(action)
                return True
            symbol, kind, is_optional, kept = self._tables["rules"][~action]
            del states[len(states) - len(kept) :]
            states.append(actions[states[-1]][symbol])
            if builds:
                self._reduce(kind, is_optional, kept)
            if states[-1] == self._last_state:
                return True
        return False

    def _reduce(self, kind: str, is_optional: bool, kept: list[bool]) -> None:
        """Replace the parts of a rule on the stack by its node."""
        symbols = [self._symbols.pop() for _ in kept][::-1] or [([], 0, 0, 0)]
        start, end, height = symbols[0][1], symbols[-1][2], max([symbol[3] for symbol in symbols])
        # The first list is extended in place, since a long repetition comes through here once for each item.
        parts, *others = [symbol[0] for symbol in itertools.compress(symbols, kept)] or [[]]
        parts += itertools.chain(*others)
        if not (kind.startswith("_") or (is_optional and len(parts) == 1)):
            parts, height = [Syntax(kind, tuple(parts), self._source, start, end)], height + 1
        if height > _MOST_HEIGHT:
            raise too_deep(self._source.place(start, start + 1))
        self._symbols.append((parts, start, end, height))

    def _fault(self, position: int, *, is_at_end: bool = False) -> SyntaxFault:
        terminals = [*self._tables["patterns"], "$END"]
        accepted = {terminal for terminal in terminals if self._advance(self._states.copy(), terminal, builds=False)}
        found = None if is_at_end else re.compile(r"(?s)\w+|.").match(self._source.text, position)
        return SyntaxFault(self._source, position, found[0] if found else "", accepted)


@functools.cache
def _tables(language: str) -> _Tables:
    shipped = Path(__file__).with_name(f"{language}.lark")
    grammar = (shipped if shipped.exists() else Path(__file__).parents[2] / "grammar" / shipped.name).read_bytes()
    if (cache := cache_file(f"grammar-{language}-{VERSION}-{zlib.crc32(grammar):08x}.json")) is None:
        return _generated(grammar.decode())
    with suppress(OSError, ValueError):
        return json.loads(cache.read_bytes())
    tables = _generated(grammar.decode())
    with suppress(InputError):
        write_json(cache, tables)
    return tables


def _generated(grammar: str) -> _Tables:
    import lark

    parser = lark.Lark(grammar, parser="lalr", start=["file", "lone"], maybe_placeholders=False)
    table = parser.parse_interactive("", start="file").parser_state.parse_conf.parse_table
    numbers = {rule: ~number for number, rule in enumerate(parser.rules)}
    terminals = sorted(
        parser.terminals, key=lambda t: (-t.priority, -t.pattern.max_width, -len(t.pattern.value), t.name)
    )
    return _Tables(
        ends={rule: (first, table.end_states[rule]) for rule, first in table.start_states.items()},
        actions=[
            {symbol: numbers.get(to, to) for symbol, (_, to) in table.states[state].items()}
            for state in range(len(table.states))
        ],
        rules=[
            (
                str(rule.origin.name),
                str(rule.alias or rule.origin.name),
                rule.options.expand1 and not rule.alias,
                [not getattr(part, "filter_out", False) for part in rule.expansion],
            )
            for rule in parser.rules
        ],
        patterns={terminal.name: terminal.pattern.to_regexp() for terminal in terminals},
        literals={terminal.name: terminal.pattern.value for terminal in terminals if terminal.pattern.type == "str"},
        ignored=list(parser.ignore_tokens),
    )
