"""The parser that runs Lark's tables, against Lark's own."""

import functools
import re

import lark
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from ltlcert import InputError
from ltlcert.goals import syntax, tables
from tests.known import EVERY_STATEMENT, HIT, ROOT

TEXTS = [EVERY_STATEMENT, *(path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("examples/*.goals")))]
WORDS = re.compile(r"\w+|\s+|.")
SPARE = sorted({*WORDS.findall(EVERY_STATEMENT), *'"#\\≥⟨⟩◇⊤¬∉²\0', "", "1e-3", "//", "!=", "MAX", "model", "with"})


@functools.cache
def larks_parser():
    options = {"propagate_positions": True, "maybe_placeholders": False}
    return lark.Lark(tables.grammar(), parser="lalr", start=list(tables.START_RULES), **options)


def theirs(node):
    if isinstance(node, lark.Token):
        return node.type, node.start_pos, node.end_pos, []
    parts = list(map(theirs, node.children))
    if len(parts) == 1 and node.data in syntax._CHAINS:
        return parts[0]
    return node.data, *((0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)), parts


def ours(node):
    return node.kind, node.start, node.end, list(map(ours, node.parts))


@st.composite
def edited(draw):
    words = WORDS.findall(draw(st.sampled_from(TEXTS)))
    for _ in range(draw(st.integers(0, 2))):
        words[draw(st.integers(0, len(words) - 1))] = draw(st.sampled_from(SPARE))
    return "".join(words[: draw(st.none() | st.integers(0, len(words)))])


@settings(max_examples=300)
@given(edited())
@example(EVERY_STATEMENT)
@example(" # nothing")
def test_trees_and_errors_are_larks(text):
    parser, end = larks_parser().parse_interactive(text, start="file"), 0
    try:
        for token in parser.iter_parse():
            end = token.end_pos
        tree = parser.feed_eof()
    except lark.UnexpectedInput as error:
        at_end = isinstance(error, lark.UnexpectedToken) and error.token.type == "$END"
        position = end if at_end else error.pos_in_stream
        with pytest.raises(InputError) as raised:
            syntax.parse(text, "g")
        assert str(raised.value) == str(syntax._explain(syntax.Source("g", text), position, at_end, parser.accepts()))
    else:
        assert ours(syntax.parse(text, "g")) == theirs(tree)


@pytest.mark.parametrize("damage", [lambda _: b"", lambda stored: stored[:900] + stored[901:]], ids=["empty", "cut"])
def test_damaged_tables_are_made_again(monkeypatch, tmp_path, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    made = tables.tables.__wrapped__()
    [path] = (tmp_path / "ltlcert").iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert tables.tables.__wrapped__().rules == made.rules
    monkeypatch.setattr(lark, "Lark", None)
    assert tables.tables.__wrapped__().rules == made.rules


def test_a_goal_is_parsed_where_nothing_can_be_cached(goal_file, run_ltlcert, monkeypatch):
    path = goal_file(f"check max {HIT}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(path))
    assert "2/5" in run_ltlcert("check", path).stdout
