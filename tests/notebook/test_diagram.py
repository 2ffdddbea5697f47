"""Pictures of automata."""

import itertools
import random
from xml.etree import ElementTree

import spot
from hypothesis import example, given, settings
from hypothesis import strategies as st

import ltlcert
from ltlcert.display import automaton
from ltlcert.display.layers import Box, Link, arrange
from ltlcert.logic.goals.conditions import rows_where
from tests import oracle, strategies
from tests.known import HIT, door

DOOR = ltlcert.model_from_table(door())


def texts(diagram):
    return [
        "".join(element.itertext()) for element in ElementTree.fromstring(diagram._repr_svg_()).findall(".//{*}text")
    ]


def test_it_has_what_export_writes(goal_file, tmp_path):
    diagram = ltlcert.automaton(DOOR, HIT)
    for name, text in (("a.dot", diagram.to_dot()), ("a.hoa", diagram.to_hoa())):
        ltlcert.export(goal_file(""), HIT, tmp_path / name, automaton=True)
        assert (tmp_path / name).read_text() == text
    assert repr(diagram) == f"<Diagram of {HIT}: 4 states, 6 edges>"
    assert {HIT, "1", "2", "3", "[S = hall, A = push]", "![S = hall, A = push]", "[S = room]"} <= set(texts(diagram))


def test_a_formula_shows_its_acceptance():
    diagram = ltlcert.automaton(DOOR, "ltl { FG [S = room] }")
    assert spot.are_equivalent(spot.automaton(diagram.to_hoa()), spot.formula('FG "S = room"'))
    shown = " ".join(texts(diagram))
    assert ("if Fin(0)." in shown and "![S = room] {0}" in shown) and "double circle" not in shown
    assert "for ever meets the goal." in " ".join(texts(ltlcert.automaton(DOOR, "ltl { G [S = hall] }")))


@settings(max_examples=60)
@given(strategies.tables(), strategies.goals)
@example(door(), ("repeat", 8, ("Next", ("true",))))
def test_the_shortened_guards_accept_what_the_goal_does(table, goal):
    model, rng = ltlcert.model_from_table(table), random.Random(0)
    diagram = ltlcert.automaton(model, oracle.text(goal))
    ElementTree.fromstring(diagram.to_svg())
    guards = automaton._Guards(diagram._listing.alphabet)
    labels = guards.labels(diagram._listing)
    full = {short: text for text, short in guards._abbreviated.items()}
    pairs = [(state, action) for state in table for action in table[state]]
    holding = {
        text: [pair for row, pair in enumerate(pairs) if mask[row]]
        for text, condition in zip(guards._texts, diagram._listing.alphabet.conditions, strict=True)
        for mask in [rows_where(condition, model)]
    }

    def holds(literal, pair):
        name = literal.removeprefix("!")
        return literal == "true" or (pair in holding[full.get(name, name)]) == (name == literal)

    for word in (rng.choices(pairs, k=5) for _ in range(10)):
        state = diagram._listing.root
        for pair in word:
            taken = [
                to
                for (source, to), lines in labels.items()
                if source == state
                and any(all(holds(literal, pair) for literal in text.split(" & ")) for text, _ in lines)
            ]
            (state,) = taken or [int(state == 1)]
        if oracle.ends(goal, word, 0):
            assert state == 1
        elif state == 1:
            # A goal that is met whatever follows may be won before its end.
            assert all(oracle.ends(goal, word + [pair] * 100, 0) for pair in pairs)


@settings(max_examples=20)
@given(
    st.lists(st.integers(10, 90), min_size=7, max_size=7),
    st.lists(st.integers(10, 60), min_size=14, max_size=14),
    st.lists(st.sampled_from(list(itertools.permutations(range(7), 2))), max_size=8),
)
def test_no_boxes_overlap(widths, heights, shortcuts):
    nodes = [Box(10, width, 20) for width in widths]
    pairs = dict.fromkeys([*itertools.pairwise(range(7)), *shortcuts])
    links = [Link(nodes[a], nodes[b], Box(30, 30, height)) for (a, b), height in zip(pairs, heights, strict=False)]
    _, routes = arrange(nodes[0], links)
    assert [(route[0], route[-1]) for route in routes] == [link[:2] for link in links]
    for one, other in itertools.combinations([*nodes, *(link.label for link in links)], 2):
        is_beside = one.x + one.right <= other.x - other.left or other.x + other.right <= one.x - one.left
        assert is_beside or abs(one.y - other.y) >= (one.height + other.height) / 2


def test_names_are_escaped_and_a_large_automaton_is_summarised():
    model = ltlcert.model_from_table({"<b>&": {"go": {"x": 1}}, "x": {"go": {"x": 1}}})
    assert '[S = "<b>&"]' in texts(ltlcert.automaton(model, 'Eventually [S = "<b>&"]'))
    assert "202 states" in " ".join(large := texts(ltlcert.automaton(DOOR, f"repeat 100 ({HIT})"))) and len(large) < 5
