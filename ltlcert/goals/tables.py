"""The grammar's LALR tables. Lark makes them, and they are kept in the user's cache folder.

Loading Lark and its own cache takes a fifth of a small check, so it is imported only when the grammar is new.
"""

import functools
import marshal
import re
import sys
import zlib
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from ltlcert.base.errors import InputError
from ltlcert.base.files import cache_file, replacing

START_RULES = ("file", "lone_goal")
END = "$END"


class Tables(NamedTuple):
    # For each state and symbol: the state to shift to, or `~n` to reduce by rule n.
    actions: list[dict[str, int]]
    # Each rule's symbol, the name of its node, and which of its children are kept.
    rules: list[tuple[str, str, list[bool]]]
    # Each start rule's first and last state.
    starts: dict[str, tuple[int, int]]
    # The regular expression of each terminal, in the order in which they are tried.
    patterns: dict[str, str]
    # The literals that a terminal's expression would match too. They win over it.
    keywords: dict[str, list[str]]
    literals: dict[str, str]
    ignored: list[str]


def grammar() -> str:
    shipped = Path(__file__).with_name("goals.lark")
    return (shipped if shipped.exists() else Path(__file__).parents[2] / "grammar" / "goals.lark").read_text("utf-8")


@functools.cache
def tables() -> Tables:
    text = grammar()
    seed = zlib.crc32(text.encode() + Path(__file__).read_bytes())
    path = cache_file(f"tables-{seed:08x}-{sys.implementation.cache_tag}")
    if path is None:
        return _generate(text)
    with suppress(OSError):
        stored = path.read_bytes()
        if stored[:4] == _checksum(stored[4:], seed):
            return Tables(*marshal.loads(stored[4:]))
    made = _generate(text)
    packed = marshal.dumps(tuple(made))
    with suppress(InputError), replacing(path) as stream:
        stream.write(_checksum(packed, seed) + packed)
    return made


def _checksum(packed: bytes, seed: int) -> bytes:
    return zlib.crc32(packed, seed).to_bytes(4)


def _generate(text: str) -> Tables:
    import lark

    parser = lark.Lark(text, parser="lalr", start=list(START_RULES), maybe_placeholders=False)
    table = parser.parse_interactive("", START_RULES[0]).parser_state.parse_conf.parse_table
    number = {rule: index for index, rule in enumerate(parser.rules)}
    actions = [
        {str(symbol): to if isinstance(to, int) else ~number[to] for symbol, (_, to) in table.states[state].items()}
        for state in range(len(table.states))
    ]
    rules = [
        (
            str(rule.origin.name),
            str(rule.alias or rule.origin.name),
            [not getattr(symbol, "filter_out", False) for symbol in rule.expansion],
        )
        for rule in parser.rules
    ]
    terminals = sorted(
        parser.terminals, key=lambda own: (-own.priority, -own.pattern.max_width, -len(own.pattern.value), own.name)
    )
    patterns = {str(own.name): own.pattern.to_regexp() for own in terminals}
    literals = [own for own in terminals if own.pattern.type == "str"]
    keywords = {
        str(own.name): [
            str(literal.name)
            for literal in literals
            if literal.priority == own.priority and re.fullmatch(patterns[own.name], literal.pattern.value)
        ]
        for own in terminals
    }
    return Tables(
        actions,
        rules,
        {rule: (table.start_states[rule], table.end_states[rule]) for rule in START_RULES},
        patterns,
        keywords,
        {str(own.name): str(own.pattern.value) for own in literals},
        list(map(str, parser.ignore_tokens)),
    )
