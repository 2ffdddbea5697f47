"""The parser that runs on Lark's tables, against Lark's own, and the cache of those tables."""

import functools
import os
import subprocess
import sys

import lark
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ltlcert.logic.lalr import Parser
from ltlcert.logic.syntax import SourceText, SyntaxFault
from tests.known import ROOT

TEXTS = [
    *(("goals", path.read_text(encoding="utf-8")) for path in sorted(ROOT.glob("examples/*.goals"))),
    ("goals", 'check max ltl { G (a -> F<=4 b) & !X (c U "d") xor {<[x], Next [y]> | [z]} <-> [x * -(y) >= 2 or a] }'),
    ("properties", (ROOT / "examples/courier.props").read_text(encoding="utf-8")),
    ("properties", 'filter(max, R{"r"}min=? [ F x+1>(2^y) ? a : !b ], "init"); multi(P>=0.5 [ C<=3 ], [a, {b}])'),
]


@functools.cache
def larks_parser(language):
    grammar = (ROOT / f"grammar/{language}.lark").read_text(encoding="utf-8")
    return lark.Lark(grammar, parser="lalr", start="file", propagate_positions=True, maybe_placeholders=False)


def plain(node):
    if isinstance(node, lark.Token):
        return node.type, node.start_pos, node.end_pos, []
    if isinstance(node, lark.Tree):
        span = (0, 0) if node.meta.empty else (node.meta.start_pos, node.meta.end_pos)
        return node.data, *span, list(map(plain, node.children))
    return node.kind, node.start, node.end, list(map(plain, node.parts))


def compare(language, text):
    parser = Parser(language, "file", SourceText("file", text))
    try:
        expected = plain(larks_parser(language).parse(text))
    except lark.UnexpectedInput as error:
        with pytest.raises(SyntaxFault) as fault:
            parser.tree()
        assert fault.value.args[1] == error.pos_in_stream or not fault.value.found
    else:
        assert plain(parser.tree()) == expected


@pytest.mark.parametrize(("language", "text"), TEXTS, ids=range(len(TEXTS)))
def test_the_tree_is_larks(language, text):
    compare(language, text)


@given(st.sampled_from(TEXTS), st.integers(0, 999), st.integers(0, 3), st.text('()[]{}<>=|&!,"- FUx1', max_size=2))
def test_a_changed_text_is_read_or_refused_as_by_lark(case, place, removed, added):
    language, text = case
    place %= len(text)
    compare(language, text[:place] + added + text[place + removed :])


def test_lark_is_loaded_only_if_the_tables_are_missing_or_damaged(tmp_path):
    def loads_lark():
        script = "import sys, ltlcert.logic.parsing as p; p.parse('check max [a]', ''); print('lark' in sys.modules)"
        environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
        return subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).strip() == "True"

    assert [loads_lark(), loads_lark()] == [True, False]
    (tables,) = (tmp_path / "ltlcert").iterdir()
    tables.write_bytes(tables.read_bytes()[:100])
    assert [loads_lark(), loads_lark()] == [True, False]
