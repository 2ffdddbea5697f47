"""Parse a text by one of the grammars in `grammar/`. This is the only module that knows Lark."""

import functools
import re
import sys
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import lark

from ltlcert.base.options import MOST_NESTING
from ltlcert.expressions.syntax import SourceText, Syntax, SyntaxFault, too_deep
from ltlcert.storage.files import cache_file

# The rules at which a text may start.
_STARTS = {"goals": ["file", "lone_goal"], "properties": ["file", "lone"], "prism": ["file"]}
# One level of nesting in the text is at most 8 rules deep in the tree.
_MOST_RULES = 8 * (MOST_NESTING + 2)

# Called with each token's terminal and span before it is parsed, and a way to ask which terminals could come there.
# It may return another terminal for the token.
Watcher = Callable[[str, int, int, Callable[[], set[str]]], str | None]


class Unexpected(Exception):
    """A syntax error. Each language words it in its own way."""

    def __init__(self, fault: SyntaxFault) -> None:
        self.fault = fault


def parse(
    language: str, source: SourceText, rule: str = "file", *, chains: Collection[str] = (), watch: Watcher | None = None
) -> Syntax:
    """The syntax tree. A node of one of the rules in `chains` is replaced by its part, if it has only one."""
    parser = _parser(language).parse_interactive(source.text, start=rule)
    try:
        if watch:
            for token in parser.iter_parse():
                token.type = watch(token.type, token.start_pos or 0, token.end_pos or 0, parser.accepts) or token.type
        return _converted(parser.resume_parse(), source, chains, 0)
    except lark.UnexpectedInput as error:
        if isinstance(error, lark.UnexpectedToken) and error.token.type == "$END":
            # The end has the span of the last token.
            position, found = error.token.end_pos or 0, None
        else:
            position = error.pos_in_stream or 0
            found = re.compile(r"\w+|.", re.DOTALL).match(source.text, position)
        raise Unexpected(SyntaxFault(source, position, found[0] if found else "", parser.accepts())) from None


def literals(language: str) -> dict[str, str]:
    """The text of each terminal that is a fixed string."""
    return {one.name: one.pattern.value for one in _parser(language).terminals if one.pattern.type == "str"}


@functools.cache
def _parser(language: str) -> lark.Lark:
    shipped = Path(__file__).with_name(f"{language}.lark")
    grammar = shipped if shipped.exists() else Path(__file__).parents[2] / "grammar" / shipped.name
    cache = cache_file(f"grammar-{language}-{sys.implementation.cache_tag}")
    # Both of PRISM's languages go on from its expressions.
    parts = [grammar] if language == "goals" else [grammar.with_name("expressions.lark"), grammar]
    return lark.Lark(
        "\n".join(part.read_text(encoding="utf-8") for part in parts),
        parser="lalr",
        start=_STARTS[language],
        # A model can be long, and its nodes need not span their outer brackets and keywords.
        propagate_positions=language != "prism",
        maybe_placeholders=False,
        cache=str(cache) if cache else False,
    )


def _converted(node: Any, source: SourceText, chains: Collection[str], depth: int) -> Syntax:
    parts = tuple(
        [
            Syntax(child.type, (), source, child.start_pos or 0, child.end_pos or 0)
            if isinstance(child, lark.Token)
            else _converted(child, source, chains, depth + 1)
            for child in (node.children if depth <= _MOST_RULES else ())
        ]
    )
    if depth > _MOST_RULES:
        # Operators nest without brackets, as in "X X X a".
        start = next(node.scan_values(bool)).start_pos if node.meta.empty else node.meta.start_pos
        raise too_deep(source.place(start, start + 1))
    if len(parts) == 1 and node.data in chains:
        return parts[0]
    if node._meta is not None and not node.meta.empty:
        return Syntax(str(node.data), parts, source, node.meta.start_pos, node.meta.end_pos)
    return Syntax(str(node.data), parts, source, *((parts[0].start, parts[-1].end) if parts else (0, 0)))
